"""IMAS entries in HDF5 or netCDF, in the data dictionary version that they were written in.

A path is an IDS and a node. In brackets go a number from 0, an element's name, or `:` for all
time slices: `pf_active/coil[PF1]/current/data`, `equilibrium/time_slice[:]/global_quantities/ip`.
An occurrence follows its IDS, as in `equilibrium:1/time_slice[:]/global_quantities/ip`.
"""

import logging
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import imas
import numpy as np
from imas.ids_defs import EMPTY_FLOAT, EMPTY_INT, IDS_TIME_MODE_HOMOGENEOUS
from imas.ids_primitive import IDSPrimitive
from imas.ids_struct_array import IDSStructArray
from imas.ids_structure import IDSStructure

from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.formats import IMAS_MASTER, last_part, whole
from shotflow.shots.limits import check_shape
from shotflow.shots.reader import INVALID, Raw, Reader
from shotflow.shots.remote.fetch import download
from shotflow.shots.shot import Array

STEP = re.compile(r"(\w+)(?:\[([^\]]*)\])?")
HEAD = re.compile(r"/?(\w+)(?:[:/](\d+))?/(.*)")
FILE = re.compile(r"(\w+?)(?:_(\d+))?")  # an IDS and its occurrence
logging.getLogger("imas").setLevel(logging.WARNING)


def _element_names(array: Any) -> list[str]:
    keys = ("name", "label", "identifier")
    texts = ([getattr(element, key, None) for key in keys] for element in array)
    return [
        next((str(one.value) for one in found if isinstance(one, IDSPrimitive) and one.value), "")
        for found in texts
    ]


def _is_time_slices(array: Any) -> bool:
    return bool(array.metadata.coordinates[0].is_time_coordinate)


def _signals(node: Any, path: str, sliced: bool = False) -> Iterator[str]:
    if isinstance(node, IDSStructure):
        for child in node.iter_nonempty_():
            yield from _signals(child, f"{path}/{child.metadata.name}", sliced)
    elif isinstance(node, IDSStructArray) and _is_time_slices(node):
        yield from dict.fromkeys(
            one for piece in node for one in _signals(piece, f"{path}[:]", sliced=True)
        )
    elif isinstance(node, IDSStructArray):
        names = _element_names(node)
        for at, name in enumerate(names):
            usable = names.count(name) == 1 and re.fullmatch(r"[^\d\]:][^\]]*", name)
            yield from _signals(node[at], f"{path}[{name if usable else at}]", sliced)
    elif node.metadata.type.is_dynamic and node.metadata.ndim == (0 if sliced else 1):
        yield path


def _child(node: Any, name: str, index: str) -> Any:
    """One step down a path, or None where this node has nothing there."""
    if not isinstance(node, IDSStructure) or not hasattr(node, name):
        return None
    child = getattr(node, name)
    if not isinstance(child, IDSStructArray) or (index in ("", ":") and _is_time_slices(child)):
        return child
    keys = [str(at) for at in range(len(child))] if index.isdigit() else _element_names(child)
    return child[keys.index(index)] if keys.count(index) == 1 else None


def _leaf(node: Any) -> Any:
    """A node that has a value, or the data of a signal that has its `data` and `time`."""
    if isinstance(node, IDSStructure):
        node = next((getattr(node, key) for key in ("data", "value") if hasattr(node, key)), None)
    return node if isinstance(node, IDSPrimitive) and node.has_value else None


def _known(value: Any) -> Array:
    values = np.array(value)
    if values.dtype.kind not in "fi":
        return values
    return np.where((values == EMPTY_FLOAT) | (values == EMPTY_INT), np.nan, values)


def _marked(values: Array, marks: Any, axis: int | None) -> Array:
    """A negative mark says that all the values, or those at one time, are not to be used."""
    if marks is None or values.dtype.kind != "f":
        return values
    bad = _known(marks.value) < 0
    if bad.ndim and (axis is None or bad.shape != (values.shape[axis],)):
        return values
    shape = [-1 if bad.ndim and at == axis else 1 for at in range(values.ndim)]
    return np.where(bad.reshape(shape), INVALID, values)


def _values(node: Any, axis: int | None) -> Array:
    """A node's values, with the validity marks of its signal and of that signal's channel."""
    values, name, holder = _known(node.value), node.metadata.name, imas.util.get_parent(node)
    if name == "time":
        return values
    holders = [holder]
    if name in ("data", "value"):
        name, holders = holder.metadata.name, [holder, imas.util.get_parent(holder)]
    for holder in holders:
        for mark in ("validity", "validity_timed", f"{name}_validity"):
            values = _marked(values, _leaf(_child(holder, mark, "")), axis)
    return values


def _stacked(nodes: list[Any]) -> Array:
    """A row for each time slice. What a slice lacks is NaN."""
    rows = {at: _values(node, None) for at, node in enumerate(nodes) if node is not None}
    shape = np.max([row.shape for row in rows.values()], axis=0).astype(int)
    values = np.full((len(nodes), *shape), np.nan)
    for at, row in rows.items():
        values[at, ...][tuple(map(slice, row.shape))] = row
    return values


