"""A response model's recipe: actuators in, and targets that are measured at their own times."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from shotflow.config.base import Frozen
from shotflow.datasets.limits.envelope import Flag
from shotflow.datasets.limits.input_limits import InputLimits
from shotflow.datasets.prepare import Prepared
from shotflow.datasets.recipe import Recipe
from shotflow.datasets.scaler import Scaler
from shotflow.shots.shot import Array

FAINT_SHARE = 0.4  # of the least peak of a training shot
LATE_MARGIN = 1.1  # on the last time at which training measured a target
UNRECORDED_LATE_MARGIN = 3  # on the typical length, for a model that was saved without that time


@dataclass(frozen=True)
class MeasuredShot(Prepared):
    ARRAYS = Prepared.ARRAYS | {"target_time": "f8", "targets": "f4"}

    target_time: Array = field(default_factory=lambda: np.empty(0))
    """The times at which any target was measured."""
    targets: Array = field(default_factory=lambda: np.empty((0, 0), np.float32))
    """float32 (measurement, target), scaled, with NaN where not measured."""


class Measured(Frozen):
    """When the training shots' targets were measured, in seconds from each shot's start."""

    first: float
    last: float
    first_on_clock: float | None = None
    """The first as the files' clocks give it, if those agree on when a shot starts."""


class ResponseRecipe(Recipe):
    SHOT = MeasuredShot
    TAKES_BREAKPOINTS = True

    task: Literal["response"] = "response"
    target_scaler: Scaler
    log_targets: tuple[tuple[float, float] | None, ...] = ()
    """The mean and spread of the logarithm of each target that was always positive."""
    measured: Measured | None = None
    """A model of format 1 does not know."""

    @property
    def outputs(self) -> tuple[str, ...]:
        """The targets."""
        return tuple(self.signals.targets)

    def is_too_slow(self, rate: float, limits: InputLimits) -> bool:
        is_reference = limits.stuck_after is None and limits.always_there is not None
        return not is_reference and super().is_too_slow(rate, limits)

    def outside_training(self, shot: Prepared) -> list[Flag]:
        outside = self.envelope.flags(shot.inputs, list(self.signals.inputs), signs=True)
        return outside + self.too_faint(shot) + self.too_late(shot)

    def cautions(self, shot: Prepared) -> list[Flag]:
        return self.too_early(shot)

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
        if self.measured:
            start = int(LATE_MARGIN * self.measured.last * shot.rate) + 2
        else:
            start = UNRECORDED_LATE_MARGIN * self.typical_length
        late = Flag("time", "later than training shots lasted", start, len(shot.inputs))
        return [late] if late.start < late.end else []

    def too_early(self, shot: Prepared) -> list[Flag]:
        """The part of a discharge before any training shot's first measurement of a target."""
        if not self.measured:
            return []
        lead, on_clock = self.measured.first, self.measured.first_on_clock
        # A shot that ends before that time has a clock with another origin.
        if on_clock is not None and on_clock < shot.start + len(shot.inputs) / shot.rate:
            lead = max(lead, on_clock - shot.start)
        end = min(round(lead * shot.rate), len(shot.inputs))
        return [Flag("time", "before any target was measured in training", 0, end)] if end else []
