"""Change a fit's shots as an experiment asks."""

from dataclasses import replace

import numpy as np

from shotflow.files import digest
from shotflow.shots.shot import UNLABELLED
from shotflow.state.experiments import StateFit
from shotflow.state.recipe import LabelledShot, StateRecipe
from shotflow.tasks import FitData

StateData = FitData[StateRecipe, LabelledShot]

LEAKED_SHARE = 0.2


def _with_delay(data: StateData, delay: float) -> StateData:
    settings = data.recipe.preprocessing.model_dump() | {"delay": f"{delay} s"}
    recipe = StateRecipe.model_validate(dict(data.recipe) | {"preprocessing": settings})
    return replace(data, recipe=recipe)


def _with_fewer_labels(data: StateData, count: int, seed: int) -> StateData:
    ranked = sorted(data.train, key=lambda shot: digest(seed, shot.name))
    hidden = [replace(shot, labels=shot.labels[:0]) for shot in ranked[count:]]
    return replace(data, train=ranked[:count], unlabelled=data.unlabelled + hidden)


def _with_leak(data: StateData, seed: int) -> StateData:
    """The state paper's way: validate on a random share of the training shots' windows."""
    rng, train, validation = np.random.default_rng(seed), [], []
    for shot in data.train:
        held = rng.random(len(shot.labels)) < LEAKED_SHARE
        train.append(replace(shot, labels=np.where(held, UNLABELLED, shot.labels)))
        validation.append(replace(shot, labels=np.where(held, shot.labels, UNLABELLED)))
    return replace(data, train=train, validation=validation)


def under_conditions(data: StateData, fit: StateFit, seed: int) -> StateData:
    if fit.delay is not None:
        data = _with_delay(data, fit.delay)
    if fit.labelled:
        data = _with_fewer_labels(data, fit.labelled, seed)
    if fit.leaky:
        data = _with_leak(data, seed)
    return data
