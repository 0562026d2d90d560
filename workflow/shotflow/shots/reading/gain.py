"""A signal's gain and offset, from the config or from its file's own attributes."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from shotflow.config.signals import Signal
from shotflow.errors import BadShotError
from shotflow.shots.reader import Raw
from shotflow.shots.reading.arrays import squashed
from shotflow.shots.reading.decode import packing

# These say that they multiply. A `gain` may instead be an amplifier's, to be divided out.
SCALES = (
    *("scale", "scaling", "slope", "lsb", "conversion", "conversionfactor", "calibrationfactor"),
    *("voltspercount", "voltsperbit", "ymult", "yinc", "yincrement", "yscale", "verticalgain"),
)
# Instruments subtract these, or give them in counts.
UNSURE_OFFSETS = ("verticaloffset", "yoff", "yoffset", "adcoffset", "zerooffset")
NAMES = {
    "gain": ("gain", "adcgain", *SCALES),
    "offset": ("offset", "intercept", "yzero", "yorg", "yorigin", *UNSURE_OFFSETS),
}
# On an array of counts these bear on its values too, but do not say how.
VAGUE_NAMES = {
    "gain": re.compile(".*gain.*|cal|calib(ration)?(co.+)?|factor|multiplier|.+per(count|bit)"),
    "offset": re.compile("(scale|volt|voltage|dc)offset|offset(m?v|volts?|counts?)|zero|baseline"),
}
NEUTRAL = {"gain": 1.0, "offset": 0.0}


def _is_among(value: float, others: tuple[float, ...]) -> bool:
    return any(math.isclose(value, other, rel_tol=1e-6) for other in others)


def _stated(attrs: Mapping[str, Any], setting: str, counts: bool = False) -> dict[str, float]:
    """The attributes that stand for a setting. One that has several numbers gives NaN."""
    found = {}
    for key, value in attrs.items():
        if squashed(key) in NAMES[setting] or (
            counts and VAGUE_NAMES[setting].fullmatch(squashed(key))
        ):
            try:
                numbers = {float(str(one)) for one in np.ravel(value).astype(str)}
            except ValueError:  # such as `scale: linear`
                continue
            found[key] = numbers.pop() if len(numbers) == 1 else math.nan
    return found


def _is_sure(raw: Raw, gains: dict[str, float], offsets: dict[str, float]) -> bool:
    """Whether the attributes can only mean counts * gain + offset."""
    if not raw.holds_counts or packing(raw.attrs) != (1, 0):
        return False
    if len(gains) != 1 or len(offsets) > 1:
        return False
    if not set(map(squashed, gains | offsets)) <= {*NAMES["gain"], *NAMES["offset"]}:
        return False
    ((name, gain),) = gains.items()
    offset = sum(offsets.values())
    if not gain or math.isnan(gain + offset) or set(map(squashed, offsets)) & set(UNSURE_OFFSETS):
        return False
    in_counts = abs(offset) > abs(gain) * 2**16 and offset % 1 == 0 and abs(offset) >= 100
    return not in_counts and (abs(gain) < 1 or bool(offsets) or squashed(name) in SCALES)


def gain_and_offset(
    raw: Raw, signal: Signal, around: Sequence[Mapping[str, Any]]
) -> tuple[float, float]:
    """A setting that the config gives takes the place of the file's.

    `around` holds the attributes of the array's surroundings, which may or may not be its own.
    """
    counts = raw.holds_counts and packing(raw.attrs) == (1, 0)
    own = {setting: _stated(raw.attrs, setting, counts) for setting in NAMES}
    sure = _is_sure(raw, own["gain"], own["offset"])
    unpacked = dict(zip(NAMES, packing(raw.attrs), strict=True))
    result = {}
    unsure: dict[str, float] = {}
    for setting, neutral in NEUTRAL.items():
        stated = own[setting]
        if not sure:
            for attrs in around:
                stated = stated or _stated(attrs, setting)
        # What only repeats scale_factor or add_offset has been applied already.
        done = (neutral, unpacked[setting])
        if setting in signal.model_fields_set:
            value = getattr(signal, setting)
            result[setting] = neutral if _is_among(value, done) else value
            continue
        stated = {key: one for key, one in stated.items() if not _is_among(one, done)}
        result[setting] = next(iter(stated.values()), neutral)
        if not sure:
            unsure |= stated
    if unsure:
        listed = ", ".join(f"{key} = {value:g}" for key, value in unsure.items())
        raise BadShotError(
            f"the file has {listed}, and how that applies is not sure: set the signal's gain "
            "and offset for raw * gain + offset, or to 1 and 0 if the values are final"
        )
    return result["gain"], result["offset"]
