"""Whether a path lies inside others, by any route: links, `..`, or another spelling."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path


def _identity(stat: os.stat_result) -> tuple[int, int]:
    return stat.st_dev, stat.st_ino


class Places:
    """Files and folders, known by what they are rather than by their names."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.paths: dict[tuple[int, int], Path] = {}
        self.found: dict[Path, Path | None] = {}
        for path in paths:
            with contextlib.suppress(OSError):  # what does not exist holds nothing
                self.paths[_identity(path.lstat())] = path
                self.paths[_identity(path.stat())] = path

    def holding(self, path: Path) -> Path | None:
        """The place that the way to an absolute path passes through, if there is one."""
        if not self.paths or path == path.parent:
            return None
        if path not in self.found:
            self.found[path] = self._at(path) or self.holding(path.parent)
        return self.found[path]

    def _at(self, path: Path) -> Path | None:
        try:
            place = self.paths.get(_identity(path.lstat()))
        except OSError:
            return None
        if not place and path.is_symlink() and path.exists():
            return self.holding(path.parent / path.readlink())
        return place
