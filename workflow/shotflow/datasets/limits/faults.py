"""Find where an input is stuck, railed or dead, on the grid and in physical units.

For a causal model, earlier samples alone confirm a fault, so the stream finds it at the same one.
"""

from dataclasses import dataclass

import numpy as np

from shotflow.datasets.limits.input_limits import InputLimits
from shotflow.datasets.recipe import Recipe
from shotflow.shots.resample import FILTER_BLOCKS
from shotflow.shots.shot import Array, runs

DEAD = "dead (no signal)"
STUCK = "stuck (does not change)"
RAILED = "railed (stays at its limit)"
WILD = "wild (far beyond any value in training)"
LEAPS = "leaps further in one sample than in training"
RAIL_SHARE = 0.98  # of the greatest magnitude in training


@dataclass(frozen=True)
class Fault:
    """In samples of the grid."""

    reason: str
    began: int
    confirmed: int
    end: int
    """One past the last."""


def still_runs(values: Array, tremor: float, rests_at_zero: bool, share: float = 0) -> Array:
    """The start and stop of each run of samples that repeat the one before."""
    change = np.abs(np.diff(values))
    still = change <= np.float32(tremor)
    if share:
        still |= change <= np.float32(share) * np.abs(values[1:])
    if rests_at_zero:
        still &= np.abs(values[1:]) > np.float32(tremor)
    return runs(still) + 1


def corner_samples(recipe: Recipe) -> int:
    """The filter and the smoothing spread a corner or two of a waveform over fewer samples."""
    return 2 * (FILTER_BLOCKS + recipe.preprocessing.samples(recipe.preprocessing.smooth))


def is_straight(values: Array, bend: float, recipe: Recipe) -> bool:
    """Whether the values are straight lines from corner to corner, with no noise."""
    bent = runs(np.abs(np.diff(values, 2)) > np.float32(bend))
    return bool(np.diff(bent).max(initial=0) < corner_samples(recipe))


def drawn_inputs(grid: Array, recipe: Recipe) -> list[int]:
    """Actuators that training measured with noise, and that someone has drawn here.

    Their flat-tops are meant. A constant alone is no sign of drawing: it may be a stuck channel.
    """
    bends = {
        column: limits.bend
        for column, limits in enumerate(recipe.limits)
        if limits.bend and is_straight(grid[:, column], limits.bend, recipe)
    }
    moves = any((np.abs(np.diff(grid[:, column])) > bend).any() for column, bend in bends.items())
    return list(bends) if moves else []


def _levels(values: Array, polarity: int) -> Array:
    return np.asarray(np.maximum(polarity * values, 0) if polarity else np.abs(values))


def mean_levels(values: Array, polarity: int, window: int) -> Array:
    """The mean that the floor applies to, over the `window` samples that end at each one."""
    level, means = _levels(values, polarity), np.full(len(values), np.nan)
    if window == 1:
        return level
    missing = np.isnan(level)
    sums = np.r_[0, np.cumsum(np.where(missing, 0, level), dtype=np.float64)]
    means[window - 1 :] = (sums[window:] - sums[:-window]) / window
    for start, stop in runs(missing):
        means[start : stop + window - 1] = np.nan
    return means


def _stuck(values: Array, limits: InputLimits, rate: float) -> list[Fault]:
    if limits.stuck_after is None:
        return []
    wait, found = round(limits.stuck_after * rate), []
    still = still_runs(values, limits.tremor, limits.rests_at_zero, limits.tremor_share)
    for start, stop in still[still[:, 1] - still[:, 0] >= wait].tolist():
        size = abs(values[start])
        if size <= max(limits.floor, limits.tremor):
            reason = DEAD
        elif limits.rail and size >= RAIL_SHARE * limits.rail:
            reason = RAILED
        else:
            reason = STUCK
        found.append(Fault(reason, start - 1, start + wait - 1, stop))
    if limits.leap:
        leaps = np.flatnonzero(np.diff(np.abs(values)) > np.float32(limits.leap)) + 1
        moves_again = dict(still.tolist()) if len(leaps) else {}
        found += [Fault(LEAPS, at, at, moves_again.get(at + 1, at + 1)) for at in leaps.tolist()]
    return found


def _dead(grid: Array, column: int, limits: InputLimits, rate: float) -> list[Fault]:
    values, window = grid[:, column], round(limits.floor_window * rate)
    if not limits.floor:
        return []
    level = _levels(values, limits.polarity)
    floors: list[tuple[int, float]] = []  # each with the samples that its mean is taken over
    darkest = np.fmin.reduce(level)
    if darkest >= max(limits.floor, limits.instant_floor):
        return []
    if darkest < limits.instant_floor:
        floors.append((1, limits.instant_floor))
    # A window holds a whole block of half its length, so bright blocks rule out a dark window.
    block = window // 2
    blocks = level[: len(level) // block * block].reshape(-1, block) @ np.ones(block, np.float32)
    if (blocks < 1.01 * window * limits.floor).any():
        floors.append((window, limits.floor))
    found = []
    for length, floor in floors:
        dark = mean_levels(values, limits.polarity, length) < floor
        if limits.witness is not None:
            dark &= np.abs(grid[:, limits.witness]) > np.float32(limits.witness_above)
        found += [
            Fault(DEAD, first - length + 1, first, stop) for first, stop in runs(dark).tolist()
        ]
    return found


def find_faults(grid: Array, columns: list[int], recipe: Recipe) -> dict[int, list[Fault]]:
    """The faults of some columns of the grid (time, input). They may overlap."""
    limits, rate = recipe.limits, recipe.preprocessing.rate
    stuck = {column: _stuck(grid[:, column], limits[column], rate) for column in columns}
    if any(stuck.values()):
        stuck |= {column: [] for column in drawn_inputs(grid, recipe)}
    return {column: stuck[column] + _dead(grid, column, limits[column], rate) for column in columns}
