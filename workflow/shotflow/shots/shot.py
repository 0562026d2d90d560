"""One shot in memory: signals on their own clocks, in seconds and in the study's units."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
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

    @property
    def step(self) -> float:
        """The usual time between samples. Its mean undoes the rounding of written times."""
        steps = np.diff(self.time[:1025])
        if not len(steps):
            return np.inf
        return float(steps[steps < 1.9 * np.median(steps)].mean())


@dataclass(frozen=True)
class Shot:
    name: str
    signals: dict[str, Trace]
    """A signal that the file lacks, and may lack, has no samples."""
    labels: Trace | None = None
    provenance: dict[str, Any] = field(default_factory=dict)


def runs(mask: Array) -> Array:
    """The start and the stop (one past the end) of each run of True, a row a run."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def nearest(time: Array, wanted: Array) -> Array:
    """The index of the sample that is nearest to each wanted time."""
    return np.searchsorted((time[1:] + time[:-1]) / 2, wanted)
