"""From raw samples to the network's grid as they come, as `to_grid` does for a whole shot.

Each good raw sample is held onto a fine grid, whose rate is a whole multiple of the grid's.
A causal filter then takes the fine grid down to the grid, a whole stride at a time.
"""

import math
from typing import NamedTuple

import numpy as np

from shotflow.shots.resample import GAP_STEPS, JITTER, filter_taps, oversampling
from shotflow.shots.shot import Array
from shotflow.state.compiling import KEEP_NAN, kernel, record_type
from shotflow.state.realtime.cleaning import GOOD, WILD, Cleaning, clean
from shotflow.state.recipe import StateRecipe

CHUNK = 8192  # raw samples that the buffers take at once

HELD = record_type(value=np.float32, when=np.float64)
"""A channel's latest good value, and the number of the raw sample that gave it."""
COUNTS = record_type(
    raw=np.int64,  # samples so far
    fine=np.int64,
    waiting=np.int64,  # fine samples that are not yet filtered
)


class Timing(NamedTuple):
    ratio: float
    """Raw samples in one of the fine grid."""
    slack: float
    """How far after its instant a raw sample may lie, in raw samples."""
    longest_gap: float
    """For how many raw samples a value is held."""
    factor: int
    """Samples of the fine grid in one of the grid."""
    stride: int
    """Samples of the grid from one decision to the next."""
    taps: Array
    """The filter, a whole number of `factor` long."""

    @property
    def raw_stride(self) -> float:
        """Raw samples from one decision to the next."""
        return self.stride * self.factor * self.ratio

    @property
    def most_strides(self) -> int:
        """The strides that the buffers hold: those that wait, and a `CHUNK` or a stride more."""
        return math.ceil(CHUNK / self.raw_stride) + 3


class Resampler(NamedTuple):
    timing: Timing
    held: Array
    """A `HELD` for each channel."""
    fine: Array
    """(channel, sample): the filter's past, then the waiting samples. A gap is NaN."""
    wild: Array
    """For each waiting sample of the grid, whether a wild raw sample was bridged in it."""
    counts: Array
    """One `COUNTS`."""


def timing_of(recipe: StateRecipe, rate: float) -> Timing:
    """For raw samples at `rate` Hz."""
    settings = recipe.preprocessing
    factor = oversampling(1 / rate, settings.rate)
    ratio = rate / (factor * settings.rate)
    if abs(ratio - 1) < 1e-4:  # written times are rounded
        ratio = 1.0
    slack = JITTER * min(1.0, ratio)
    gap = GAP_STEPS if settings.max_gap is None else max(1.0, settings.max_gap * rate)
    return Timing(
        ratio=ratio,
        slack=slack,
        longest_gap=float(gap + slack),
        factor=factor,
        stride=recipe.stride,
        taps=filter_taps(factor, True, max(1, settings.samples(settings.smooth))),
    )


def new_resampler(timing: Timing, channels: int) -> Resampler:
    rows = timing.most_strides * timing.stride
    held = np.zeros(channels, HELD)
    held["when"] = -np.inf
    return Resampler(
        timing=timing,
        held=held,
        fine=np.zeros((channels, len(timing.taps) + rows * timing.factor), np.float32),
        wild=np.zeros(rows, np.bool_),
        counts=np.zeros(1, COUNTS),
    )


@kernel(fastmath=KEEP_NAN)
def hold(samples: Array, cleaning: Cleaning, resampler: Resampler) -> int:
    """Clean raw samples onto the fine grid, and return how many whole strides now wait there."""
    timing, counts = resampler.timing, resampler.counts[0]
    past = len(timing.taps) - timing.factor
    added = 0
    for channel in range(samples.shape[1]):
        rule, fills = cleaning.rules[channel], cleaning.fills[channel]
        held, fine = resampler.held[channel], resampler.fine[channel]
        new = fine[past + counts.waiting :]
        latest, when = held.value, held.when
        now = float(counts.raw)
        first, added = counts.fine, 0
        due = first * timing.ratio  # the next fine sample's instant, in raw samples
        for row in range(len(samples)):
            kind, value = clean(samples[row, channel], rule, fills)
            if kind == GOOD:
                latest, when = value, now
            elif kind == WILD:
                resampler.wild[(counts.waiting + added) // timing.factor] = True
            now += 1
            while due + timing.slack < now:  # no later raw sample can count for this fine one
                new[added] = latest if due - when <= timing.longest_gap else np.float32(np.nan)
                added += 1
                due = (first + added) * timing.ratio
        held.value, held.when = latest, when
        if first == 0:  # before the shot, the filter sees its first sample
            for at in range(past):
                fine[at] = fine[past]
    counts.raw += len(samples)
    counts.fine += added
    counts.waiting += added
    return counts.waiting // (timing.stride * timing.factor)


@kernel(fastmath=KEEP_NAN)
def decimate(resampler: Resampler, values: Array) -> None:
    """Filter the first waiting samples into `values` (row, channel). A gap spreads as NaN."""
    taps, factor = resampler.timing.taps, resampler.timing.factor
    for channel in range(values.shape[1]):
        for row in range(len(values)):
            window = resampler.fine[channel, row * factor :]
            total = np.float32(0)
            for tap in range(len(taps)):
                total += taps[tap] * window[tap]
            values[row, channel] = total


@kernel()
def discard(resampler: Resampler, rows: int) -> None:
    """Forget the first `rows` of the grid, and move what is still needed to the front."""
    timing, counts, wild = resampler.timing, resampler.counts[0], resampler.wild
    counts.waiting -= rows * timing.factor
    needed = len(timing.taps) - timing.factor + counts.waiting
    for channel in range(len(resampler.fine)):
        fine = resampler.fine[channel]
        later = fine[rows * timing.factor :]
        for at in range(needed):
            fine[at] = later[at]
    for row in range(timing.stride):
        wild[row] = wild[rows + row]
    for row in range(timing.stride, rows + timing.stride):
        wild[row] = False
