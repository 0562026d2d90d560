"""Cheap scikit-learn regressors on the present inputs and their trailing means."""

import numpy as np
from scipy.signal import lfilter
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

from shotflow.datasets.dataset import Dataset
from shotflow.response.network import interpolate
from shotflow.response.recipe import MeasuredShot
from shotflow.shots.shot import Array

MOST_ROWS = 100_000
MEMORIES = (1 / 400, 1 / 100, 1 / 25, 1 / 8)  # time constants, as shares of a typical shot


def features(shot: MeasuredShot, typical: float, time: Array) -> Array:
    """`typical` is the usual number of samples in a shot."""
    position, first = (time - shot.start) * shot.rate, shot.inputs[0]
    parts = [position[:, None] / typical, interpolate(shot.inputs, position)]
    for memory in MEMORIES:
        share = min(1.0, 1 / (memory * typical))
        trailing = lfilter([share], [1, share - 1], (shot.inputs - first).T).T + first
        parts.append(interpolate(trailing, position))
    return np.hstack(parts)


def baseline_rows(data: Dataset, seed: int) -> dict[str, dict[str, Array]]:
    """Each baseline's test rows, in the form that `score_rows` gives."""
    typical = data.recipe.typical_length
    every = slice(None, None, 1 + sum(len(shot.targets) for shot in data.train) // MOST_ROWS)
    known = np.concatenate([features(s, typical, s.target_time[every]) for s in data.train])
    targets = np.concatenate([shot.targets[every] for shot in data.train])
    asked = np.concatenate([features(shot, typical, shot.target_time) for shot in data.test])
    models = {
        "boosted_trees": HistGradientBoostingRegressor(
            max_iter=300, early_stopping=False, random_state=seed
        ),
        "linear": Ridge(),
    }
    return {
        name: {
            "counts": np.array([len(shot.targets) for shot in data.test]),
            "time": np.concatenate([shot.target_time for shot in data.test]),
            "truth": np.concatenate([shot.targets for shot in data.test]),
            "predicted": np.column_stack(
                [model.fit(known[~np.isnan(y)], y[~np.isnan(y)]).predict(asked) for y in targets.T]
            ),
        }
        for name, model in models.items()
    }
