"""One shot as a network takes it. Training and prediction both come through here."""

from dataclasses import dataclass, field

import numpy as np

from shotflow.config.base import Frozen, Task
from shotflow.config.datasets import Preprocessing
from shotflow.config.signals import Layout
from shotflow.datasets.limits.envelope import Envelope, Flag
from shotflow.datasets.limits.input_limits import InputLimits, Measured, limits_from_envelope
from shotflow.datasets.scaler import Scaler
from shotflow.shots.resample import Gridded, to_grid
from shotflow.shots.shot import UNLABELLED, Array, Shot, nearest

LONG_GAP = 64  # strides; after so many are skipped, a network's memory is out of date
SETTLING = 32  # strides in which it then catches up
FAINT_SHARE = 0.4  # of the least peak of a training shot
LATE_MARGIN = 1.1  # on the last time at which training measured a target
UNRECORDED_LATE_MARGIN = 3  # on the typical length, for a model that was saved without that time


@dataclass(frozen=True)
class Prepared:
    name: str
    start: float
    rate: float
    inputs: Array
    """float32 (time, input), scaled. A missing sample holds the one before, or else zero."""
    valid: Array
    """bool (time): whether the inputs are all there."""
    labels: Array = field(default_factory=lambda: np.empty(0, np.int8))
    """state: int8 (time), with UNLABELLED where there is no label or an input is missing."""
    target_time: Array = field(default_factory=lambda: np.empty(0))
    """response: the times at which any target was measured."""
    targets: Array = field(default_factory=lambda: np.empty((0, 0), np.float32))
    """response: float32 (measurement, target), scaled, with NaN where not measured."""

    @property
    def time(self) -> Array:
        return self.start + np.arange(len(self.inputs)) / self.rate

    @property
    def answerable(self) -> Array:
        return self.valid


@dataclass(frozen=True, kw_only=True)
class Judged(Prepared):
    """A shot that is prepared for prediction, where faulty samples count as missing."""

    wild: Array
    """bool (time): where a wild raw sample was bridged. The network runs on, but is not heard."""
    findings: list[Flag]
    """Faulty stretches, and inputs that as a whole are unlike the training shots'."""
    gaps: list[Flag]
    """Where an input was not there."""

    @property
    def answerable(self) -> Array:
        return np.asarray(self.valid & ~self.wild)


