"""Put a shot's labels on its grid."""

import numpy as np

from shotflow.datasets.limits.fit import TrainingInput
from shotflow.datasets.limits.input_limits import InputLimits
from shotflow.datasets.preparer import Preparer, Truth
from shotflow.errors import BadShotError
from shotflow.shots.resample import Gridded
from shotflow.shots.shot import UNLABELLED, Array, Shot, nearest
from shotflow.shots.shot_arrays import Column, class_attrs
from shotflow.state.limits import diagnostic_limits
from shotflow.state.recipe import LabelledShot, StateRecipe


def grid_labels(shot: Shot, grid: Gridded, valid: Array) -> Array:
    """The nearest label to each sample, if one is within a step."""
    if shot.labels is None:
        return np.full(len(valid), UNLABELLED, np.int8)
    time = grid.time
    index = nearest(shot.labels.time, time)
    near = np.abs(shot.labels.time[index] - time) <= shot.labels.pace.step_at(time)
    return np.where(near & valid, shot.labels.values[index], UNLABELLED).astype(np.int8)


def model_labelled(shot: Shot, grid: Gridded) -> Array:
    """Whether each sample of the grid takes its label from a model."""
    spans = shot.provenance.get("model_labelled")
    if not spans or shot.labels is None:
        return np.zeros(len(grid.values), bool)
    starts, ends = np.array(sorted(spans)).T
    time = shot.labels.time[nearest(shot.labels.time, grid.time)]
    span = np.searchsorted(starts, time, "right") - 1
    return np.asarray((span >= 0) & (time <= ends[span]))


class StatePreparer(Preparer[StateRecipe]):
    recipe_type = StateRecipe
    SHOTS_ARE_EXCERPTS = True

    def describe_truth(self, shot: Shot, grid: Gridded, valid: Array) -> Truth:
        if len(valid) < self.settings.samples(self.settings.stride or 0):
            raise BadShotError(
                f"it lasts {len(valid) / grid.rate:.4g} s, which is too short for one decision: "
                "leave it out, or lower preprocessing.stride"
            )
        labelled = grid_labels(shot, grid, valid) >= 0
        model_share = None
        if labelled.any() and "model_labelled" in shot.provenance:
            model_share = float(model_labelled(shot, grid)[labelled].mean())
        return Truth(bool(labelled.any()), {"labels": float(labelled.mean())}, model_share)

    def truth_arrays(
        self, recipe: StateRecipe, shot: Shot, grid: Gridded, valid: Array, people_only: bool
    ) -> dict[str, Array]:
        labels = grid_labels(shot, grid, valid)
        if people_only:
            labels[model_labelled(shot, grid)] = UNLABELLED
        return {"labels": labels}

    def truth_columns(self, recipe: StateRecipe, shot: LabelledShot) -> dict[str, Column]:
        return {"labels": Column(shot.time, shot.labels, class_attrs(recipe.outputs), "time")}

    def more_limits(
        self, seen: TrainingInput, limits: InputLimits, recipe: StateRecipe
    ) -> InputLimits:
        return diagnostic_limits(seen, limits, recipe)
