"""Put signals that have their own clocks on one grid, filtering before decimating.

A signal first goes on a fine grid, a whole multiple of the rate and no slower than the signal,
and a low-pass filter then keeps one sample in each block. The causal way holds the latest
sample and ends the filter at the present; the centred way interpolates and centres the filter.
Where a clock changes its rate, each stretch of the grid has a fine grid of its own.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from shotflow.config.datasets import Preprocessing
from shotflow.config.signals import Signal
from shotflow.errors import BadShotError
from shotflow.shots.clocks.pace import GAP_STEPS, Pace, is_waveform
from shotflow.shots.shot import Array, Shot, Trace, runs

FILTER_BLOCKS = 6  # the low-pass filter's length, in samples of the grid
JITTER = 0.35  # of a step: written times are rounded, so nearer than this is the same instant
MAX_SAMPLES = 2 * 10**8
MAX_HOLE = 100  # times as long as all that was recorded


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
        length = FILTER_BLOCKS * factor
        if not causal:
            length += 1  # so that one tap is at the centre
        taps = np.sinc(0.8 * (np.arange(length) - (length - 1) / 2) / factor) * np.hamming(length)
    comb = np.zeros((smooth - 1) * factor + 1)
    comb[::factor] = 1
    taps = np.convolve(taps, comb)
    return np.pad(taps / taps.sum(), (0, -len(taps) % factor)).astype(np.float32)


def _decimate(fine: Array, taps: Array, factor: int, count: int) -> Array:
    """`out[i] = fine[i * factor : i * factor + len(taps)] @ taps`, as one matrix product."""
    blocks = len(taps) // factor
    partial = taps.reshape(blocks, factor) @ fine.reshape(-1, factor).T
    return np.add.reduce([partial[block, block : block + count] for block in range(blocks)])


def sample_at(
    trace: Trace, wanted: Array, max_gap: float | None, causal: bool, spacing: float | None = None
) -> Array:
    """A signal's values at other times, with NaN where no measurement is near enough.

    `spacing` is the step of the wanted times, if the first two do not show it.
    """
    measured = ~np.isnan(trace.values)
    time, values = trace.time[measured], trace.values[measured]
    if not len(time):
        return np.full(len(wanted), np.nan, np.float32)
    spacing = spacing or (wanted[1] - wanted[0] if len(wanted) > 1 else np.inf)
    pace = trace.pace
    if is_waveform(trace.values, pace.gaps):
        pace = Pace.of_breakpoints(trace.time)
    step = pace.step_at(wanted) if len(trace.time) > 1 else 0.0
    slack = JITTER * np.minimum(step, spacing)
    before = np.searchsorted(time, wanted + slack, "right") - 1
    if len(pace.steps) > 1:  # across a change of rate, the slower one says what a gap is
        step = np.maximum(step, pace.step_at(time[before]))
    limit = np.maximum(step, GAP_STEPS * step if max_gap is None else max_gap) + slack
    age = wanted - time[before]
    if causal:
        return np.where((before >= 0) & (age <= limit), values[before], np.float32("nan"))
    bridged = np.diff(time, append=np.inf)[before] <= limit
    known = (before >= 0) & (bridged | (age <= slack))
    return np.where(known, np.interp(wanted, time, values), np.nan).astype(np.float32)


@dataclass(frozen=True)
class _Piece:
    """Samples of the grid that are made from one fine grid."""

    rows: slice
    times: Array
    """The fine grid, as far as the filter reaches from those samples."""
    padding: tuple[int, int]
    """How far the filter reaches past the ends of the shot."""


@dataclass(frozen=True)
class _Grid:
    start: float
    rate: float
    count: int
    causal: bool
    smooth: int
    """The length of the trailing mean that is folded into the filter."""

    def taps(self, factor: int) -> Array:
        return filter_taps(factor, self.causal, self.smooth)

    def piece(self, factor: int, first: int, stop: int) -> _Piece:
        length = len(self.taps(factor))
        if self.causal:
            lead, size, behind = factor - 1, self.count * factor, length - factor
        else:
            lead, size = 0, (self.count - 1) * factor + 1
            behind = FILTER_BLOCKS * factor // 2 if factor > 1 else 0
        low, high = first * factor - behind, (stop - 1) * factor + length - behind
        times = np.arange(max(low, 0) - lead, min(high, size) - lead, dtype=float)
        times /= factor * self.rate  # in place, since a fine grid is large
        times += self.start
        return _Piece(slice(first, stop), times, (max(-low, 0), max(high - size, 0)))

    def pieces(self, pace: Pace) -> dict[int, list[_Piece]]:
        """The whole grid in pieces, by the oversampling that a clock needs in each."""
        stretches = _stretch_factors(pace, self.rate)
        if len(set(stretches)) == 1:
            return {stretches[0]: [self.piece(stretches[0], 0, self.count)]}
        # A sample needs the finest grid of all the stretches that its filter reaches.
        behind = FILTER_BLOCKS + self.smooth - 1 if self.causal else FILTER_BLOCKS // 2
        ahead = 0 if self.causal else FILTER_BLOCKS // 2
        edges = np.floor((pace.edges - self.start) * self.rate + 1e-6).astype(int) + 1
        edges[0], edges[-1] = 0, self.count
        factors = np.ones(self.count, int)
        for factor, first, stop in zip(stretches, edges[:-1], edges[1:], strict=True):
            reached = factors[max(first - ahead, 0) : max(stop + behind, 0)]
            np.maximum(reached, factor, out=reached)
        return {
            factor: [self.piece(factor, first, stop) for first, stop in runs(factors == factor)]
            for factor in np.unique(factors).tolist()
        }


def _stretch_factors(pace: Pace, rate: float) -> list[int]:
    """The oversampling for each stretch of a clock."""
    if pace.breakpoints or len(pace.steps) == 1:
        return [oversampling(pace.step, rate)]
    # A burst that is far shorter than the grid's step must not cost more than its samples do.
    most = np.maximum(np.ceil(np.diff(pace.edges) / pace.steps), 32).astype(int).tolist()
    steps = pace.steps.tolist()
    return [min(oversampling(step, rate), cap) for step, cap in zip(steps, most, strict=True)]


def _factor_at(pace: Pace, time: float, rate: float) -> int:
    factors = _stretch_factors(pace, rate)
    return factors[np.searchsorted(pace.edges[1 : len(factors)], time, "right")]


def _aligned(time: Array, wanted: Array, spacing: float) -> slice | None:
    """The part of a clock that is at the wanted times already, if there is one."""
    offset = int(np.searchsorted(time, wanted[0] - JITTER * spacing))
    own = time[offset : offset + len(wanted)]
    if len(own) != len(wanted):
        return None
    errors = own - wanted
    is_aligned = max(errors.max(), -errors.min()) <= JITTER * spacing
    return slice(offset, offset + len(wanted)) if is_aligned else None


def _resample(
    traces: dict[str, Trace], idle: set[str], grid: _Grid, max_gap: float | None
) -> dict[str, Array]:
    """Signals that share one clock, on the grid."""
    clock = next(iter(traces.values()))
    rows = {name: np.empty(grid.count, np.float32) for name in traces}
    for factor, pieces in grid.pieces(clock.pace).items():
        taps, spacing = grid.taps(factor), 1 / (factor * grid.rate)
        times = [piece.times for piece in pieces]
        wanted = times[0] if len(times) == 1 else np.concatenate(times)
        splits = np.cumsum([len(piece.times) for piece in pieces[:-1]], dtype=int)
        aligned = _aligned(clock.time, wanted, spacing)
        for name, trace in traces.items():
            if aligned and not np.isnan(trace.values.max()):
                fine = trace.values[aligned]
            else:
                fine = sample_at(trace, wanted, max_gap, grid.causal, spacing)
                if name in idle:  # outside its record, an actuator is off
                    outside = (wanted < trace.time[0]) | (wanted > trace.time[-1])
                    fine[outside & np.isnan(fine)] = 0
            for piece, part in zip(pieces, np.split(fine, splits), strict=True):
                if len(taps) > 1:
                    count = piece.rows.stop - piece.rows.start
                    part = _decimate(np.pad(part, piece.padding, "edge"), taps, factor, count)
                rows[name][piece.rows] = part
    return rows


def _refuse_a_hole(clocks: list[Trace], shot: str) -> None:
    """Wrong times far from the rest would make a huge grid with nothing on it."""
    begins = np.sort(np.concatenate([one.time[np.r_[0, one.pace.gaps + 1]] for one in clocks]))
    ends = np.sort(np.concatenate([one.time[np.r_[one.pace.gaps, -1]] for one in clocks]))
    holes = begins[1:] - ends[:-1]
    is_huge = len(holes) and holes.max() > MAX_HOLE * (ends - begins).sum()
    if is_huge and not any(is_waveform(one.values, one.pace.gaps) for one in clocks):
        at = holes.argmax()
        raise BadShotError(
            f"shot {shot}: no input has a sample from {ends[at]:g} s to {begins[at + 1]:g} s, "
            "which is nearly all of the shot: remove the stray times, or check each time_unit"
        )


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
    present = {name: shot.signals[name] for name in inputs if len(shot.signals[name].time) > 1}
    if not present:
        raise BadShotError(f"shot {shot.name} has no input with two samples: check the file")
    first, last = _span(list(present.values()), shot, settings)
    by_clock: dict[int, dict[str, Trace]] = {}
    for name, trace in present.items():
        by_clock.setdefault(id(trace.time), {})[name] = trace
    clocks = [next(iter(traces.values())) for traces in by_clock.values()]
    _refuse_a_hole(clocks, shot.name)
    factors = [_stretch_factors(clock.pace, rate) for clock in clocks]
    block = max(_factor_at(clock.pace, first, rate) for clock in clocks)
    start = first + (block - 1) / (block * rate) if causal else first
    count = math.floor((last - start) * rate + JITTER / max(map(max, factors))) + 1
    if count * max(map(min, factors)) > MAX_SAMPLES:
        raise BadShotError(
            f"shot {shot.name} lasts {last - first:g} s, which at {rate:g} Hz is past the limit "
            f"of {MAX_SAMPLES:,} samples: check signals.time_unit and preprocessing.rate"
        )
    if count < (2 if causal else smooth + 1) or last - first < settings.min_duration:
        raise BadShotError(
            f"shot {shot.name} lasts only {last - first:.3g} s: leave it out, or check "
            "signals.time_unit, preprocessing.rate and preprocessing.min_duration"
        )

    grid = _Grid(start, rate, count, causal, smooth if causal else 1)
    idle = {name for name, signal in inputs.items() if signal.absent == "idle"}
    rows: dict[str, Array] = {}
    for traces in by_clock.values():
        rows |= _resample(traces, idle, grid, settings.max_gap)
    values = np.empty((len(inputs), count), np.float32)
    for row, name in zip(values, inputs, strict=True):
        row[:] = rows.pop(name, 0 if name in idle else np.nan)
    if causal or smooth == 1:
        return Gridded(start, rate, values.T)
    return Gridded(start + (smooth - 1) / (2 * rate), rate, moving_average(values.T, smooth))
