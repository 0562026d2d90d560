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

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self.archive, self.name = archive, name

    @property
    def shape(self) -> tuple[int, ...]:
        with self.archive.open(self.name) as file:
            if np.lib.format.read_magic(file) == (1, 0):
                return np.lib.format.read_array_header_1_0(file)[0]
            return np.lib.format.read_array_header_2_0(file)[0]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        with self.archive.open(self.name) as file:
            return np.lib.format.read_array(file, allow_pickle=False)


class NpyReader(InMemory):
    def open(self) -> None:
        with self.path.open("rb") as file:
            start = file.read(6)
        self.archive: zipfile.ZipFile | None = None
        if start.startswith(b"PK"):
            self._open_npz()
        elif start.startswith(np.lib.format.MAGIC_PREFIX):
            self._open_npy()
        else:
            raise BadShotError("this is not a NumPy file: write it with numpy.save")

    def _open_npz(self) -> None:
        if not zipfile.is_zipfile(self.path):
            raise BadShotError("the npz file is cut short")
        self.archive = zipfile.ZipFile(self.path)
        members = self.archive.namelist()
        self.arrays = {name.removesuffix(".npy"): _Member(self.archive, name) for name in members}

    def _open_npy(self) -> None:
        loaded = np.load(self.path, mmap_mode="r", allow_pickle=False)
        if loaded.dtype.names:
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
        if self.archive:
            self.archive.close()


READER = NpyReader
