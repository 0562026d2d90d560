"""Scores of a classifier, all from confusion matrices (rows true, columns predicted)."""

from typing import Any

import numpy as np

from shotflow.evaluation.rows import per_shot
from shotflow.shots.shot import Array
from shotflow.state.recipe import StateRecipe

CALIBRATION_BINS = 15


def confusion(truth: Array, predicted: Array, classes: int) -> Array:
    """Unlabelled samples are passed over."""
    pairs = (truth.astype(int) * classes + predicted)[truth >= 0]
    return np.bincount(pairs, minlength=classes**2).reshape(classes, classes)


def by_shot(rows: dict[str, Array]) -> Array:
    """One confusion matrix for each shot."""
    classes = rows["predicted"].shape[1]
    return np.array([confusion(truth, p.argmax(1), classes) for truth, p in per_shot(rows)])


def by_class(matrix: Array) -> dict[str, Array]:
    """NaN for a class that is neither true nor predicted anywhere. Takes stacks of matrices."""
    hits, true, predicted = matrix.diagonal(0, -2, -1), matrix.sum(-1), matrix.sum(-2)
    scores = {
        "f1": 2 * hits / np.maximum(true + predicted, 1),
        "precision": hits / np.maximum(predicted, 1),
        "recall": hits / np.maximum(true, 1),
    }
    occurs = true + predicted > 0
    return {name: np.where(occurs, values, np.nan) for name, values in scores.items()}


def _macro(values: Array) -> Array:
    """The mean over the classes that occur, or zero if none does."""
    occurring = (~np.isnan(values)).sum(-1)
    return np.asarray(np.nansum(values, -1) / np.maximum(occurring, 1))


def macro_f1(matrix: Array) -> Array:
    return _macro(by_class(matrix)["f1"])


def summary(matrix: Array) -> dict[str, float]:
    scores, total = by_class(matrix), max(matrix.sum(), 1)
    agreed = matrix.trace() / total
    chance = (matrix.sum(0) / total) @ (matrix.sum(1) / total)
    return {
        "macro_f1": float(_macro(scores["f1"])),
        "precision": float(_macro(scores["precision"])),
        "recall": float(_macro(scores["recall"])),
        "kappa": float((agreed - chance) / (1 - chance)) if chance < 1 else float("nan"),
        "accuracy": float(agreed),
    }


def reliability(truth: Array, probabilities: Array) -> dict[str, Array]:
    """Accuracy against confidence, in those equal bins of the top probability that are used."""
    truth, probabilities = truth[truth >= 0], probabilities[truth >= 0]
    confidence, right = probabilities.max(1), probabilities.argmax(1) == truth
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    counts = np.bincount(bins)
    used = counts > 0
    return {
        "confidence": np.bincount(bins, confidence)[used] / counts[used],
        "accuracy": np.bincount(bins, right)[used] / counts[used],
        "samples": counts[used],
    }


def calibration_error(truth: Array, probabilities: Array) -> float:
    bins = reliability(truth, probabilities)
    return float(np.average(np.abs(bins["accuracy"] - bins["confidence"]), weights=bins["samples"]))


def metrics(rows: dict[str, Array], recipe: StateRecipe, shots: list[str]) -> dict[str, Any]:
    matrices = by_shot(rows)
    pooled = matrices.sum(0)
    scores = by_class(pooled) | {"samples": pooled.sum(1)}
    return summary(pooled) | {
        "calibration_error": calibration_error(rows["truth"], rows["predicted"]),
        "by_class": {
            name: {key: values[number] for key, values in scores.items()}
            for number, name in enumerate(recipe.outputs)
        },
        "confusion": pooled,
        "by_shot": {
            shot: summary(matrix) | {"confusion": matrix}
            for shot, matrix in zip(shots, matrices, strict=True)
        },
    }