class _Address(NamedTuple):
    """The parts of a path."""

    ids: str
    occurrence: int | None
    """None if the entry does not have it."""
    node: str


class _Found(NamedTuple):
    """What an entry holds at a path."""

    ids: Any
    leaves: list[Any]
    """One, or one for each time slice. A slice that lacks the leaf has None in its place."""
    slices: Any
    """The array of time slices that the leaves are in, if any."""


class ImasReader(Reader):
    @classmethod
    def from_url(cls, url: str, wanted: Collection[str]) -> Reader:
        if last_part(url).suffix != ".nc":
            raise ShotflowError("an IMAS HDF5 entry must be a local folder: copy it first")
        return cls(download(url), wanted)

    def open(self) -> None:
        folder = whole(str(self.path))
        self.held: dict[str, list[int]] = {}
        """The occurrences of each IDS."""
        if folder.is_dir():
            # The master file links to each IDS, whether or not its file was copied.
            for file in sorted(folder.glob("*.h5")):
                if file.name != IMAS_MASTER and (found := FILE.fullmatch(file.stem)):
                    self.held.setdefault(found[1], []).append(int(found[2] or 0))
            if set(str(folder)) & set("?&;#"):
                raise BadShotError("IMAS cannot open a folder with ? & ; or # in its path")
            self.entry = imas.DBEntry(f"imas:hdf5?path={folder.absolute()}", "r")
        else:
            with h5py.File(self.path, locking=False) as netcdf:
                groups = {name: one for name, one in netcdf.items() if isinstance(one, h5py.Group)}
                for name, group in groups.items():
                    self.held[name] = [int(key) for key in group if key.isdigit()]
            self.entry = imas.DBEntry(str(Path(self.path)), "r")
        self.loaded: dict[tuple[str, int], Any] = {}

    def _address(self, path: str) -> _Address:
        if not (found := HEAD.fullmatch(path)):
            return _Address("", None, "")
        name, given, rest = found.groups()
        held = self.held.get(name, [])
        if not given and len(held) > 1 and 0 not in held:
            raise BadShotError(
                f"{name} has the occurrences {sorted(held)}: choose one, as in {name}:{held[0]}/"
            )
        number = int(given) if given else min(held, default=0)
        return _Address(name, number if number in held else None, rest)

    def _ids(self, name: str, occurrence: int) -> Any:
        if (name, occurrence) not in self.loaded:
            # Lazily for a study, which needs a few nodes of what may be gigabytes.
            self.loaded[name, occurrence] = self.entry.get(
                name, occurrence, autoconvert=False, lazy=bool(self.wanted)
            )
        return self.loaded[name, occurrence]

    def names(self) -> list[str]:
        paths: list[str] = []
        for name in filter(self.entry.factory.exists, self.held):
            for number in sorted(self.held[name]):
                ids = self.entry.get(name, number, autoconvert=False)
                paths += _signals(ids, f"{name}:{number}" if number else name)
        return paths

    def _lookup(self, path: str) -> _Found:
        address = self._address(path)
        if address.occurrence is None:
            return _Found(None, [], None)
        ids = self._ids(address.ids, address.occurrence)
        nodes, slices = [ids], None
        for step, index in STEP.findall(address.node):
            nodes = [_child(node, step, index) for node in nodes]
            if slices is None and nodes and isinstance(nodes[0], IDSStructArray):
                slices, nodes = nodes[0], list(nodes[0])
        return _Found(ids, list(map(_leaf, nodes)), slices)

    def find(self, name: str) -> str | None:
        return name if any(node is not None for node in self._lookup(name).leaves) else None

    def read(self, name: str) -> Raw:
        ids, nodes, slices = self._lookup(name)
        first = next(node for node in nodes if node is not None)
        check_shape(name, (len(nodes), *first.shape))
        shared = ids.ids_properties.homogeneous_time == IDS_TIME_MODE_HOMOGENEOUS
        if slices is not None:
            axis: int | None = 0
            values = _stacked(nodes)
            times = ids.time.value if shared else [piece.time.value for piece in slices]
        else:
            timed = [one.is_time_coordinate for one in first.metadata.coordinates]
            axis = timed.index(True) if any(timed) else None
            values = _values(first, axis)
            times = None if axis is None else first.coordinates[axis]
        on_own_time = shared or np.array_equal(times, ids.time.value)
        if axis is not None and on_own_time and first.metadata.name not in ("time", "output_flag"):
            values = _marked(values, _leaf(_child(ids.code, "output_flag", "")), axis)
        ids_name, occurrence, _ = self._address(name)
        chosen = occurrence and not name.startswith((f"{ids_name}:", f"{ids_name}/{occurrence}/"))
        return Raw(
            values,
            first.metadata.units,
            None if times is None else Raw(_known(times), "s"),
            note=f"{ids_name} is read from its one occurrence, {occurrence}" if chosen else None,
        )

    def close(self) -> None:
        self.entry.close()


READER = ImasReader
