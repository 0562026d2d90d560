"""A NumPy matrix, whose rows are addressed by number."""

from pathlib import Path

import numpy as np

from shotflow.shots.reader import Raw, Reader


class NpyReader(Reader):
    def __init__(self, path: Path) -> None:
        self.rows = np.load(path)

    def names(self) -> list[str]:
        return [str(row) for row in range(len(self.rows))]

    def read(self, name: str) -> Raw:
        return Raw(self.rows[int(name)], clock="0")


READER = NpyReader
