"""What the readers of array formats share: attributes, plain arrays and Arrow columns."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from shotflow.shots.limits import check_shape
from shotflow.shots.reader import Raw, Reader, usual_clock
from shotflow.shots.shot import Array


def text(value: Any) -> str:
    """The first item of an attribute or an array, as text."""
    while isinstance(value, list | tuple):  # which may be ragged
        value = value[0] if value else ""
    item = next(iter(np.asarray(value).flat), "")
    return (item.decode(errors="replace") if isinstance(item, bytes) else str(item)).strip()


@lru_cache(maxsize=4096)
def squashed(name: object) -> str:
    """The same for `StartTime`, `start_time` and `Start time`."""
    return re.sub(r"[\W_]+", "", text(name).casefold())


def attribute(attrs: Mapping[str, Any], *names: str) -> Any:
    keys = {squashed(key): key for key in attrs}
    found = (name if name in attrs else keys.get(squashed(name)) for name in names)
    return next((attrs[key] for key in found if key is not None), None)


def unit_of(attrs: Mapping[str, Any]) -> str | None:
    unit = attribute(attrs, "units", "unit")
    return None if unit is None else text(unit)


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

    has_scalars = True
    arrays: Mapping[str, Any]

    def names(self) -> list[str]:
        return list(self.arrays)

    def read(self, name: str) -> Raw:
        check_shape(name, self.arrays[name].shape)
        return Raw(np.array(self.arrays[name]), clock=usual_clock(name, self.arrays))
