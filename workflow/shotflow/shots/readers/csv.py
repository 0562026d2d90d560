"""Delimited text, a column a signal."""

from pathlib import Path

from pyarrow import csv

from shotflow.shots.reader import Raw, Reader


class CsvReader(Reader):
    def __init__(self, path: Path) -> None:
        self.table = csv.read_csv(path)

    def names(self) -> list[str]:
        return list(self.table.column_names)

    def read(self, name: str) -> Raw:
        return Raw(self.table[name].to_numpy(), clock="time")


READER = CsvReader
