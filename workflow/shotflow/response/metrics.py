"""Scores of a regression, in z-scores of the training shots, at the targets' own times."""

from typing import Any

import numpy as np

from shotflow.evaluation.rows import per_shot
from shotflow.response.recipe import ResponseRecipe
from shotflow.shots.shot import Array


def mean(values: Array, axis: int = 0) -> Array:
    """The mean of what is not NaN, or NaN without a warning."""
    count = (~np.isnan(values)).sum(axis)
    return np.asarray(np.nansum(values, axis, np.float64) / np.where(count, count, np.nan))


def mse_and_r2(truth: Array, predicted: Array) -> dict[str, Array]:
    """For each target, over the rows where it was measured."""
    error, variance = mean((predicted - truth) ** 2), mean((truth - mean(truth)) ** 2)
    return {"mse": error, "r2": 1 - error / np.where(variance > 0, variance, np.nan)}


def shot_means(rows: dict[str, Array]) -> tuple[Array, Array]:
    """Each shot's mean truth, and its mean prediction at the same times."""
    true_means, predicted_means = [], []
    for truth, predicted in per_shot(rows):
        true_means.append(mean(truth))
        predicted_means.append(mean(np.where(np.isnan(truth), np.nan, predicted)))
    return np.array(true_means), np.array(predicted_means)


def metrics(rows: dict[str, Array], recipe: ResponseRecipe, shots: list[str]) -> dict[str, Any]:
    truth, predicted = rows["truth"], rows["predicted"]
    scores = mse_and_r2(truth, predicted)
    scores |= {f"shot_mean_{key}": v for key, v in mse_and_r2(*shot_means(rows)).items()}
    if "half_width" in rows:
        inside = np.abs(predicted - truth) <= rows["half_width"]
        scores["coverage"] = mean(np.where(np.isnan(truth), np.nan, inside))
    overall = {key: float(mean(values)) for key, values in scores.items()}
    scores["rmse_in_units"] = np.sqrt(scores["mse"]) * recipe.target_scaler.spread
    return overall | {
        "by_target": {
            name: {key: values[number] for key, values in scores.items()}
            for number, name in enumerate(recipe.outputs)
        },
        "by_shot": {
            shot: {key: float(mean(values)) for key, values in mse_and_r2(*pair).items()}
            for shot, pair in zip(shots, per_shot(rows), strict=True)
        },
    }
