"""Put signals that have their own clocks on one grid, filtering before decimating.

A signal first goes on a fine grid, a whole multiple of the rate and no slower than the signal,
and a low-pass filter then keeps one sample in each block. The causal way holds the latest
sample and ends the filter at the present; the centred way interpolates and centres the filter.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from shotflow.config.datasets import Preprocessing
from shotflow.config.signals import Signal
from shotflow.errors import BadShotError
from shotflow.shots.shot import Array, Shot, Trace

FILTER_BLOCKS = 6  # the low-pass filter's length, in samples of the grid
GAP_STEPS = 5
JITTER = 0.35  # of a step: written times are rounded, so nearer than this is the same instant
MAX_SAMPLES = 2 * 10**8


@dataclass(frozen=True)
class Gridded:
    start: float
    rate: float
    values: Array
    """float32 (time, input), with NaN where an input is missing."""

    @property
    def time(self) -> Array:
        return self.start + np.arange(len(self.values)) / self.rate


def oversampling(step: float, rate: float) -> int:
    """Samples of the fine grid in one of the grid."""
    return max(1, math.ceil(0.99 / (step * rate)))


@cache
def filter_taps(factor: int, causal: bool, smooth: int = 1) -> Array:
    """A Hamming-windowed sinc, cut at 0.8 of the grid's Nyquist rate, in whole blocks.

    `smooth` folds in a trailing mean of that many grid samples.
    """
    taps = np.ones(1)
    if factor > 1:
        length = FILTER_BLOCKS * factor + (not causal)
        taps = np.sinc(0.8 * (np.arange(length) - (length - 1) / 2) / factor) * np.hamming(length)
    taps = np.convolve(taps, np.arange((smooth - 1) * factor + 1) % factor == 0)
    return np.pad(taps / taps.sum(), (0, -len(taps) % factor)).astype(np.float32)


def _decimate(fine: Array, taps: Array, factor: int, count: int) -> Array:
    """`out[i] = fine[i * factor : i * factor + len(taps)] @ taps`, as one matrix product."""
    blocks = len(taps) // factor
    partial = taps.reshape(blocks, factor) @ fine.reshape(-1, factor).T
    return np.add.reduce([partial[block, block : block + count] for block in range(blocks)])


def sample_at(trace: Trace, wanted: Array, max_gap: float | None, causal: bool) -> Array:
    """A signal's values at other times, with NaN where no measurement is near enough."""
    measured = ~np.isnan(trace.values)
    time, values = trace.time[measured], trace.values[measured]
    if not len(time):
        return np.full(len(wanted), np.nan, np.float32)
    step = trace.step if len(trace.time) > 1 else 0.0
    slack = JITTER * min(step, wanted[1] - wanted[0] if len(wanted) > 1 else step)
    limit = max(step, GAP_STEPS * step if max_gap is None else max_gap) + slack
    before = np.searchsorted(time, wanted + slack, "right") - 1
    age = wanted - time[before]
    if causal:
        return np.where((before >= 0) & (age <= limit), values[before], np.float32("nan"))
    bridged = np.diff(time, append=np.inf)[before] <= limit
    known = (before >= 0) & (bridged | (age <= slack))
    return np.where(known, np.interp(wanted, time, values), np.nan).astype(np.float32)


def _span(traces: list[Trace], shot: Shot, settings: Preprocessing) -> tuple[float, float]:
    """From the first sample of any input, or the chosen rise, to the last of any."""
    start, stop = min(trace.time[0] for trace in traces), max(trace.time[-1] for trace in traces)
    if rule := settings.start:
        trace = shot.signals[rule.signal]
        risen = np.abs(trace.values) > rule.above
        if not risen.any():
            raise BadShotError(
                f"shot {shot.name}: {rule.signal} never passes {rule.above:g}: "
                "leave the shot out, or lower preprocessing.start.above"
            )
        start = trace.time[risen.argmax()]
    return float(start), float(stop)


def moving_average(values: Array, width: int) -> Array:
    """The mean of each run of `width` rows, with no padding."""
    count = len(values) - width + 1
    total = values[:count].copy(order="K")
    for shift in range(1, width):
        total += values[shift : shift + count]
    return total / np.float32(width)


def to_grid(
    shot: Shot, inputs: dict[str, Signal], settings: Preprocessing, causal: bool
) -> Gridded:
    """A causal sample describes the last instant that went into it."""
    rate, smooth = settings.rate, max(1, settings.samples(settings.smooth))
    present = {name: trace for name in inputs if len((trace := shot.signals[name]).time) > 1}
    if not present:
        raise BadShotError(f"shot {shot.name} has no input with two samples: check the file")
    first, last = _span(list(present.values()), shot, settings)
    clocks = {id(trace.time): trace for trace in present.values()}
    factors = {key: oversampling(trace.step, rate) for key, trace in clocks.items()}
    finest = max(factors.values())
    start = first + causal * (finest - 1) / (finest * rate)
    count = math.floor((last - start) * rate + JITTER / finest) + 1
    if count * finest > MAX_SAMPLES:
        raise BadShotError(
            f"shot {shot.name} lasts {last - first:g} s, which at {rate:g} Hz is past the limit "
            f"of {MAX_SAMPLES:,} samples: check signals.time_unit and preprocessing.rate"
        )
    if count < (2 if causal else smooth + 1) or last - first < settings.min_duration:
        raise BadShotError(
            f"shot {shot.name} lasts only {last - first:.3g} s: leave it out, or check "
            "signals.time_unit, preprocessing.rate and preprocessing.min_duration"
        )

    fine_grids, aligned = {}, {}
    for key, trace in clocks.items():
        factor = factors[key]
        lead, size = (factor - 1, count * factor) if causal else (0, (count - 1) * factor + 1)
        fine_grids[key] = wanted = start + (np.arange(size) - lead) / (factor * rate)
        slack = JITTER / (factor * rate)
        offset = int(np.searchsorted(trace.time, wanted[0] - slack))
        own = trace.time[offset : offset + size]
        if len(own) == size and np.abs(own - wanted).max() <= slack:
            aligned[key] = slice(offset, offset + size)

    grid = np.empty((len(inputs), count), np.float32)
    for row, (name, signal) in zip(grid, inputs.items(), strict=True):
        if name not in present:
            row[:] = 0 if signal.absent == "idle" else np.nan
            continue
        trace, key = present[name], id(present[name].time)
        factor, wanted = factors[key], fine_grids[key]
        if key in aligned and not np.isnan(trace.values.max()):
            fine = trace.values[aligned[key]]
        else:
            fine = sample_at(trace, wanted, settings.max_gap, causal)
            if signal.absent == "idle":  # outside its record, an actuator is off
                fine[((wanted < trace.time[0]) | (wanted > trace.time[-1])) & np.isnan(fine)] = 0
        taps = filter_taps(factor, causal, smooth if causal else 1)
        if len(taps) > 1:
            before = len(taps) - factor if causal else FILTER_BLOCKS * factor // 2
            after = (count - 1) * factor + len(taps) - before - len(fine)
            fine = _decimate(np.pad(fine, (before, after), "edge"), taps, factor, count)
        row[:] = fine
    if causal or smooth == 1:
        return Gridded(start, rate, grid.T)
    return Gridded(start + (smooth - 1) / (2 * rate), rate, moving_average(grid.T, smooth))
