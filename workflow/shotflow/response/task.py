"""What the shared stages ask of the response task."""

from typing import Any

import numpy as np

from shotflow.datasets.limits.envelope import Flag
from shotflow.datasets.prepare import Prepared, Recipe
from shotflow.response.metrics import metrics
from shotflow.response.network import ResponseNetwork
from shotflow.shots.shot import Array
from shotflow.state.calibration import Calibration

__all__ = ["HEADLINE", "calibrate", "columns", "metrics", "score_rows"]
HEADLINE = "mse"
COVERAGE = 0.9
OUTSIDE_WIDTH = 3  # standard deviations of a target, added to a half-width outside training


def _outside_training(recipe: Recipe, shot: Prepared) -> list[Flag]:
    """Times and levels at which the network never learned the size of its error."""
    levels = recipe.envelope.level_flags(shot.inputs, list(recipe.signals.inputs), signs=True)
    return levels + recipe.too_faint(shot) + recipe.too_early(shot) + recipe.too_late(shot)


def columns(
    network: ResponseNetwork, calibration: Calibration, shot: Prepared, time: Array | None = None
) -> dict[str, Any]:
    """A prediction in physical units, at each sample or at `time`. It is NaN where inputs are."""
    values, spread = network.at(shot, time)
    recipe, answerable = network.recipe, shot.answerable
    assert recipe.target_scaler
    widening = np.zeros(len(shot.inputs), np.float32)
    for flag in _outside_training(recipe, shot):
        widening[flag.start : flag.end] = OUTSIDE_WIDTH
    if time is None:
        time = shot.time
    else:
        rows = np.rint((time - shot.start) * shot.rate).astype(int)
        answerable, widening = answerable.take(rows, mode="clip"), widening.take(rows, mode="clip")
    if not answerable.all():
        values[~answerable] = np.nan
    result = {"time": time}
    for number, name in enumerate(recipe.outputs):
        scale = recipe.target_scaler.spread[number]
        result[name] = values[:, number] * scale + recipe.target_scaler.centre[number]
        if calibration.interval:
            half = (spread[:, number] * calibration.interval[number] + widening) * scale
            result |= {f"{name}_low": result[name] - half, f"{name}_high": result[name] + half}
    return result


def score_rows(
    network: ResponseNetwork, calibration: Calibration, shots: list[Prepared]
) -> dict[str, Array]:
    """Every measurement of the shots, end to end, with its prediction."""
    values, spreads = zip(*(network.at(shot, shot.target_time) for shot in shots), strict=True)
    rows = {
        "counts": np.array([len(shot.targets) for shot in shots]),
        "truth": np.concatenate([shot.targets for shot in shots]),
        "predicted": np.concatenate(values),
    }
    if calibration.interval:
        rows["half_width"] = np.concatenate(spreads) * calibration.interval
    return rows


def calibrate(network: ResponseNetwork, shots: list[Prepared]) -> Calibration:
    """Widen the network's spread until it covers 90% of the measurements (split conformal)."""
    rows = score_rows(network, Calibration(interval=(1.0,) * network.n_outputs), shots)
    ratios = np.abs(rows["predicted"] - rows["truth"]) / rows["half_width"]
    # Shots, not samples, are the independent draws, so they set the finite-sample margin.
    level = min(COVERAGE * (1 + 1 / len(shots)), 0.99)
    # A target that no validation shot measures borrows the others' ratios.
    pools = [ratios if np.isnan(column).all() else column for column in ratios.T]
    return Calibration(interval=tuple(float(np.nanquantile(pool, level)) for pool in pools))
