"""One shot in memory: signals on their own clocks, in seconds and in the study's units."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from shotflow.shots.clocks.pace import Array, Pace, runs

__all__ = ["UNLABELLED", "Array", "Shot", "Trace", "nearest", "runs"]

UNLABELLED = -1


@dataclass(frozen=True)
class Trace:
    time: Array
    """float64 seconds, strictly rising."""
    values: Array
    """float32 with NaN where missing; for labels, int8 class numbers with UNLABELLED."""
    gain: float = 1.0
    offset: float = 0.0
    """Before the sign rule, a value is `raw * gain + offset`. Both include the change of unit."""

    @cached_property
    def pace(self) -> Pace:
        return Pace.of(self.time)

    @property
    def step(self) -> float:
        """The usual time between samples. Where the rate changes, the one that lasts longest."""
        return self.pace.step


@dataclass(frozen=True)
class Shot:
    name: str
    signals: dict[str, Trace]
    """A signal that the file lacks, and may lack, has no samples."""
    labels: Trace | None = None
    provenance: dict[str, Any] = field(default_factory=dict)


def nearest(time: Array, wanted: Array) -> Array:
    """The index of the sample that is nearest to each wanted time."""
    return np.searchsorted((time[1:] + time[:-1]) / 2, wanted)
