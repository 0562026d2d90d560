"""What a reader must do, and which reader opens a file."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

from shotflow.errors import BadShotError
from shotflow.plugins import find
from shotflow.shots.shot import Array

FORMATS = {".csv": "csv", ".tsv": "csv", ".h5": "hdf5", ".hdf5": "hdf5", ".npy": "npy"}


@dataclass(frozen=True)
class Raw:
    """An array as a file holds it."""

    values: Array
    unit: str | None = None
    clock: str | None = None
    """The path of the clock that the file ties to it."""


class Reader(ABC):
    """An open raw file."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @abstractmethod
    def names(self) -> list[str]:
        """The paths of the arrays in the file."""

    @abstractmethod
    def read(self, name: str) -> Raw: ...

    def close(self) -> None:  # noqa: B027 - most readers hold nothing open
        pass


def open_reader(path: Path, format: str | None = None) -> Reader:
    format = format or FORMATS.get(path.suffix.lower())
    if format is None:
        raise BadShotError(f"{path.name} has an unknown ending: set signals.format")
    reader: Reader = find("shotflow.shots.readers", format, "READER")(path)
    return reader
