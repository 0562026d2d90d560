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
    level = _levels(values, polarity)
    means = np.full(len(values), np.nan)
    if len(values) >= window:
        means[window - 1 :] = np.convolve(level, np.full(window, 1 / window), "valid")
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
    if _levels(values, limits.polarity).min() >= max(limits.floor, limits.instant_floor):
        return []
    witnessed = np.ones(len(values), bool)
    if limits.witness is not None:
        witnessed = np.abs(grid[:, limits.witness]) > np.float32(limits.witness_above)
    return [
        Fault(DEAD, start - length + 1, start, stop)
        for length, floor in ((window, limits.floor), (1, limits.instant_floor))
        for start, stop in runs(
            witnessed & (mean_levels(values, limits.polarity, length) < floor)
        ).tolist()
    ]


def find_faults(grid: Array, column: int, limits: InputLimits, rate: float) -> list[Fault]:
    """One input's faults, from all the inputs' values (time, input). They may overlap."""
    return _stuck(grid[:, column], limits, rate) + _dead(grid, column, limits, rate)
