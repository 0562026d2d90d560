"""MATLAB files: variables, the fields of structs, or a matrix `values` with its `fields`."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import matlab

from shotflow.shots.arrays import InMemory
from shotflow.shots.limits import check_bytes, check_shape
from shotflow.shots.readers.hdf5 import Hdf5Reader
from shotflow.shots.shot import Array


def _flatten(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Array]]:
    if "fields" in struct and np.ndim(struct.get("values", 0)) == 2:
        fields = [str(name).strip() for name in np.ravel(struct["fields"])]
        values = struct["values"]
        columns = values.T if values.shape[1] == len(fields) else values
        struct = dict(zip(fields, columns, strict=True))
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}/")
        elif not name.startswith("__") and not isinstance(value, list):
            array = np.asarray(value)
            # A cell array holds objects, even where all of them are numbers.
            if array.dtype == object and all(map(np.isscalar, array.flat)):
                array = np.array(array.tolist())
            yield prefix + name, array


class MatReader(InMemory):
    def __new__(cls, path: Path, wanted: Collection[str] = ()) -> Any:
        version_7_3 = matlab.matfile_version(str(path))[0] == 2
        return Hdf5Reader(path, wanted) if version_7_3 else super().__new__(cls)

    def open(self) -> None:
        check_bytes(self.path)
        for name, shape, _ in matlab.whosmat(self.path):
            check_shape(name, shape)
        self.arrays = dict(_flatten(matlab.loadmat(self.path, simplify_cells=True)))


READER = MatReader
