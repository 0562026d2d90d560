"""What the shared stages ask of the response task."""

from typing import Any

import numpy as np

from shotflow.datasets.prepare import Prepared
from shotflow.deploy.calibration import Calibration
from shotflow.response.metrics import metrics
from shotflow.response.network import ResponseNetwork
from shotflow.shots.shot import Array

__all__ = ["HEADLINE", "calibrate", "columns", "metrics", "score_rows"]
HEADLINE = "mse"
COVERAGE = 0.9


def columns(
    network: ResponseNetwork, calibration: Calibration, shot: Prepared, time: Array | None = None
) -> dict[str, Any]:
    """A prediction in physical units, at each sample or at `time`. It is NaN where inputs are."""
    values, spread = network.at(shot, time)
    recipe, time = network.recipe, shot.time if time is None else time
    assert recipe.target_scaler
    if not shot.valid.all():
        rows = np.rint((time - shot.start) * shot.rate).astype(int)
        values[~shot.valid.take(rows, mode="clip")] = np.nan
    result = {"time": time}
    for number, name in enumerate(recipe.outputs):
        scale = recipe.target_scaler.spread[number]
        result[name] = values[:, number] * scale + recipe.target_scaler.centre[number]
        if calibration.interval:
            half = spread[:, number] * (calibration.interval[number] * scale)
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
