"""MATLAB files: variables, the fields of structs, or a matrix `values` with its `fields`."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.io import matlab

from shotflow.errors import BadShotError
from shotflow.shots.limits import check_bytes, check_shape
from shotflow.shots.names import match
from shotflow.shots.reader import Raw, usual_clock
from shotflow.shots.readers.hdf5 import ODD_ENTRY, Hdf5Reader
from shotflow.shots.reading.arrays import InMemory, text
from shotflow.shots.shot import Array


def _plain(value: Any) -> Array:
    """A cell array holds objects, even where all are numbers. An empty cell among them is NaN."""
    array = np.asarray(value)
    if array.dtype != object or any(np.size(cell) > 1 for cell in array.flat):
        return array
    is_text = any(np.asarray(cell).dtype.kind == "U" and np.size(cell) for cell in array.flat)
    blank = "" if is_text else np.nan
    cells = [np.ravel(cell)[0] if np.size(cell) else blank for cell in array.flat]
    return np.array(cells).reshape(array.shape)


def _columns(fields: Any, values: Array) -> dict[str, Array]:
    """The columns of `values` by name, or none if `fields` is something else."""
    names = [text(name) for name in np.ravel(fields)]
    if values.ndim != 2 or len(names) not in values.shape:
        return {}
    columns = values.T if values.shape[1] == len(names) else values
    return {name: _plain(column) for name, column in zip(names, columns, strict=True)}


def _flatten(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Array]]:
    table = isinstance(struct.get("values"), np.ndarray) and "fields" in struct
    if table and (columns := _columns(struct["fields"], struct["values"])):
        struct = {key: one for key, one in struct.items() if key not in ("fields", "values")}
        struct |= columns
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}/")
        elif not name.startswith("__") and not isinstance(value, list):
            yield prefix + name, _plain(value)


class Mat73Reader(Hdf5Reader):
    """Version 7.3 is HDF5, with text, cells and empty arrays in MATLAB's own encoding."""

    def stored(self, dataset: h5py.Dataset) -> Array:
        kind = text(dataset.attrs.get("MATLAB_class", ""))
        if dataset.attrs.get("MATLAB_empty"):  # it then holds its shape
            return np.empty(0)
        if dataset.attrs.get("MATLAB_object_decode"):  # it then holds a handle
            raise BadShotError(f"it is a MATLAB {kind}: save it as numbers or as char")
        values = super().stored(dataset)
        if kind == "char":
            rows = np.atleast_2d(values.T).astype("<u2")
            return np.array([row.tobytes().decode("utf-16-le", "replace") for row in rows])
        if h5py.check_ref_dtype(dataset.dtype):
            cells = np.empty(values.shape, object)
            for at, reference in np.ndenumerate(values):
                cell = self.file[reference]
                if not isinstance(cell, h5py.Dataset) or h5py.check_ref_dtype(cell.dtype):
                    raise BadShotError("its cells hold structs or other cells")
                check_shape(dataset.name, (values.size, *cell.shape))
                cells[at] = self.stored(cell)
            return cells if dataset.name.endswith("/values") else _plain(cells)
        return values

    @cached_property
    def columns(self) -> dict[str, Array]:
        found: dict[str, Array] = {}
        for path in self._walk(self.file, ""):
            prefix = path.removesuffix("fields")
            if path.rpartition("/")[2] == "fields" and f"{prefix}values" in self.file:
                with suppress(*ODD_ENTRY):
                    matrix = self.file[f"{prefix}values"]
                    check_shape("values", matrix.shape)
                    columns = _columns(self.stored(self.file[path]), self.stored(matrix).T)
                    found |= {prefix + name: column for name, column in columns.items()}
        return found

    @cached_property
    def paths(self) -> list[str]:
        groups = {path[: path.rfind("/") + 1] for path in self.columns}
        tables = {group + leaf for group in groups for leaf in ("fields", "values")}
        others = [path for path in self._walk(self.file, "") if path not in tables]
        return list(dict.fromkeys([*others, *self.columns]))

    def find(self, name: str) -> str | None:
        return match(name, self.columns) or super().find(name)

    def read(self, name: str) -> Raw:
        if name in self.columns:
            return Raw(self.columns[name], clock=usual_clock(name, self.paths))
        return super().read(name)


class MatReader(InMemory):
    def __new__(cls, path: Path, wanted: Collection[str] = ()) -> Any:
        version_7_3 = matlab.matfile_version(str(path))[0] == 2
        return Mat73Reader(path, wanted) if version_7_3 else super().__new__(cls)

    def open(self) -> None:
        check_bytes(self.path)
        self.too_large: dict[str, BadShotError] = {}
        names = []
        for name, shape, _ in matlab.whosmat(self.path):
            try:
                check_shape(name, shape)
                names.append(name)
            except BadShotError as error:
                self.too_large[name] = error
        loaded = matlab.loadmat(self.path, simplify_cells=True, variable_names=names)
        self.arrays = dict(_flatten(loaded))

    def names(self) -> list[str]:
        return [*self.arrays, *self.too_large]

    def read(self, name: str) -> Raw:
        if name in self.too_large:
            raise self.too_large[name]
        return super().read(name)


READER = MatReader
