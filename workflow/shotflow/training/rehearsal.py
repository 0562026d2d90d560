"""Find what would fail a study's training, without waiting for it."""

from pathlib import Path

import numpy as np

from shotflow.config.experiments import Fit
from shotflow.config.study import Study
from shotflow.datasets.dataset import Dataset
from shotflow.errors import ShotflowError
from shotflow.models.network import build
from shotflow.models.weights import start_from
from shotflow.training.runs import material
from shotflow.training.search import search_space
from shotflow.training.settings import settle


def check_settings(study: Study) -> list[str]:
    """The problems with each model's family, `params` and search, which need no shots."""
    problems = []
    for name, model in study.models.items():
        try:
            search_space(study.task, model)
        except ShotflowError as error:
            problems.append(f"models.{name}: {error}")
    return problems


def rehearse(study: Study, dataset: Path) -> None:
    """Build each model under each experiment's conditions, and take the loss of one small batch."""
    if check_settings(study):
        return
    data = Dataset(dataset)
    fits = [Fit(model=name) for name in study.models]
    fits += [fit for _, experiment in study.experiments.chosen() for fit in experiment.fits()]
    for fit in {fit.name: fit for fit in fits if fit.seed == 0}.values():
        model = study.models[fit.model]
        try:
            recipe, lessons, _ = material(data, fit, 0)
            network = build(recipe, model.family, settle(study.task, model, {})[0].model_dump())
            if model.start_from:
                start_from(network, model.start_from)
            network.objective(lessons, 2)(np.random.default_rng(0))
        except (ValueError, RuntimeError) as error:
            raise ShotflowError(f"models.{fit.model} cannot be trained: {error}") from error
