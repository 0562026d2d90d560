"""From a schedule, and the past shot that it edits, to a model's inputs."""

import math
from dataclasses import dataclass

import numpy as np

from shotflow.config.signals import Signal
from shotflow.errors import BadShotError, ShotflowError
from shotflow.response.planning.schedule import Schedule
from shotflow.response.recipe import ResponseRecipe
from shotflow.shots.resample import JITTER, oversampling, sample_at
from shotflow.shots.shot import Array, Shot, Trace

MAX_SAMPLES = 10**7  # of one input
ROUNDING = 1e-6  # of a sample: times this close are the same instant
NOTHING = Trace(np.empty(0), np.empty(0, np.float32))


@dataclass(frozen=True)
class Breakpoints:
    times: Array
    """In order. A time that repeats is a step, and a constant has none."""
    levels: Array

    def at(self, clock: Array, slack: float) -> Array:
        """Straight lines, held beyond the ends. From a step's instant on, its new level holds."""
        if not len(self.times):
            return np.full(len(clock), self.levels[0])
        following = np.searchsorted(self.times, clock + slack, "right")
        left, right = np.maximum(following - 1, 0), np.minimum(following, len(self.times) - 1)
        length = self.times[right] - self.times[left]
        share = np.divide(clock - self.times[left], length, np.zeros(len(clock)), where=length > 0)
        return self.levels[left] + share.clip(0, 1) * (self.levels[right] - self.levels[left])


@dataclass(frozen=True)
class Span:
    """How long a plan lasts, in seconds."""

    first: float
    last: float
    past_first: float
    past_last: float
    """The ends of the past shot, or of the breakpoints if there is none."""

    @property
    def outlasts_the_past(self) -> bool:
        return self.first < self.past_first or self.last > self.past_last

    def clock(self, rate: float) -> Array:
        return self.first + np.arange(int((self.last - self.first) * rate + JITTER) + 1) / rate


def _breakpoints(schedule: Schedule, name: str, unit: str, values: dict[str, float]) -> Breakpoints:
    given, read = schedule.inputs[name], schedule.value_of
    try:
        if isinstance(given, str):
            return Breakpoints(np.empty(0), np.array([read(given, unit, values)]))
        pairs = list(given.items()) if isinstance(given, dict) else given
        times = np.array([read(time, "s", values) for time, _ in pairs])
        levels = np.array([read(level, unit, values) for _, level in pairs])
    except ShotflowError as error:
        raise ShotflowError(f"the schedule's {name}: {error}") from None
    if not pairs:
        raise ShotflowError(f"the schedule's {name} has no breakpoints: give one, or 0")
    if not np.isfinite([times, levels]).all():
        raise ShotflowError(f"the schedule's {name} has a number that is not finite: correct it")
    order = np.argsort(times, kind="stable")  # the two ends of a step stay as they were written
    return Breakpoints(times[order], levels[order])


def _span(points: list[Breakpoints], past: Shot | None, rate: float) -> Span:
    """A plan grows by whole samples, so that the past shot's samples stay where they were."""
    planned = [time for one in points for time in (*one.times[:1], *one.times[-1:])]
    records = [trace.time for trace in past.signals.values() if len(trace.time)] if past else []
    ends = [time for record in records for time in (record[0], record[-1])] or planned or [0.0]
    first, last = min(ends), max(ends)
    earliest, latest = min([first, *planned]), max([last, *planned])
    if not 0 < (latest - earliest) * rate <= MAX_SAMPLES:
        raise ShotflowError(
            f"the schedule lasts {latest - earliest:g} s: its breakpoints must span some time, "
            f"and at most {MAX_SAMPLES / rate:g} s"
        )
    start = first - math.ceil((first - earliest) * rate - JITTER) / rate
    if records and (latest - last) * rate <= JITTER:
        return Span(start, last, first, last)
    return Span(start, start + math.ceil((latest - start) * rate - ROUNDING) / rate, first, last)


