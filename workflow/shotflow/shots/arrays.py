"""What the readers of array formats share: attributes, dimensions and Arrow columns."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from shotflow.shots.limits import check_shape
from shotflow.shots.names import CLOCKS, loose
from shotflow.shots.reader import Raw, Reader, usual_clock
from shotflow.shots.shot import Array
from shotflow.shots.table import TIME_UNIT


def text(value: Any) -> str:
    item = np.asarray(value).flat[0] if np.size(value) else ""
    return (item.decode(errors="replace") if isinstance(item, bytes) else str(item)).strip()


def attribute(attrs: Mapping[str, Any], *names: str) -> Any:
    keys = {loose(key): key for key in attrs}
    return next((attrs[keys[loose(name)]] for name in names if loose(name) in keys), None)


def unit_of(attrs: Mapping[str, Any]) -> str | None:
    unit = attribute(attrs, "units", "unit")
    return None if unit is None else text(unit)


def unpack(values: Any, attrs: Mapping[str, Any]) -> Array:
    """Apply the CF conventions' fill values, scale and offset."""
    values = np.asarray(values)
    if values.dtype.kind not in "fiu":
        return values
    for key in ("_FillValue", "missing_value"):
        if key in attrs and (missing := np.isin(values, attrs[key])).any():
            values = np.where(missing, np.nan, values)
    if "scale_factor" in attrs or "add_offset" in attrs:
        values = values * np.float64(attrs.get("scale_factor", 1)) + attrs.get("add_offset", 0)
    return values


def from_arrow(column: Any) -> Array:
    """A column of float64, with NaN for null. Arrow's own `to_numpy` would load pandas."""
    values, at = np.empty(len(column)), 0
    for chunk in column.chunks:
        part, cut = values[at : at + len(chunk)], slice(chunk.offset, chunk.offset + len(chunk))
        valid, data = chunk.buffers()
        if len(chunk):
            part[:] = np.frombuffer(data, np.float64, cut.stop)[cut]
        if chunk.null_count:
            bits = np.unpackbits(np.frombuffer(valid, np.uint8), bitorder="little")
            part[bits[cut] == 0] = np.nan
        at += len(chunk)
    return values


class InMemory(Reader):
    """A format whose arrays have names and nothing else."""

    arrays: Mapping[str, Any]

    def names(self) -> list[str]:
        return list(self.arrays)

    def read(self, name: str) -> Raw:
        check_shape(name, self.arrays[name].shape)
        return Raw(np.array(self.arrays[name]), clock=usual_clock(name, self.arrays))


def _is_time(name: str) -> bool:
    return loose(name).startswith("t_") or loose(name) in CLOCKS or "time" in loose(name)


class Variable(NamedTuple):
    array: Any
    dims: tuple[str, ...]
    attrs: Mapping[str, Any]


class Dimensioned(Reader):
    """A format with named dimensions, whose coordinates give clocks and channel names."""

    @abstractmethod
    def variable(self, name: str) -> Variable | None: ...

    def find(self, name: str) -> str | None:
        return name.strip("/") if self.variable(name.strip("/")) else super().find(name)

    def _near(self, name: str, leaf: str) -> str | None:
        """The path of `leaf` in the group of `name`, or in a group above."""
        folders = name.split("/")[:-1]
        paths = ("/".join([*folders[:depth], leaf]) for depth in range(len(folders), -1, -1))
        return next((path for path in paths if self.variable(path)), None)

    def _is_clock(self, path: str) -> bool:
        """A coordinate such as `idx` or `radius` is not."""
        variable = self.variable(path)
        unit = unit_of(variable.attrs) if variable else None
        return _is_time(path.rpartition("/")[2]) or bool(TIME_UNIT.fullmatch(unit or ""))

    def _values(self, name: str) -> tuple[Array, Variable]:
        variable = self.variable(name)
        assert variable
        check_shape(name, variable.array.shape)
        return unpack(variable.array[...], variable.attrs), variable

    def read(self, name: str) -> Raw:
        values, (_, dims, attrs) = self._values(name)
        sizes = dict(zip(dims, values.shape, strict=False))
        timely = list(filter(_is_time, dims))
        timely = timely or [dim for dim in dims if sizes[dim] > 1][-1:]
        listed = [leaf for leaf in str(attrs.get("coordinates", "")).split() if _is_time(leaf)]
        nearby = (self._near(name, leaf) for leaf in (*listed, *timely, *CLOCKS))
        clock = next((path for path in nearby if path and self._is_clock(path)), None)
        channels = None
        others = [dim for dim in dims if dim not in timely[:1]]
        others = [dim for dim in others if sizes[dim] > 1] or others[-1:]
        if timely and len(others) == 1 and (coordinate := self._near(name, others[0])):
            channels = [text(item) for item in self._values(coordinate)[0]]
            values = np.moveaxis(values, dims.index(timely[0]), -1).reshape(len(channels), -1)
        return Raw(values, unit_of(attrs), clock, channels, attrs)
