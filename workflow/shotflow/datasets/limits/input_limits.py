"""What a working input looks like, as the training shots show it.

Values are in the input's own unit, and times in seconds. `fit` learns these, `faults`
applies them to a whole shot, and the stream and the exports repeat that as samples come.
"""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np

from shotflow.config.base import Frozen
from shotflow.datasets.limits.envelope import Envelope
from shotflow.datasets.limits.texture import Texture
from shotflow.datasets.scaler import Scaler

FLOOR_SAMPLES = 8  # the fewest that are averaged to tell a dead input from a dip
# An envelope knows only the filtered extremes of most shots, so its margins are wide.
ENVELOPE_WILD_MARGIN = 10  # of the range
ENVELOPE_FLOOR_SHARE = 0.25  # of the least value
ENVELOPE_FAINTEST_SHARE = 0.1  # of the greatest magnitude


class InputLimits(Frozen):
    """The tests of one input. A task fits those that suit its inputs, and the rest are off."""

    low: float
    high: float
    """A raw sample beyond these is wild."""
    tremor: float = 0
    """A change from one sample to the next that is no greater than this is no change."""
    tremor_share: float = 0
    """Nor is one within this share of the level, since a plasma's fluctuations grow with it."""
    stuck_after: float | None = None
    """An input that does not change for this long is stuck. A reference has no such limit."""
    leap: float | None = None
    """An input whose magnitude rises by more than this in one sample is stuck until it moves."""
    rests_at_zero: bool = False
    """It is an actuator, which may be off for any time."""
    bend: float | None = None
    """A change of slope that its noise passes at sample after sample, unlike a drawn waveform."""
    rail: float | None = None
    """The greatest magnitude in training. An input that is stuck there is called railed."""
    floor: float = 0
    """An input whose mean over `floor_window` is under this is dead. Zero sets no floor."""
    floor_window: float = 0
    instant_floor: float = 0
    """One sample under this is dead already, so that a causal model never takes it in."""
    polarity: Literal[-1, 0, 1] = 0
    """The input's sign, which that mean is taken with. Zero takes the mean of its magnitude."""
    witness: int | None = None
    """Another input, such as the current, that must be on for the floor to hold."""
    witness_above: float = 0
    faintest: float = 0
    """The least peak magnitude of a training shot in which the input was on."""
    least_peak: float = 0
    """The same in any training shot, unless the input may be off."""
    slowest: float = 0
    fastest: float = 0
    """The training files' sample rates, or 0 if none had the input."""
    always_there: bool | None = None
    """Whether every training file had it, if that is known."""
    texture: Texture | None = None

    def changed(self, **limits: Any) -> Self:
        return type(self)(**(dict(self) | limits))


@dataclass(frozen=True)
class SeenRange:
    """The least and the greatest value of an input in training, in its own unit."""

    low: float
    high: float

    @property
    def peak(self) -> float:
        return max(abs(self.low), abs(self.high))

    @property
    def least(self) -> float:
        return min(abs(self.low), abs(self.high))

    @property
    def reaches_zero(self) -> bool:
        """An actuator's zero comes back from the scaler as a rounding error of either sign."""
        return self.least <= 1e-4 * self.peak


def seen_ranges(envelope: Envelope, scaler: Scaler) -> list[SeenRange]:
    return [SeenRange(low, high) for low, high in scaler.unscale(np.array(envelope.seen)).T]


def limits_from_envelope(
    envelope: Envelope, scaler: Scaler, raw_rates: tuple[float, ...], rate: float
) -> tuple[InputLimits, ...]:
    """The limits of a model that was saved without any."""
    usual_sizes = np.abs(scaler.unscale(np.zeros(len(raw_rates))))
    limits = []
    for column, seen in enumerate(seen_ranges(envelope, scaler)):
        margin = ENVELOPE_WILD_MARGIN * max(seen.high - seen.low, seen.peak) + 1e-3
        keeps_from_zero = seen.low * seen.high > 0 and not seen.reaches_zero
        limits.append(
            InputLimits(
                low=seen.low - margin,
                high=seen.high + margin,
                tremor=1e-6 * seen.peak,
                floor=ENVELOPE_FLOOR_SHARE * seen.least if keeps_from_zero else 0,
                floor_window=FLOOR_SAMPLES / rate,
                faintest=min(usual_sizes[column] or np.inf, ENVELOPE_FAINTEST_SHARE * seen.peak),
                slowest=raw_rates[column],
                fastest=raw_rates[column],
            )
        )
    return tuple(limits)
