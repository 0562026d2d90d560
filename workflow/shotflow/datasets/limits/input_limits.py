"""What a working input looks like, as the training shots show it.

Values are in the input's own unit, and times in seconds. `fit_limits` learns these, `faults`
applies them to a whole shot, and the stream and the exports repeat that as samples come.
"""

from typing import Literal

import numpy as np

from shotflow.config.base import Frozen, Task
from shotflow.datasets.limits.envelope import Envelope
from shotflow.datasets.limits.texture import Texture
from shotflow.datasets.scaler import Scaler

FLOOR_SAMPLES = 8  # the fewest that are averaged to tell a dead input from a dip
# An envelope knows only the filtered extremes of most shots, so its margins are wide.
ENVELOPE_WILD_MARGIN = 10  # of the range
ENVELOPE_FLOOR_SHARE = 0.25  # of the least value
ENVELOPE_JUMP = 0.5  # of the range
ENVELOPE_STUCK_SAMPLES = 64
ENVELOPE_FAINTEST_SHARE = 0.1  # of the greatest magnitude


class InputLimits(Frozen):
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
    """response: the same in any training shot, unless the input may be off."""
    slowest: float = 0
    fastest: float = 0
    """The training files' sample rates, or 0 if none had the input."""
    always_there: bool | None = None
    """Whether every training file had it, if that is known."""
    texture: Texture | None = None


class Measured(Frozen):
    """When the training shots' targets were measured, in seconds from each shot's start."""

    first: float
    last: float
    first_on_clock: float | None = None
    """The first as the files' clocks give it, if those agree on when a shot starts."""


def limits_from_envelope(
    envelope: Envelope, scaler: Scaler, raw_rates: tuple[float, ...], rate: float, task: Task
) -> tuple[InputLimits, ...]:
    """The limits of a model that was saved without any."""
    usual_sizes = np.abs(scaler.unscale(np.zeros(len(raw_rates))))
    lows, highs = envelope.seen
    jumps = np.array(envelope.change) > ENVELOPE_JUMP * (highs - lows)
    limits = []
    for column, (low, high) in enumerate(scaler.unscale(np.array([lows, highs])).T):
        peak, least = max(abs(low), abs(high)), min(abs(low), abs(high))
        margin = ENVELOPE_WILD_MARGIN * max(high - low, peak) + 1e-3
        # An actuator's zero comes back from the scaler as a rounding error of either sign.
        is_actuator = least <= 1e-4 * peak
        # What jumps, and is no actuator, is a fast diagnostic. That never stays still for long.
        is_fast = task == "state" and jumps[column] and high > low and not is_actuator
        floor = ENVELOPE_FLOOR_SHARE * least if low * high > 0 and not is_actuator else 0
        limits.append(
            InputLimits(
                low=low - margin,
                high=high + margin,
                stuck_after=ENVELOPE_STUCK_SAMPLES / rate if is_fast else None,
                tremor=1e-6 * peak,
                floor=floor,
                polarity=(1 if high > 0 else -1) if floor and task == "state" else 0,
                floor_window=FLOOR_SAMPLES / rate,
                faintest=min(usual_sizes[column] or np.inf, ENVELOPE_FAINTEST_SHARE * peak),
                slowest=raw_rates[column],
                fastest=raw_rates[column],
            )
        )
    return tuple(limits)
