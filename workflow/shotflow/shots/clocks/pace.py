"""How fast a clock runs: at one rate, at several in turn, or from breakpoint to breakpoint."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
GAP_STEPS = 5
STEADY_STEPS = 8  # a sampled signal has this many like steps in a row somewhere
MANY_STEPS = 100  # or it has this many in all, of one order of size
# Steps in a row that differ from the usual one by a ratio are another rate. The nearer the
# rates, the more steps it takes to tell them from jitter and from dropped samples.
NEAR_RATIO, NEAR_STEPS = 1.25, 16
FAR_RATIO, FAR_STEPS = 4, 3


def runs(mask: Array) -> Array:
    """The start and the stop (one past the end) of each run of True, a row a run."""
    if not mask.any():  # the usual case, in a search for faults
        return np.empty((0, 2), np.intp)
    padded = np.concatenate([[False], mask, [False]])
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def _long_runs(mask: Array, length: int) -> Array:
    found = runs(mask)
    return found[found[:, 1] - found[:, 0] >= length]


def _mean_step(steps: Array) -> float:
    """The mean undoes the rounding of written times. Dropped samples are left out of it."""
    steps = steps[:1024]
    return float(steps[steps < 1.9 * _middle(steps)].mean())


def _middle(steps: Array) -> float:
    """Unlike the median, this is always one of the steps."""
    return float(np.partition(steps, len(steps) // 2)[len(steps) // 2])


def is_sampled(steps: Array) -> bool:
    """Whether the steps between times are a digitiser's, and not a list of breakpoints."""
    if len(steps) < STEADY_STEPS:
        return False
    if len(steps) >= MANY_STEPS:
        short, long = np.quantile(steps[:4096], [0.1, 0.9])
        if long < 30 * short:  # as even as times that come at random
            return True
    # Rounded times can make one step twice the next.
    alike = (steps[1:] < 2.1 * steps[:-1]) & (steps[:-1] < 2.1 * steps[1:])
    return len(_long_runs(alike, STEADY_STEPS - 1)) > 0


def is_waveform(values: Array, gaps: Array) -> bool:
    """Whether a clock's gaps are the straight parts of a waveform that lists its ramps densely.

    Such a waveform is exactly flat across a gap. Unlike a measurement, it has no noise, and it
    does not list the points of a flat part.
    """
    if not (values[gaps] == values[gaps + 1]).any():
        return False
    slopes = np.sign(np.delete(np.diff(values), gaps))
    moving = slopes[np.abs(slopes) == 1]
    turns = np.count_nonzero(np.diff(moving))
    return bool(len(moving) > 0.75 * len(slopes) and turns < len(moving) / 5)


def _is_even(steps: Array) -> bool:
    return bool(steps.max() <= NEAR_RATIO * steps.min())


def _local_steps(steps: Array) -> Array:
    """For each step between samples, the usual step of the stretch that it is in."""
    if _is_even(steps):
        return np.full(len(steps), _mean_step(steps))
    usual, local = _middle(steps), np.zeros(len(steps))
    for ratio, length in ((NEAR_RATIO, NEAR_STEPS), (FAR_RATIO, FAR_STEPS)):
        for unlike in (steps > usual * ratio, steps < usual / ratio):
            for first, stop in _long_runs(unlike, length):
                own = steps[first:stop]
                # A few lone samples in a dropout are not a rate.
                alike = np.abs(np.log(own / _middle(own))) < np.log(1.5)
                if not local[first] and alike.sum() >= FAR_STEPS:
                    local[first:stop] = _local_steps(own)
    rest = local == 0
    local[rest] = _mean_step(steps[rest])
    return local


@dataclass(frozen=True)
class Pace:
    """A clock as stretches, each with its own usual step."""

    edges: Array
    """The time at which each stretch begins, and then the last time."""
    steps: Array
    gaps: Array
    """The samples after which the next comes much later than its stretch's step."""
    breakpoints: bool = False
    """The times are a waveform's corners. It has no rate, and each step is a stretch."""

    @classmethod
    def of(cls, time: Array) -> "Pace":
        steps, no_gaps = np.diff(time), np.empty(0, int)
        if not len(steps):
            return cls(np.zeros(2), np.array([np.inf]), no_gaps)
        if _is_even(steps):
            return cls(time[[0, -1]], np.array([_mean_step(steps)]), no_gaps)
        if not is_sampled(steps):
            return cls.of_breakpoints(time)
        local = _local_steps(steps)
        firsts = np.flatnonzero(np.diff(local, prepend=0))
        gaps = np.flatnonzero(steps > GAP_STEPS * local)
        return cls(np.append(time[firsts], time[-1]), local[firsts], gaps)

    @classmethod
    def of_breakpoints(cls, time: Array) -> "Pace":
        return cls(time, np.diff(time), np.empty(0, int), breakpoints=True)

    @cached_property
    def step(self) -> float:
        """The step that the clock has for most of its time."""
        order = np.argsort(self.steps)
        elapsed = np.cumsum(np.diff(self.edges)[order])
        return float(self.steps[order[np.searchsorted(elapsed, elapsed[-1] / 2)]])

    def step_at(self, time: Any) -> Any:
        """The usual step at each time: one number, if the clock has one rate."""
        if len(self.steps) == 1:
            return float(self.steps[0])
        return self.steps[np.searchsorted(self.edges[1:-1], time, "right")]
