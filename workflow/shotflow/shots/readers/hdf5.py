"""HDF5: a group a signal, with its own `time` and `data`."""

from pathlib import Path

import h5py

from shotflow.shots.reader import Raw, Reader


class Hdf5Reader(Reader):
    def __init__(self, path: Path) -> None:
        self.file = h5py.File(path)

    def names(self) -> list[str]:
        return [*self.file, *(f"{name}/time" for name in self.file)]

    def read(self, name: str) -> Raw:
        node = self.file[name]
        if isinstance(node, h5py.Group):
            return Raw(node["data"][()], node.attrs.get("units"), f"{name}/time")
        return Raw(node[()], node.attrs.get("units"))

    def close(self) -> None:
        self.file.close()


READER = Hdf5Reader
