"""NumPy: a matrix with numbered signals, an array with named fields, or an npz of arrays."""

import zipfile
from dataclasses import replace
from typing import Any

import numpy as np

from shotflow.errors import BadShotError
from shotflow.shots.limits import check_shape
from shotflow.shots.reader import Raw
from shotflow.shots.reading.arrays import InMemory


class _Member:
    """An array in an npz file, whose shape is known before it is unpacked."""

    def __init__(self, archive: Any, name: str) -> None:
        self.archive, self.name = archive, name

    @property
    def shape(self) -> tuple[int, ...]:
        with self.archive.zip.open(f"{self.name}.npy") as file:
            if np.lib.format.read_magic(file) == (1, 0):
                return np.lib.format.read_array_header_1_0(file)[0]
            return np.lib.format.read_array_header_2_0(file)[0]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return self.archive[self.name]


class NpyReader(InMemory):
    def open(self) -> None:
        with self.path.open("rb") as file:
            start = file.read(6)
        if start.startswith(b"PK") and not zipfile.is_zipfile(self.path):
            raise BadShotError("the npz file is cut short")
        if not start.startswith((b"PK", np.lib.format.MAGIC_PREFIX)):
            raise BadShotError("this is not a NumPy file: write it with numpy.save")
        self.file = loaded = np.load(self.path, mmap_mode="r", allow_pickle=False)
        if not isinstance(loaded, np.ndarray):
            self.arrays = {name: _Member(loaded, name) for name in loaded.files}
        elif loaded.dtype.names:
            self.arrays = {name: loaded[name] for name in loaded.dtype.names}
        elif loaded.ndim in (1, 2) and loaded.size:
            rows = np.atleast_2d(loaded)
            rows = rows.T if len(rows) > rows.shape[1] else rows  # time is the longer axis
            check_shape("a row", rows.shape[1:])
            self.arrays = {str(number): row for number, row in enumerate(rows)}
        else:
            raise BadShotError(f"the array has the shape {loaded.shape}: it must be a matrix")

    def read(self, name: str) -> Raw:
        raw = super().read(name)
        first = self.arrays.get("0")
        if isinstance(first, np.ndarray) and len(self.arrays) > 1 and (np.diff(first) > 0).all():
            return replace(raw, clock="0")
        return raw

    def close(self) -> None:
        if not isinstance(self.file, np.ndarray):
            self.file.close()


READER = NpyReader