def _past_on_clock(trace: Trace, signal: Signal, span: Span, recipe: ResponseRecipe) -> Trace:
    """A past input on an even clock for the whole plan, no slower than the model's or its own."""
    settings = recipe.preprocessing
    steps = np.diff(trace.time)
    finer = oversampling(float(np.median(steps)), settings.rate) if len(steps) else 1
    room = max(1, int(MAX_SAMPLES / ((span.last - span.first) * settings.rate)))
    clock = span.clock(settings.rate * min(finer, room))
    values = sample_at(trace, clock, settings.max_gap, causal=False)
    measured = np.flatnonzero(~np.isnan(values))
    if signal.absent == "idle":  # outside its record, an actuator is off
        first, last = trace.time.min(initial=np.inf), trace.time.max(initial=-np.inf)
        values[((clock < first) | (clock > last)) & np.isnan(values)] = 0
    elif len(measured):
        if span.first < span.past_first:
            values[: measured[0]] = values[measured[0]]
        if span.last > span.past_last:
            values[measured[-1] :] = values[measured[-1]]
    return Trace(clock, values)


def _replaced(points: Breakpoints, clock: Array, span: Span, slack: float) -> Array:
    """Where breakpoints replace the past shot: between their ends, and onward beyond the shot's."""
    if not len(points.times):
        return np.ones(len(clock), bool)
    first, last = points.times[0] - slack, points.times[-1] + slack
    begun = clock >= (first if first > span.past_first else -np.inf)
    return np.asarray(begun & (clock <= (last if last < span.past_last else np.inf)))


def _as_measured(name: str, signal: Signal, values: Array) -> Array:
    """Apply the rules that a recorded signal meets after its unit and its sign are converted."""
    values = np.abs(values) if signal.sign == "abs" else values
    low, high = signal.range
    on = values[values != 0] if signal.absent == "idle" else values  # off is always valid
    for side, limit, beyond in (("below", low, np.less), ("above", high, np.greater)):
        if limit is not None and (invalid := beyond(on, limit)).any():
            raise BadShotError(
                f"the schedule's {name} goes {side} its valid range, to "
                f"{on[invalid][0]:g} {signal.unit}: keep it from passing {limit:g}"
            )
    if signal.saturation is not None:
        values = values.clip(-signal.saturation, signal.saturation)
    return values


def planned_shot(
    recipe: ResponseRecipe,
    schedule: Schedule,
    past: Shot | None,
    sound: Shot | None,
    values: dict[str, float],
) -> Shot:
    """`provenance["scheduled"]` names the inputs that the plan sets, scales or extends.

    Those are not searched for faults, so they come from `sound`, the past shot without its own.
    """
    inputs, slack = recipe.signals.inputs, ROUNDING / recipe.preprocessing.rate
    points = {n: _breakpoints(schedule, n, inputs[n].unit, values) for n in schedule.inputs}
    span = _span(list(points.values()), past, recipe.preprocessing.rate)
    signals, scheduled = dict(past.signals) if past else dict.fromkeys(inputs, NOTHING), []
    for name, signal in inputs.items():
        recorded = len(signals[name].time) > 0
        extended = recorded and span.outlasts_the_past
        if not (name in points or extended or (recorded and name in schedule.scale)):
            continue
        trace = sound.signals[name] if sound else NOTHING
        if name in points or extended:
            trace = _past_on_clock(trace, signal, span, recipe)
        levels = trace.values
        if name in schedule.scale:
            levels = levels * np.float32(schedule.value_of(schedule.scale[name], "", values))
        if name in points:
            new = points[name].at(trace.time, slack).astype(np.float32)
            if past and (recorded or signal.absent == "idle"):
                new = np.where(_replaced(points[name], trace.time, span, slack), new, levels)
            levels = new
        signals[name] = Trace(trace.time, _as_measured(name, signal, levels))
        scheduled.append(name)
    return Shot("schedule", signals, provenance={"scheduled": scheduled})
