"""Find where an input is stuck, railed or dead, on the grid and in physical units.

A fault is confirmed by earlier samples alone, so the stream finds it at the same sample.
"""

from dataclasses import dataclass

import numpy as np

from shotflow.datasets.input_limits import InputLimits
from shotflow.shots.shot import Array, runs

DEAD = "dead (no signal)"
STUCK = "stuck (does not change)"
RAILED = "railed (stays at its limit)"
WILD = "wild (far beyond any value in training)"
RAIL_SHARE = 0.98  # of the greatest magnitude in training


@dataclass(frozen=True)
class Fault:
    """In samples of the grid."""

    reason: str
    began: int
    confirmed: int
    end: int
    """One past the last."""


def still_runs(values: Array, tremor: float, rests_at_zero: bool) -> Array:
    """The start and stop of each run of samples that repeat the one before."""
    still = np.abs(np.diff(values)) <= np.float32(tremor)
    if rests_at_zero:
        still &= np.abs(values[1:]) > np.float32(tremor)
    return runs(still) + 1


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
    still = still_runs(values, limits.tremor, limits.rests_at_zero)
    for start, stop in still[still[:, 1] - still[:, 0] >= wait].tolist():
        size = abs(values[start])
        if size <= max(limits.floor, limits.tremor):
            reason = DEAD
        elif limits.rail and size >= RAIL_SHARE * limits.rail:
            reason = RAILED
        else:
            reason = STUCK
        found.append(Fault(reason, start - 1, start + wait - 1, stop))
    return found


def _dead(grid: Array, column: int, limits: InputLimits, rate: float) -> list[Fault]:
    values, window = grid[:, column], round(limits.floor_window * rate)
    if not limits.floor:
        return []
    level, tests = _levels(values, limits.polarity), []
    darkest = np.fmin.reduce(level)
    if darkest >= max(limits.floor, limits.instant_floor):
        return []
    if darkest < limits.instant_floor:
        tests.append((1, limits.instant_floor))
    # A window holds a whole block of half its length, so bright blocks rule out a dark window.
    block = window // 2
    blocks = level[: len(level) // block * block].reshape(-1, block) @ np.ones(block, np.float32)
    if (blocks < 1.01 * window * limits.floor).any():
        tests.append((window, limits.floor))
    found = []
    for length, floor in tests:
        dark = mean_levels(values, limits.polarity, length) < floor
        if limits.witness is not None:
            dark &= np.abs(grid[:, limits.witness]) > np.float32(limits.witness_above)
        found += [
            Fault(DEAD, first - length + 1, first, stop) for first, stop in runs(dark).tolist()
        ]
    return found


def find_faults(grid: Array, column: int, limits: InputLimits, rate: float) -> list[Fault]:
    """One input's faults, from all the inputs' values (time, input). They may overlap."""
    return _stuck(grid[:, column], limits, rate) + _dead(grid, column, limits, rate)
