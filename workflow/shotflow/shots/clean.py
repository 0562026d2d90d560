"""From a raw array to a signal: unit, sign, fill values and valid range."""

import numpy as np

from shotflow.config.signals import Signal
from shotflow.shots.shot import Array


def clean_values(raw: Array, signal: Signal, gain: float) -> Array:
    """Convert to float32 in the signal's unit, with NaN for all that is not a measurement."""
    values = np.asarray(raw, np.float32) * np.float32(gain * (-1 if signal.sign == -1 else 1))
    if signal.sign == "abs":
        np.abs(values, out=values)
    bad = np.isinf(values)
    for fill in signal.fill:
        bad |= raw == fill
    low, high = signal.range
    if low is not None:
        bad |= values < low
    if high is not None:
        bad |= values > high
    values[bad] = np.nan
    if signal.absent == "idle":
        values[np.isnan(raw)] = 0
    return values
