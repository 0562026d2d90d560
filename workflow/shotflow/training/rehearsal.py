"""Find what would fail a study's training, without waiting for it."""

from pathlib import Path

import numpy as np

from shotflow.config.study import Study
from shotflow.errors import ShotflowError
from shotflow.models.network import TrainingShots
from shotflow.tasks import find_task, open_dataset
from shotflow.training.runs import start_network
from shotflow.training.search import search_space
from shotflow.training.settings import final_settings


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
    stored, task = open_dataset(dataset), find_task(study.task)
    for fit in study.all_fits.values():
        if fit.seed > 0 or fit.distilled:  # these can fail only as another does
            continue
        model = study.models[fit.model]
        try:
            data = task.fit_data(stored, fit, 0)
            params, _ = final_settings(study.task, model, {})
            network = start_network(data, model, params, model.start_from)
            network.objective(TrainingShots(data.train, data.unlabelled), 2)(
                np.random.default_rng(0)
            )
        except (ValueError, RuntimeError) as error:
            raise ShotflowError(f"models.{fit.model} cannot be trained: {error}") from error
