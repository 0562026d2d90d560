"""One shot as a network takes it. Training and prediction both come through here."""

from dataclasses import dataclass, field

import numpy as np

from shotflow.config.base import Frozen, Task
from shotflow.config.datasets import Preprocessing
from shotflow.config.signals import Layout
from shotflow.datasets.envelope import Envelope, Flag
from shotflow.datasets.scaler import Scaler
from shotflow.shots.resample import Gridded, to_grid
from shotflow.shots.shot import UNLABELLED, Array, Shot, nearest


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
    """What converts each input from the training files' unit."""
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

    def grid(self, shot: Shot) -> Gridded:
        return to_grid(shot, self.signals.inputs, self.preprocessing, self.task == "state")

    def flags(self, shot: Prepared) -> list[Flag]:
        """Where a shot's inputs lie outside what training saw."""
        return self.envelope.flags(shot.inputs, list(self.signals.inputs))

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
    near = np.abs(shot.labels.time[index] - time) <= shot.labels.step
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
