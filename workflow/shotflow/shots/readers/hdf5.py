"""HDF5: a dataset a signal, a group a signal with its `data` and `time`, or a compound table."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

import h5py
import numpy as np

from shotflow.errors import BadShotError
from shotflow.shots.clocks.seconds import OTHER_QUANTITY, is_time_unit
from shotflow.shots.limits import check_shape
from shotflow.shots.names import CLOCKS, loose, match
from shotflow.shots.reader import Raw, Reader, usual_clock
from shotflow.shots.reading.arrays import DATA, attribute, text, unit_of, unit_paths, unit_text
from shotflow.shots.reading.decode import STORAGE_FILL, is_sentinel, unpack
from shotflow.shots.shot import Array

# What h5py raises for a link that leads nowhere, or a type that NumPy lacks.
ODD_ENTRY = (OSError, KeyError, TypeError, ValueError, RuntimeError)


def _attrs(node: Any) -> dict[str, Any]:
    found = {}
    for key in node.attrs:
        with suppress(*ODD_ENTRY):
            if not isinstance(value := node.attrs[key], h5py.Empty):
                found[text(key)] = value
    return found


def _node(group: h5py.Group, name: str) -> Any:
    with suppress(*ODD_ENTRY):
        return group.get(name)
    return None


def _field_unit(attrs: dict[str, Any], fields: tuple[str, ...], field: str) -> str | None:
    """A compound table may list a unit for each field, or state one for its values."""
    units, unit = attribute(attrs, "units", "unit"), unit_of(attrs)
    if np.shape(units) == (len(fields),):
        return text(units[fields.index(field)])
    return None if loose(field) in CLOCKS and not is_time_unit(unit) else unit


class Hdf5Reader(Reader):
    has_scalars = True

    def open(self) -> None:
        self.file = h5py.File(self.path, "r", locking=False)
        self.groups: dict[str, dict[str, Any]] = {}

    def _walk(self, group: h5py.Group, prefix: str, above: tuple[Any, ...] = ()) -> Iterator[str]:
        # `visit` would give only one name of a clock that several groups link to.
        for leaf in group:
            node, name = _node(group, leaf), f"{prefix}{leaf}"
            if isinstance(node, h5py.Dataset):
                with suppress(*ODD_ENTRY):
                    yield from [f"{name}/{field}" for field in node.dtype.names or ()] or [name]
            elif isinstance(node, h5py.Group) and node not in above and leaf != "#refs#":
                yield from self._walk(node, f"{name}/", (*above, group))

    @cached_property
    def paths(self) -> list[str]:
        return list(self._walk(self.file, ""))

    @cached_property
    def top(self) -> list[str]:
        return list(map(text, self.file))

    def names(self) -> list[str]:
        split = (path.rpartition("/") for path in self.paths)
        return [
            group if group and leaf == DATA[0] else group + bar + leaf for group, bar, leaf in split
        ]

    def _dataset(self, name: str) -> tuple[h5py.Dataset, str] | None:
        """The dataset that a path stands for, with its own path."""
        node = _node(self.file, name)
        if isinstance(node, h5py.Group) and (leaf := next((at for at in DATA if at in node), None)):
            node, name = _node(node, leaf), f"{name}/{leaf}"
        return (node, name) if isinstance(node, h5py.Dataset) else None

    def _refuse_a_broken_link(self, name: str) -> None:
        """The signal was recorded, and is somewhere else. It must not pass for absent."""
        node = self.file
        for leaf in (*name.split("/"), DATA[0]):
            if not isinstance(node, h5py.Group) or leaf not in list(node):
                return
            if (node := _node(node, leaf)) is None:
                raise BadShotError(f"the link {leaf!r} is broken: copy what it links to as well")

    def find(self, name: str) -> str | None:
        name = name.strip("/")
        if name and self._dataset(name):
            return name
        # Most files lack most aliases, and walking a large file is slow.
        if not match(name.partition("/")[0], self.top):
            return None
        self._refuse_a_broken_link(name)
        return match(name, {*self.names(), *self.paths})

    def _scale(self, dataset: h5py.Dataset) -> str | None:
        """The dimension scale that is a clock. A profile has one for its radius too."""
        scales = []
        with suppress(*ODD_ENTRY):
            scales = [axis[0] for axis in dataset.dims if len(axis)]
        ranks = {}
        for scale in scales:
            attrs, path = _attrs(scale), str(scale.name).lstrip("/")
            unit, leaf = unit_of(attrs) or "", loose(path.rpartition("/")[2])
            if "not a netCDF" not in text(attrs.get("NAME", "")):
                timed = is_time_unit(unit) or "time" in leaf or leaf in CLOCKS
                if timed or not OTHER_QUANTITY.fullmatch(unit):
                    ranks[path] = (timed, len(scale))
        return max(ranks, key=ranks.__getitem__, default=None)

    def _clock(self, dataset: h5py.Dataset, path: str) -> tuple[str | None, bool]:
        """Its clock, and whether that only lies nearby."""
        if "DIMENSION_LIST" in dataset.attrs and (scale := self._scale(dataset)):
            return scale, False
        folder, _, leaf = path.rpartition("/")
        if leaf in DATA and f"{folder}/time" in self.file:
            return f"{folder}/time".lstrip("/"), False
        guess = usual_clock(path, self.paths)
        return guess, loose((guess or "").rpartition("/")[2]) in CLOCKS

    def _group_attrs(self, path: str) -> dict[str, Any]:
        if path not in self.groups:
            self.groups[path] = _attrs(self.file[path])
        return self.groups[path]

    def stored(self, dataset: h5py.Dataset) -> Array:
        """A dataset's values, before any attribute is applied."""
        return np.empty(0) if dataset.shape is None else np.asarray(dataset[()])

    def _unit_beside(self, path: str, outer: list[dict[str, Any]]) -> str | None:
        """A unit in a dataset of text, or in a group's attribute such as `time_units`."""
        for other in unit_paths(path):
            node = _node(self.file, other) if other in self.file else None
            if isinstance(node, h5py.Dataset) and (node.size or 0) < 100:
                with suppress(BadShotError, *ODD_ENTRY):
                    if (values := self.stored(node)).dtype.kind in "USO":
                        return unit_text(values)
        names = unit_paths(path.rpartition("/")[2])
        found = (attribute(attrs, *names) for attrs in outer)
        return next((text(unit) for unit in found if unit is not None), None)

    def read(self, name: str) -> Raw:
        dataset, path = self._dataset(name) or (self.file[name.rpartition("/")[0]], name)
        if dataset.dtype.names and self._dataset(name):  # a table stands for its field `data`
            path = f"{path}/{DATA[0]}"
        field = path.rpartition("/")[2]
        check_shape(name, dataset.shape or ())
        values = dataset[field] if dataset.dtype.names else self.stored(dataset)
        *folders, leaf = path.split("/")
        groups = ("/" + "/".join(folders[:depth]) for depth in range(len(folders), -1, -1))
        attrs, outer = _attrs(dataset), list(map(self._group_attrs, groups))
        if leaf in DATA:  # the group is the signal
            attrs = outer.pop(0) | attrs
        if dataset.dtype.kind in "fiu" and is_sentinel(dataset.fillvalue):
            attrs[STORAGE_FILL] = dataset.fillvalue
        channels = attribute(attrs, "channels", "channel_names", "columns")
        if np.ndim(channels) == 1 and values.ndim == 2 and len(channels) in values.shape:
            channels = [text(channel) for channel in channels]
            values = values if len(values) == len(channels) else values.T
        else:
            channels = None
        fields = dataset.dtype.names
        unit = _field_unit(attrs, fields, field) if fields else unit_of(attrs)
        clock, nearby = self._clock(dataset, path)
        return Raw(
            unpack(values, attrs),
            unit or self._unit_beside(path, outer),
            clock,
            channels,
            attrs,
            outer=outer,
            clock_is_nearby=nearby,
            counts=values.dtype.kind in "iu",
        )

    def close(self) -> None:
        self.file.close()


READER = Hdf5Reader
