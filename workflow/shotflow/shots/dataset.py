"""An xarray Dataset in memory, read like a file."""

from pathlib import Path
from typing import Any

from shotflow.shots.arrays import Dimensioned, Variable


class DatasetReader(Dimensioned):
    def __init__(self, dataset: Any) -> None:
        self.variables = {str(name): one for name, one in dataset.variables.items()}
        super().__init__(Path())

    def open(self) -> None:
        pass

    def names(self) -> list[str]:
        return list(self.variables)

    def variable(self, name: str) -> Variable | None:
        if (found := self.variables.get(name)) is None:
            return None
        return Variable(found, tuple(map(str, found.dims)), found.attrs)
