"""From a raw array to a signal: unit, sign, fill values, valid range and saturation."""

import numpy as np

from shotflow.config.signals import Signal
from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.shot import Array
from shotflow.units import factor, is_unscaled, stated

COUNTS = ("count", "counts", "bits", "adc", "adu", "lsb")


def unit_factor(file_unit: str | None, signal: Signal, scaled: bool = False) -> float:
    """What turns a file's values, once `scaled` by any gain, into the signal's unit."""
    if scaled and (file_unit or "").lower() in COUNTS:
        file_unit = None
    unit = stated(file_unit) if signal.file_unit is None else signal.file_unit
    # With no unit asked for, volts can stay volts. Kilovolts could hide a mix of files.
    if unit is None or (not signal.unit and is_unscaled(unit)):
        return 1.0
    try:
        return factor(unit, signal.unit)
    except ShotflowError:
        # Brackets that the path spells out, as in `Da (divertor)`, are the same in every file.
        path = signal.path or ""
        if not signal.unit and (f"({unit})" in path or f"[{unit}]" in path):
            return 1.0
        raise BadShotError(
            f"its unit in the file, {unit!r}, does not convert to {signal.unit!r}: "
            "correct its unit, or set its file_unit if the file is wrong"
        ) from None


def clean_values(raw: Array, signal: Signal, gain: float, offset: float = 0) -> Array:
    """Convert to float32 in the signal's unit, with NaN for all that is not a measurement."""
    with np.errstate(over="ignore"):
        if offset:  # in float64, since the offset may cancel most of a value's digits
            values = (np.asarray(raw, np.float64) * gain + offset).astype(np.float32)
        else:
            values = np.asarray(raw, np.float32) * np.float32(gain)
    if signal.sign == -1:
        np.negative(values, out=values)
    elif signal.sign == "abs":
        np.abs(values, out=values)
    bad = np.isinf(values)
    for fill in signal.fill:
        with np.errstate(over="ignore"):  # the file may have held it as a float32 once
            bad |= (raw == fill) | (raw == np.float32(fill))
    low, high = signal.range
    if low is not None:
        bad |= values < low
    if high is not None:
        bad |= values > high
    values[bad] = np.nan
    if signal.saturation is not None:
        np.clip(values, -signal.saturation, signal.saturation, out=values)
    if signal.absent == "idle":
        values[np.isnan(raw)] = 0
    return values


def saturated_share(values: Array, saturation: float) -> float:
    """The share of the measured samples that are at the limit."""
    return float((np.abs(values) >= saturation).sum() / max(np.isfinite(values).sum(), 1))