class Recipe(Frozen):
    """Everything between a raw file and a network's input."""

    task: Task
    signals: Layout
    preprocessing: Preprocessing
    scaler: Scaler
    target_scaler: Scaler | None = None
    log_targets: tuple[tuple[float, float] | None, ...] = ()
    """The mean and spread of the logarithm of each target that was always positive."""
    envelope: Envelope
    raw_rates: tuple[float, ...]
    """Each input's usual sample rate in the training files, or 0 if it was never there."""
    raw_gains: tuple[float, ...]
    raw_offsets: tuple[float, ...] = ()
    """`raw * gain + offset` converts each input from the training files' values."""
    input_limits: tuple[InputLimits, ...] = ()
    """Read them through `limits`, since a model of format 1 has none."""
    measured: Measured | None = None
    """response: when the training shots' targets were measured."""
    typical_length: int = 800
    """The median number of samples in a training shot."""
    simulated: bool = False

    @property
    def outputs(self) -> tuple[str, ...]:
        """The classes or the targets."""
        return self.signals.labels.classes if self.signals.labels else tuple(self.signals.targets)

    @property
    def window(self) -> int:
        settings = self.preprocessing
        default = 16 if self.task == "state" else 128
        return settings.samples(settings.window) if settings.window else default

    @property
    def stride(self) -> int:
        settings = self.preprocessing
        default = 1 if self.task == "state" else max(1, self.window // 2)
        return settings.samples(settings.stride) if settings.stride else default

    @property
    def offline(self) -> bool:
        return self.preprocessing.delay == "offline"

    @property
    def delay(self) -> int:
        delay = self.preprocessing.delay
        return 0 if isinstance(delay, str) else self.preprocessing.samples(delay)

    @property
    def causal(self) -> bool:
        """Whether an answer may depend on nothing later than its label delay."""
        return self.task == "state" and not self.offline

    @property
    def blind_span(self) -> int:
        """A decision is withheld if an input is missing this many samples before it, or since."""
        return max(self.delay, self.stride - 1)

    @property
    def settling(self) -> int:
        """The decisions that are withheld after a long gap, in which the state may have changed."""
        return SETTLING + self.delay // self.stride

    @property
    def limits(self) -> tuple[InputLimits, ...]:
        return self.input_limits or limits_from_envelope(
            self.envelope, self.scaler, self.raw_rates, self.preprocessing.rate, self.task
        )

    def grid(self, shot: Shot) -> Gridded:
        return to_grid(shot, self.signals.inputs, self.preprocessing, self.task == "state")

    def flags(self, shot: Prepared) -> list[Flag]:
        """Where a shot's inputs are faulty, or lie outside what training saw."""
        names, response = list(self.signals.inputs), self.task == "response"
        outside = self.envelope.flags(shot.inputs, names, signs=response)
        outside += self.too_faint(shot) + self.too_late(shot)
        findings = shot.findings if isinstance(shot, Judged) else []
        return findings + sorted(outside, key=lambda flag: flag.start)

    def too_faint(self, shot: Prepared) -> list[Flag]:
        """Inputs whose peak is far under any training shot's, though a ramp passes that level."""
        if not any(limits.least_peak for limits in self.input_limits):
            return []
        extremes = self.scaler.unscale(np.array([shot.inputs.min(0), shot.inputs.max(0)]))
        peaks = dict(zip(self.signals.inputs, np.abs(extremes).max(0), strict=True))
        return [
            Flag(name, "peaks far lower than in training", 0, len(shot.inputs))
            for name, limits in zip(self.signals.inputs, self.input_limits, strict=True)
            if peaks[name] < FAINT_SHARE * limits.least_peak
        ]

    def too_late(self, shot: Prepared) -> list[Flag]:
        """The part of a discharge that outlasts the training shots."""
        if self.task != "response":
            return []
        if self.measured:
            start = int(LATE_MARGIN * self.measured.last * shot.rate) + 2
        else:
            start = UNRECORDED_LATE_MARGIN * self.typical_length
        late = Flag("time", "later than training shots lasted", start, len(shot.inputs))
        return [late] if late.start < late.end else []

    def too_early(self, shot: Prepared) -> list[Flag]:
        """The part of a discharge before any training shot's first measurement of a target.

        Every shot of a study may have one, so unlike `flags` it does not count against a shot.
        """
        if not self.measured:
            return []
        lead, on_clock = self.measured.first, self.measured.first_on_clock
        # A shot that ends before that time has a clock with another origin.
        if on_clock is not None and on_clock < shot.start + len(shot.inputs) / shot.rate:
            lead = max(lead, on_clock - shot.start)
        end = min(round(lead * shot.rate), len(shot.inputs))
        return [Flag("time", "before any target was measured in training", 0, end)] if end else []

    def prepare(self, name: str, grid: Gridded) -> Prepared:
        """The inputs alone."""
        inputs = self.scaler.scale(grid.values)
        missing = np.isnan(inputs)
        for column in np.flatnonzero(missing.any(0)):
            latest = np.maximum.accumulate(np.where(missing[:, column], -1, range(len(inputs))))
            inputs[:, column] = np.where(latest < 0, 0, inputs[latest, column])
        valid = has_inputs(missing, self.signals, self.preprocessing)
        return Prepared(name, grid.start, grid.rate, inputs, valid)


def has_inputs(missing: Array, layout: Layout, settings: Preprocessing) -> Array:
    """Which rows can be used. An expendable input counts as missing only once it has begun."""
    if not missing.any():
        return np.ones(len(missing), bool)
    expendable = np.array([name in settings.expendable for name in layout.inputs])
    excused = np.logical_and.accumulate(missing) & expendable
    return np.asarray(~(missing & ~excused).any(1) & ~missing.all(1))


def grid_labels(shot: Shot, grid: Gridded, valid: Array) -> Array:
    """The nearest label to each sample, if one is within a step."""
    if shot.labels is None:
        return np.full(len(valid), UNLABELLED, np.int8)
    time = grid.time
    index = nearest(shot.labels.time, time)
    near = np.abs(shot.labels.time[index] - time) <= shot.labels.pace.step_at(time)
    return np.where(near & valid, shot.labels.values[index], UNLABELLED).astype(np.int8)


def measured_targets(
    shot: Shot, names: list[str], grid: Gridded, valid: Array
) -> tuple[Array, Array]:
    """The measurements that the inputs cover: their times, and a column a target."""
    traces = [shot.signals[name] for name in names]
    time = np.unique(np.concatenate([trace.time for trace in traces]))
    values = np.full((len(time), len(names)), np.nan, np.float32)
    for column, trace in enumerate(traces):
        values[np.searchsorted(time, trace.time), column] = trace.values
    index = np.rint((time - grid.start) * grid.rate).astype(int)
    keep = (index >= 0) & (index < len(valid)) & ~np.isnan(values).all(1)
    keep[keep] = valid[index[keep]]
    return time[keep], values[keep]
