"""A network's answers for prepared shots, and their calibration."""

from typing import Any

import numpy as np

from shotflow.datasets.limits.envelope import Flag
from shotflow.datasets.prepare import Prepared
from shotflow.response.card import ResponseCalibration
from shotflow.response.network import ResponseNetwork
from shotflow.response.recipe import MeasuredShot, ResponseRecipe
from shotflow.shots.shot import Array
from shotflow.tasks import ShotPlot
from shotflow.units import with_unit

COVERAGE = 0.9
OUTSIDE_WIDTH = 3  # standard deviations of a target, added to a half-width outside training


def _outside_training(recipe: ResponseRecipe, shot: Prepared) -> list[Flag]:
    """Times and levels at which the network never learned the size of its error."""
    levels = recipe.envelope.level_flags(shot.inputs, list(recipe.signals.inputs), signs=True)
    return levels + recipe.too_faint(shot) + recipe.too_early(shot) + recipe.too_late(shot)


def columns(
    network: ResponseNetwork,
    calibration: ResponseCalibration,
    shot: Prepared,
    time: Array | None = None,
) -> dict[str, Any]:
    """A prediction in physical units, at each sample or at `time`. It is NaN where inputs are."""
    values, spread = network.at(shot, time)
    recipe, answerable = network.recipe, shot.answerable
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
    network: ResponseNetwork, calibration: ResponseCalibration, shots: list[MeasuredShot]
) -> dict[str, Array]:
    """Every measurement of the shots, end to end, with its prediction."""
    values, spreads = zip(*(network.at(shot, shot.target_time) for shot in shots), strict=True)
    rows = {
        "counts": np.array([len(shot.targets) for shot in shots]),
        "time": np.concatenate([shot.target_time for shot in shots]),
        "truth": np.concatenate([shot.targets for shot in shots]),
        "predicted": np.concatenate(values),
    }
    if calibration.interval:
        rows["half_width"] = np.concatenate(spreads) * calibration.interval
    return rows


def calibrate(network: ResponseNetwork, shots: list[MeasuredShot]) -> ResponseCalibration:
    """Widen the network's spread until it covers 90% of the measurements (split conformal)."""
    rows = score_rows(network, ResponseCalibration(interval=(1.0,) * network.n_outputs), shots)
    ratios = np.abs(rows["predicted"] - rows["truth"]) / rows["half_width"]
    # Shots, not samples, are the independent draws, so they set the finite-sample margin.
    level = min(COVERAGE * (1 + 1 / len(shots)), 0.99)
    # A target that no validation shot measures borrows the others' ratios.
    pools = [ratios if np.isnan(column).all() else column for column in ratios.T]
    return ResponseCalibration(interval=tuple(float(np.nanquantile(pool, level)) for pool in pools))


def plot_answers(
    plot: ShotPlot, network: ResponseNetwork, calibration: ResponseCalibration, shot: MeasuredShot
) -> None:
    answers, recipe = columns(network, calibration, shot), network.recipe
    measured = recipe.target_scaler.unscale(shot.targets)
    for column, (name, signal) in enumerate(recipe.signals.targets.items()):
        panel, low, high = with_unit(name, signal.unit), f"{name}_low", f"{name}_high"
        plot.band(panel, answers["time"], answers[name], answers[low], answers[high])
        plot.points(panel, shot.target_time, measured[:, column])
