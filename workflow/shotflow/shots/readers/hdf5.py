"""HDF5: a dataset a signal, a group a signal with its `data` and `time`, or a compound table."""

from collections import ChainMap
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import h5py

from shotflow.shots.arrays import attribute, text, unit_of, unpack
from shotflow.shots.clocks import RATES, STARTS, STEPS
from shotflow.shots.limits import check_shape
from shotflow.shots.names import match
from shotflow.shots.reader import Raw, Reader, usual_clock

DATA = ("data", "values", "value", "signal")


class Hdf5Reader(Reader):
    def open(self) -> None:
        self.file = h5py.File(self.path, "r", locking=False)

    def _walk(self, group: h5py.Group, above: tuple[Any, ...] = ()) -> Iterator[str]:
        # `visit` would give only one name of a clock that several groups link to.
        for leaf in group:
            node, name = group.get(leaf), f"{group.name}/{leaf}".lstrip("/")
            if isinstance(node, h5py.Dataset):
                yield from [f"{name}/{field}" for field in node.dtype.names or ()] or [name]
            elif isinstance(node, h5py.Group) and node not in above and leaf != "#refs#":
                yield from self._walk(node, (*above, group))

    @cached_property
    def paths(self) -> list[str]:
        return list(self._walk(self.file))

    def names(self) -> list[str]:
        split = (path.rpartition("/") for path in self.paths)
        return [
            group if group and leaf == DATA[0] else group + bar + leaf for group, bar, leaf in split
        ]

    def _dataset(self, name: str) -> tuple[h5py.Dataset, str] | None:
        """The dataset that a path stands for, with its own path."""
        node = self.file.get(name)
        if isinstance(node, h5py.Group) and (leaf := next((at for at in DATA if at in node), None)):
            node, name = node.get(leaf), f"{name}/{leaf}"
        return (node, name) if isinstance(node, h5py.Dataset) else None

    def find(self, name: str) -> str | None:
        name = name.strip("/")
        if name and self._dataset(name):
            return name
        # Most files lack most aliases, and walking a large file is slow.
        if not match(name.partition("/")[0], self.file):
            return None
        return match(name, {*self.names(), *self.paths})

    def _clock(self, dataset: h5py.Dataset, path: str, attrs: dict[str, Any]) -> str | None:
        if "DIMENSION_LIST" in dataset.attrs:
            scales = [axis[0] for axis in dataset.dims if len(axis)]
            scales = [
                scale for scale in scales if "not a netCDF" not in text(scale.attrs.get("NAME", ""))
            ]
            if scales:
                return str(max(scales, key=len).name).lstrip("/")
        folder, _, leaf = path.rpartition("/")
        if leaf in DATA and f"{folder}/time" in self.file:
            return f"{folder}/time".lstrip("/")
        guess = usual_clock(path, self.paths)
        # A clock that only lies nearby does not outrank the array's own rate and start.
        if guess and attribute(attrs, *RATES, *STEPS) is not None:
            fits = guess in self.file and self.file[guess].size in dataset.shape
            return guess if fits and attribute(attrs, *STARTS) is None else None
        return guess

    def read(self, name: str) -> Raw:
        table, _, field = name.rpartition("/")
        dataset, path = self._dataset(name) or (self.file[table], name)
        check_shape(name, dataset.shape or ())
        values = dataset[field] if dataset.dtype.names else dataset[()]
        own = dict(dataset.attrs)
        group = dict(dataset.parent.attrs)
        mine = group | own if path.rpartition("/")[2] in DATA else own
        channels = attribute(mine, "channels", "channel_names", "columns")
        if channels is not None and dataset.ndim == 2 and not isinstance(channels, str):
            channels = [text(channel) for channel in channels]
            values = values if len(values) == len(channels) else values.T
        else:
            channels = None
        attrs: Any = ChainMap(own, group, dict(self.file.attrs))
        return Raw(
            unpack(values, own), unit_of(mine), self._clock(dataset, path, mine), channels, attrs
        )

    def close(self) -> None:
        self.file.close()


READER = Hdf5Reader
