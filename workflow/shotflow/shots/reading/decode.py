"""From stored numbers to measurements, by the attributes of the netCDF and CF conventions.

h5py and Zarr decode nothing, xarray ignores valid ranges, and netCDF4 ignores an attribute whose
type is not the array's. So all the formats go through this one decoder.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from shotflow.errors import BadShotError
from shotflow.shots.reader import INVALID
from shotflow.shots.reading.arrays import attribute, text
from shotflow.shots.shot import Array

STORAGE_FILL = "storage_fill"
"""Under this name a reader passes on the value that stands where nothing was written."""
FILLS = (
    "_FillValue",
    "missing_value",
    "fillval",
    "nodata",
    "nodata_value",
    "bad_value",
    STORAGE_FILL,
)
LIMITS = ("valid_range", "valid_min", "valid_max")


def _numbers(value: Any) -> Array:
    """An attribute's numbers, of which there are none if it is other text."""
    found = np.ravel(value)
    if found.dtype.kind in "fiu":
        return found
    with suppress(ValueError):
        return np.array([float(text(item)) for item in found])
    return np.empty(0)


def is_sentinel(fill: Any) -> bool:
    """HDF5 and Zarr give every array a fill value. One such as 0 or 1 does not mean missing."""
    return np.asarray(fill).dtype.kind in "fiu" and abs(float(fill)) >= 99


def packing(attrs: Mapping[str, Any]) -> tuple[float, float]:
    """The scale and the offset that unpack an array."""
    found = {"scale_factor": 1.0, "add_offset": 0.0}
    for name in found:
        if (value := attribute(attrs, name)) is not None:
            number = _numbers(value)
            if len(number) != 1 or not np.isfinite(number[0]):
                raise BadShotError(f"its {name} is not one number: correct the file")
            found[name] = float(number[0])
    return found["scale_factor"], found["add_offset"]


def _is_unsigned(attrs: Mapping[str, Any], stored: np.dtype[Any]) -> bool:
    """netCDF 3 has no unsigned types, and marks the signed ones that stand in for them."""
    return stored.kind == "i" and text(attribute(attrs, "_Unsigned")).lower() == "true"


def _as_stored(numbers: Array, attrs: Mapping[str, Any], stored: np.dtype[Any]) -> Array:
    """An attribute's numbers as they would be read from the array itself."""
    if stored.kind == "f":
        with np.errstate(over="ignore"):
            return numbers.astype(stored)
    if _is_unsigned(attrs, stored) and numbers.dtype.kind == "i":
        return np.where(numbers < 0, numbers + 2.0 ** (8 * stored.itemsize), numbers)
    return numbers


def _are_unpacked(limits: list[Array], attrs: Mapping[str, Any], stored: np.dtype[Any]) -> bool:
    """Limits should be in packed units, but some writers give packed integers unpacked floats."""
    floats = [end[0] for end in limits if len(end) and end.dtype.kind == "f"]
    scale, offset = packing(attrs)
    levels = 256.0**stored.itemsize
    could_be_packed = all(end.is_integer() and abs(end) < levels for end in floats)
    near_the_values = all(abs(end - offset) <= abs(scale) * levels for end in floats)
    return bool(floats) and (near_the_values or not could_be_packed)


def valid_limits(attrs: Mapping[str, Any], stored: np.dtype[Any]) -> tuple[float, float]:
    """The least and the greatest valid value, once the array is unpacked."""
    both, low, high = (_numbers(attribute(attrs, name)) for name in LIMITS)
    if len(both) == 2:
        low, high = both[:1], both[1:]
    scale, offset = packing(attrs)
    ends = [
        float(_as_stored(end, attrs, stored)[0]) if len(end) else default
        for end, default in ((low, -np.inf), (high, np.inf))
    ]
    is_packed = stored.kind != "f" and (scale, offset) != (1, 0)
    if not (is_packed and _are_unpacked([low, high], attrs, stored)):
        ends = sorted(end * scale + offset for end in ends)
    margin = abs(scale) / 2 if is_packed else 0  # unpacking rounds
    return ends[0] - margin, ends[1] + margin


def unpack(values: Any, attrs: Mapping[str, Any]) -> Array:
    """Fill values become NaN, and values outside the valid range INVALID."""
    values = np.asarray(values)
    stored = values.dtype
    if stored.kind not in "fiu" or not attrs:
        return values
    if _is_unsigned(attrs, stored):
        values = values.view(stored.str.replace("i", "u"))
    missing = np.zeros(values.shape, bool)
    for name in FILLS:
        for fill in _numbers(attribute(attrs, name)):
            if stored.kind == "f" and fill.dtype.kind == "f" and fill.itemsize < stored.itemsize:
                missing |= values == float(str(fill))  # the number before it was rounded
            missing |= values == _as_stored(np.array([fill]), attrs, stored)[0]
    scale, offset = packing(attrs)
    if (scale, offset) != (1, 0):
        values = values * np.float64(scale) + offset
    low, high = valid_limits(attrs, stored)
    if np.isfinite([low, high]).any() and (outside := (values < low) | (values > high)).any():
        values = np.where(outside, INVALID, values)
    return np.where(missing, np.nan, values) if missing.any() else values
