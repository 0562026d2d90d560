"""The recipe that turns a raw shot into a network's input, in training and prediction alike."""

from typing import ClassVar

import numpy as np

from shotflow.config.base import Frozen
from shotflow.config.datasets import Preprocessing
from shotflow.config.signals import Layout
from shotflow.datasets.limits.envelope import Envelope, Flag
from shotflow.datasets.limits.input_limits import InputLimits, limits_from_envelope
from shotflow.datasets.prepare import Judged, Prepared, has_inputs
from shotflow.datasets.scaler import Scaler
from shotflow.shots.resample import Gridded, to_grid
from shotflow.shots.shot import Shot

SLOWEST_SHARE = 0.2  # of the training rate, under which a file has lost too much


class Recipe(Frozen):
    """Everything between a raw file and a network's input. Each task has a subclass."""

    SHOT: ClassVar[type[Prepared]] = Prepared
    """The class of a prepared shot with its truth."""
    TAKES_BREAKPOINTS: ClassVar[bool] = False
    """Whether an input may be given by the corners of its waveform, and so have no rate."""

    task: str
    signals: Layout
    preprocessing: Preprocessing
    scaler: Scaler
    envelope: Envelope
    raw_rates: tuple[float, ...]
    """Each input's usual sample rate in the training files, or 0 if it was never there."""
    raw_gains: tuple[float, ...]
    raw_offsets: tuple[float, ...] = ()
    """`raw * gain + offset` converts each input from the training files' values."""
    input_limits: tuple[InputLimits, ...] = ()
    """Read them through `limits`, since a model of format 1 has none."""
    typical_length: int = 800
    """The median number of samples in a training shot."""
    simulated: bool = False

    @property
    def outputs(self) -> tuple[str, ...]:
        """The names of the network's outputs."""
        raise NotImplementedError

    @property
    def window(self) -> int:
        """The samples that a window model sees at once."""
        return self.preprocessing.samples(self.preprocessing.window or 0) or 128

    @property
    def stride(self) -> int:
        """The samples from one window to the next."""
        given = self.preprocessing.samples(self.preprocessing.stride or 0)
        return given or max(1, self.window // 2)

    @property
    def causal(self) -> bool:
        """Whether a fault must be found without the samples that follow it."""
        return False

    @property
    def blind_span(self) -> int:
        """An answer is withheld if an input is missing this many samples before it, or since."""
        return 0

    @property
    def limits(self) -> tuple[InputLimits, ...]:
        return self.input_limits or self.limits_of_format_1()

    def limits_of_format_1(self) -> tuple[InputLimits, ...]:
        rate = self.preprocessing.rate
        return limits_from_envelope(self.envelope, self.scaler, self.raw_rates, rate)

    def is_too_slow(self, rate: float, limits: InputLimits) -> bool:
        """Whether an input that is sampled at this rate would mislead the model."""
        return rate < SLOWEST_SHARE * min(limits.slowest, self.preprocessing.rate)

    def is_too_fast(self, rate: float, limits: InputLimits) -> bool:
        return False

    def grid(self, shot: Shot) -> Gridded:
        settings = self.preprocessing
        return to_grid(shot, self.signals.inputs, settings, settings.TRAILING_FILTERS)

    def outside_training(self, shot: Prepared) -> list[Flag]:
        """Where a shot's inputs lie outside what training saw."""
        return self.envelope.flags(shot.inputs, list(self.signals.inputs))

    def flags(self, shot: Prepared) -> list[Flag]:
        """Where a shot's inputs are faulty, or lie outside what training saw."""
        findings = shot.findings if isinstance(shot, Judged) else []
        return findings + sorted(self.outside_training(shot), key=lambda flag: flag.start)

    def cautions(self, shot: Prepared) -> list[Flag]:
        """Flags that every shot of a study may have, and that so count against none."""
        return []

    def prepare(self, name: str, grid: Gridded) -> Prepared:
        """Scale the inputs, and fill each gap with the sample before it."""
        inputs = self.scaler.scale(grid.values)
        missing = np.isnan(inputs)
        for column in np.flatnonzero(missing.any(0)):
            latest = np.maximum.accumulate(np.where(missing[:, column], -1, range(len(inputs))))
            inputs[:, column] = np.where(latest < 0, 0, inputs[latest, column])
        valid = has_inputs(missing, self.signals, self.preprocessing)
        return Prepared(name, grid.start, grid.rate, inputs, valid)
