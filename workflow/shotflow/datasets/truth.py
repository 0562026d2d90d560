"""Which labels count as truth. Those that a model made can teach, and cannot test."""

import numpy as np

from shotflow.shots.resample import Gridded
from shotflow.shots.shot import Array, Shot, nearest

MOST_BY_MODEL = 0.75  # of the labels of a shot that can be tested


def is_model_labelled(model_share: float) -> bool:
    """A few corrections are no test: they lie just where a model errs."""
    return model_share > MOST_BY_MODEL


def model_labelled(shot: Shot, grid: Gridded) -> Array:
    """Whether each sample of the grid takes its label from a model."""
    spans = shot.provenance.get("model_labelled")
    if not spans or shot.labels is None:
        return np.zeros(len(grid.values), bool)
    starts, ends = np.array(sorted(spans)).T
    time = shot.labels.time[nearest(shot.labels.time, grid.time)]
    span = np.searchsorted(starts, time, "right") - 1
    return np.asarray((span >= 0) & (time <= ends[span]))
