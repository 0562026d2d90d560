"""IMAS entries in HDF5 or netCDF, in the data dictionary version that they were written in.

A path is an IDS and a node. In brackets go a number from 0, an element's name, or `:` for all
time slices: `pf_active/coil[PF1]/current/data`, `equilibrium/time_slice[:]/global_quantities/ip`.
"""

import logging
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import h5py
import imas
import numpy as np
from imas.ids_defs import EMPTY_FLOAT, EMPTY_INT, IDS_TIME_MODE_HOMOGENEOUS
from imas.ids_primitive import IDSPrimitive
from imas.ids_struct_array import IDSStructArray
from imas.ids_structure import IDSStructure

from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.fetch import download
from shotflow.shots.formats import IMAS_MASTER, last_part, whole
from shotflow.shots.limits import check_shape
from shotflow.shots.reader import Raw, Reader

STEP = re.compile(r"(\w+)(?:\[([^\]]*)\])?")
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
        yield from _signals(node[len(node) // 2], f"{path}[:]", sliced=True)
    elif isinstance(node, IDSStructArray):
        names = _element_names(node)
        for at, name in enumerate(names):
            usable = names.count(name) == 1 and re.fullmatch(r"[^\d\]:][^\]]*", name)
            yield from _signals(node[at], f"{path}[{name if usable else at}]", sliced)
    elif node.metadata.type.is_dynamic and node.metadata.ndim == (0 if sliced else 1):
        yield path


class ImasReader(Reader):
    @classmethod
    def from_url(cls, url: str, wanted: Collection[str]) -> Reader:
        if last_part(url).suffix != ".nc":
            raise ShotflowError("an IMAS HDF5 entry must be a local folder: copy it first")
        return cls(download(url), wanted)

    def open(self) -> None:
        folder = whole(str(self.path))
        if folder.is_dir():
            # The master file links to each IDS, whether or not its file was copied.
            self.held = [
                file.stem for file in sorted(folder.glob("*.h5")) if file.name != IMAS_MASTER
            ]
            if set(str(folder)) & set("?&;#"):
                raise BadShotError("IMAS cannot open a folder with ? & ; or # in its path")
            self.entry = imas.DBEntry(f"imas:hdf5?path={folder.absolute()}", "r")
        else:
            with h5py.File(self.path, locking=False) as file:
                self.held = list(file)
            self.entry = imas.DBEntry(str(Path(self.path)), "r")
        self.loaded: dict[str, Any] = {}

    def _ids(self, name: str) -> Any:
        if name not in self.loaded:
            # Lazily for a study, which needs a few nodes of what may be gigabytes.
            self.loaded[name] = self.entry.get(name, autoconvert=False, lazy=bool(self.wanted))
        return self.loaded[name]

    def names(self) -> list[str]:
        known = [name for name in self.held if self.entry.factory.exists(name)]
        whole_ids = ((name, self.entry.get(name, autoconvert=False)) for name in known)
        return [path for name, ids in whole_ids for path in _signals(ids, name)]

    def _nodes(self, path: str) -> tuple[list[Any], Any]:
        """The leaves at a path, and the array of time slices that they are in, if any."""
        steps = STEP.findall(path)
        if not steps or steps[0][0] not in self.held:
            return [], None
        nodes, slices = [self._ids(steps[0][0])], None
        for name, index in steps[1:]:
            if not all(isinstance(node, IDSStructure) and hasattr(node, name) for node in nodes):
                return [], None
            nodes = [getattr(node, name) for node in nodes]
            if not nodes or not isinstance(nodes[0], IDSStructArray):
                continue
            if index in ("", ":") and _is_time_slices(nodes[0]):
                slices, nodes = nodes[0], list(nodes[0])
                continue
            keys = [str(at) for at in range(min(map(len, nodes)))]
            keys = keys if index.isdigit() else _element_names(nodes[0])
            if keys.count(index) != 1:
                return [], None
            nodes = [node[keys.index(index)] for node in nodes]
        if nodes and isinstance(nodes[0], IDSStructure):  # a signal with its `data` and `time`
            leaf = next((key for key in ("data", "value") if hasattr(nodes[0], key)), None)
            nodes = [getattr(node, leaf) for node in nodes] if leaf else []
        return nodes, slices

    def find(self, name: str) -> str | None:
        nodes = self._nodes(name)[0]
        filled = any(isinstance(node, IDSPrimitive) and node.has_value for node in nodes)
        return name if filled else None

    def read(self, name: str) -> Raw:
        nodes, slices = self._nodes(name)
        check_shape(name, (len(nodes), *nodes[0].shape))
        values = np.array([node.value for node in nodes] if slices is not None else nodes[0].value)
        if values.dtype.kind in "fi":
            values = np.where((values == EMPTY_FLOAT) | (values == EMPTY_INT), np.nan, values)
        ids, clock = self._ids(STEP.findall(name)[0][0]), None
        coordinates = nodes[0].metadata.coordinates
        timed = [at for at, axis in enumerate(coordinates) if axis.is_time_coordinate]
        if slices is not None:
            shared = ids.ids_properties.homogeneous_time == IDS_TIME_MODE_HOMOGENEOUS
            times = ids.time.value if shared else [piece.time.value for piece in slices]
            clock = Raw(np.array(times), "s")
        elif timed:
            clock = Raw(np.array(nodes[0].coordinates[timed[0]]), "s")
        return Raw(values, nodes[0].metadata.units, clock)

    def close(self) -> None:
        self.entry.close()


READER = ImasReader
