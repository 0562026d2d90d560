"""A state model's recipe: decisions a stride apart, each with a delay, on labelled shots."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from shotflow.datasets.limits.input_limits import InputLimits, seen_ranges
from shotflow.datasets.prepare import Prepared
from shotflow.datasets.recipe import Recipe
from shotflow.shots.resample import oversampling
from shotflow.shots.shot import Array
from shotflow.state.config import StatePreprocessing

DEFAULT_WINDOW = 16  # samples
LONG_GAP = 64  # strides; after so many are skipped, a network's memory is out of date
SETTLING = 32  # strides in which it then catches up
# A model of format 1 knows only the range of each input, and its greatest change.
JUMP_SHARE = 0.5  # of the range; an input that changes by more is a fast diagnostic
STUCK_SAMPLES = 64  # for which such an input never stays still


@dataclass(frozen=True)
class LabelledShot(Prepared):
    ARRAYS = Prepared.ARRAYS | {"labels": "i1"}

    labels: Array = field(default_factory=lambda: np.empty(0, np.int8))
    """int8 (time), with UNLABELLED where there is no label or an input is missing."""


class StateRecipe(Recipe):
    SHOT = LabelledShot

    task: Literal["state"] = "state"
    preprocessing: StatePreprocessing

    @property
    def outputs(self) -> tuple[str, ...]:
        """The classes."""
        assert self.signals.labels
        return self.signals.labels.classes

    @property
    def window(self) -> int:
        """The samples that a window model sees at once."""
        return self.preprocessing.samples(self.preprocessing.window or 0) or DEFAULT_WINDOW

    @property
    def stride(self) -> int:
        """The samples from one decision to the next."""
        return self.preprocessing.samples(self.preprocessing.stride or 0) or 1

    @property
    def offline(self) -> bool:
        return self.preprocessing.delay == "offline"

    @property
    def delay(self) -> int:
        """The label delay in samples. An offline model has none."""
        delay = self.preprocessing.delay
        return 0 if isinstance(delay, str) else self.preprocessing.samples(delay)

    @property
    def causal(self) -> bool:
        """Whether an answer may depend on nothing later than its label delay."""
        return not self.offline

    @property
    def blind_span(self) -> int:
        """A decision is withheld if an input is missing this many samples before it, or since."""
        return max(self.delay, self.stride - 1)

    @property
    def settling(self) -> int:
        """The decisions that are withheld after a long gap, in which the state may have changed."""
        return SETTLING + self.delay // self.stride

    def limits_of_format_1(self) -> tuple[InputLimits, ...]:
        low, high = self.envelope.seen
        jumps = np.array(self.envelope.change) > JUMP_SHARE * (high - low)
        ranges, updated = seen_ranges(self.envelope, self.scaler), []
        for column, limits in enumerate(super().limits_of_format_1()):
            seen = ranges[column]
            if jumps[column] and seen.high > seen.low and not seen.reaches_zero:
                limits = limits.changed(stuck_after=STUCK_SAMPLES / self.preprocessing.rate)
            if limits.floor:
                limits = limits.changed(polarity=1 if seen.high > 0 else -1)
            updated.append(limits)
        return tuple(updated)

    def is_too_slow(self, rate: float, limits: InputLimits) -> bool:
        """Fluctuations tell the states apart. Slower samples lose them, or alias more noise in."""
        grid = self.preprocessing.rate
        return rate < max(0.49 * limits.slowest, 0.75 * min(limits.slowest, grid))

    def is_too_fast(self, rate: float, limits: InputLimits) -> bool:
        """Faster samples bring in a filter, with its lag, that training did without."""
        grid = self.preprocessing.rate
        unfiltered = limits.fastest > grid / 2 and oversampling(1 / limits.fastest, grid) == 1
        return unfiltered and oversampling(1 / rate, grid) > 1
