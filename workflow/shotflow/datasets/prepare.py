"""One shot as a network takes it."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from shotflow.config.datasets import Preprocessing
from shotflow.config.signals import Layout
from shotflow.datasets.limits.envelope import Flag
from shotflow.shots.shot import Array


@dataclass(frozen=True)
class Prepared:
    """A shot's inputs. A task's subclass adds what is to be predicted, with empty defaults."""

    ARRAYS: ClassVar[dict[str, str]] = {"inputs": "f4", "valid": "?"}
    """The fields that a dataset stores, with their types."""

    name: str
    start: float
    rate: float
    inputs: Array
    """float32 (time, input), scaled. A missing sample holds the one before, or else zero."""
    valid: Array
    """bool (time): whether the inputs are all there."""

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


def has_inputs(missing: Array, layout: Layout, settings: Preprocessing) -> Array:
    """Which rows can be used. An expendable input counts as missing only once it has begun."""
    if not missing.any():
        return np.ones(len(missing), bool)
    expendable = np.array([name in settings.expendable for name in layout.inputs])
    excused = np.logical_and.accumulate(missing) & expendable
    return np.asarray(~(missing & ~excused).any(1) & ~missing.all(1))
