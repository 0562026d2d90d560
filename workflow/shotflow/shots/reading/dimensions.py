"""Formats with named dimensions, whose coordinates give clocks and channel names."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from shotflow.errors import BadShotError
from shotflow.shots.clocks.seconds import is_time_unit
from shotflow.shots.limits import check_shape
from shotflow.shots.names import CLOCKS, loose
from shotflow.shots.reader import Raw, Reader, usual_clock
from shotflow.shots.reading.arrays import text, unit_of
from shotflow.shots.reading.decode import unpack
from shotflow.shots.shot import Array


def _is_time(name: str) -> bool:
    return loose(name).startswith("t_") or loose(name) in CLOCKS or "time" in loose(name)


class Variable(NamedTuple):
    array: Any
    dims: tuple[str, ...]
    attrs: Mapping[str, Any]


class Dimensioned(Reader):
    has_scalars = True

    @abstractmethod
    def variable(self, name: str) -> Variable | None: ...

    @abstractmethod
    def group_attrs(self, group: str) -> Mapping[str, Any]:
        """The attributes of a group. The root's path is empty."""

    def unstored(self, name: str) -> Array | None:
        """The samples of a variable that its file does not hold, if there are any."""
        return None

    def find(self, name: str) -> str | None:
        return name.strip("/") if self.variable(name.strip("/")) else super().find(name)

    def _groups(self, name: str) -> list[str]:
        """The group of `name`, and those above it."""
        folders = name.split("/")[:-1]
        return ["/".join(folders[:depth]) for depth in range(len(folders), -1, -1)]

    def _near(self, name: str, leaf: str) -> str | None:
        paths = (f"{group}/{leaf}".lstrip("/") for group in self._groups(name))
        return next((path for path in paths if self.variable(path)), None)

    def _is_clock(self, path: str | None) -> bool:
        """A coordinate such as `idx` or `radius` is not."""
        if not path or not (variable := self.variable(path)):
            return False
        dated = getattr(variable.array.dtype, "kind", "") in ("m", "M")
        return dated or _is_time(path.rpartition("/")[2]) or is_time_unit(unit_of(variable.attrs))

    def _candidates(self, name: str, own: Variable, time_dims: list[str]) -> Iterator[str | None]:
        """The paths that may be a variable's clock, from the most likely on."""
        listed = filter(_is_time, str(own.attrs.get("coordinates", "")).split())
        leaf = name.rpartition("/")[2]
        for one in (*listed, *time_dims, f"{leaf}_time", f"time_{leaf}", *CLOCKS):
            yield self._near(name, one)
        yield usual_clock(name, self.names())
        timed = [path for path in self.names() if "time" in loose(path.rpartition("/")[2])]
        along = [path for path in timed if self._is_along(path, own)]
        if len(along) == 1:
            yield along[0]

    def _is_along(self, path: str, own: Variable) -> bool:
        with suppress(BadShotError):
            other = self.variable(path)
            return bool(other and other.dims and set(other.dims) <= set(own.dims))
        return False

    def _clock(self, name: str, own: Variable, time_dims: list[str]) -> tuple[str | None, bool]:
        """A clock along the variable's own dimension, or else one that only lies nearby."""
        nearby = None
        for path in self._candidates(name, own, time_dims):
            if path and self._is_clock(path):
                if self._is_along(path, own):
                    return path, False
                nearby = nearby or path
        return nearby, True

    def _values(self, name: str) -> tuple[Array, Variable]:
        variable = self.variable(name)
        assert variable
        check_shape(name, variable.array.shape)
        return unpack(variable.array[...], variable.attrs), variable

    def _channel_names(self, coordinate: str) -> list[str]:
        names, _ = self._values(coordinate)
        # netCDF 3 holds text as a row of single characters.
        return [
            text(b"".join(name) if names.dtype == "S1" and names.ndim == 2 else name)
            for name in names
        ]

    def read(self, name: str) -> Raw:
        values, own = self._values(name)
        dims, unstored = own.dims, self.unstored(name)
        long = [dim for dim, size in zip(dims, values.shape, strict=False) if size > 1]
        time_dims = list(filter(_is_time, dims))
        if not time_dims:
            time_dims = [dim for dim in long if self._is_clock(self._near(name, dim))] or long[-1:]
        clock, nearby = self._clock(name, own, time_dims)
        channels = None
        others = [dim for dim in dims if dim not in time_dims[:1]]
        others = [dim for dim in others if dim in long] or others[-1:]
        if time_dims and len(others) == 1 and (coordinate := self._near(name, others[0])):
            channels = self._channel_names(coordinate)
            axis, shape = dims.index(time_dims[0]), (len(channels), -1)
            values = np.moveaxis(values, axis, -1).reshape(shape)
            if unstored is not None:
                unstored = np.moveaxis(unstored, axis, -1).reshape(shape)
        return Raw(
            values,
            unit_of(own.attrs),
            clock,
            channels,
            own.attrs,
            outer=[self.group_attrs(group) for group in self._groups(name)],
            clock_is_nearby=nearby,
            counts=getattr(own.array.dtype, "kind", "") in ("i", "u"),
            unstored=unstored,
        )
