"""What the readers of array formats share: attributes, plain arrays and Arrow columns."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np

from shotflow.decoding import decode
from shotflow.shots.limits import check_shape
from shotflow.shots.reader import Raw, Reader, usual_clock
from shotflow.shots.shot import Array

DATA = ("data", "values", "value", "signal")
"""The names of the array in a group that stands for one signal."""


def text(value: Any) -> str:
    """The first item of an attribute or an array, as text."""
    while isinstance(value, list | tuple):  # which may be ragged
        value = value[0] if value else ""
    item = next(iter(np.asarray(value).flat), "")
    # h5py gives bytes that are not UTF-8 as surrogates.
    data = item if isinstance(item, bytes) else str(item).encode(errors="surrogateescape")
    return (data.decode() if data.isascii() else decode(data)).strip()


@lru_cache(maxsize=4096)
def squashed(name: object) -> str:
    """The same for `StartTime`, `start_time` and `Start time`."""
    return re.sub(r"[\W_]+", "", text(name).casefold())


def attribute(attrs: Mapping[str, Any], *names: str) -> Any:
    keys = {squashed(key): key for key in attrs}
    found = (name if name in attrs else keys.get(squashed(name)) for name in names)
    return next((attrs[key] for key in found if key is not None), None)


def unit_text(value: Any) -> str:
    """Channels with different units give a list, which converts to nothing."""
    units = value if isinstance(value, list | tuple) else np.ravel(value)
    return ", ".join(dict.fromkeys(map(text, units)))


def unit_of(attrs: Mapping[str, Any]) -> str | None:
    unit = attribute(attrs, "units", "unit")
    return None if unit is None else unit_text(unit)


def unit_paths(path: str) -> list[str]:
    """Where a file may keep an array's unit as text of its own."""
    group, _, leaf = path.rpartition("/")
    stems = [f"{path}_", f"{group}/"] if group and leaf in DATA else [f"{path}_"]
    return [stem + word for stem in stems for word in ("units", "unit")]


def from_arrow(column: Any) -> Array:
    """A column of float64, with NaN for null. Its own `to_numpy` would load pandas."""
    import pyarrow as pa

    batch = pa.RecordBatch.from_arrays([column.combine_chunks()], ["values"])
    return np.asarray(batch.to_tensor(null_to_nan=True))[:, 0]


class InMemory(Reader):
    """A format whose arrays have names and nothing else."""

    has_scalars = True
    arrays: Mapping[str, Any]

    def names(self) -> list[str]:
        return list(self.arrays)

    def _unit(self, name: str) -> str | None:
        for path in filter(self.arrays.__contains__, unit_paths(name)):
            with suppress(ValueError):  # a pickled object is never loaded
                if (unit := np.asarray(self.arrays[path])).dtype.kind in "US":
                    return unit_text(unit)
        return None

    def read(self, name: str) -> Raw:
        check_shape(name, self.arrays[name].shape)
        return Raw(np.array(self.arrays[name]), self._unit(name), usual_clock(name, self.arrays))
