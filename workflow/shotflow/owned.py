"""Write into a user's folder, replacing only what shotflow wrote there and nobody has changed."""

import contextlib
import json
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from shotflow.errors import ShotflowError
from shotflow.files import atomic, sha256

LEDGER = ".shotflow-written"
CURE = "move it, or choose another place to write to"


class Ledger:
    """The files that were written under a folder: a line each, with its hash and its source.

    Lines are only added, and before the file appears, so a kill leaves no file unaccounted for.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.file = folder, folder / LEDGER
        self.sources: dict[tuple[str, str], list[list[str]]] = defaultdict(list)
        for line in self.file.read_bytes().splitlines() if self.file.exists() else []:
            with contextlib.suppress(ValueError):  # a torn line proves nothing
                name, content, source = json.loads(line)
                self.sources[name, content].append(source)

    def _name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def _paths_to(self, source: Path | None) -> list[str]:
        """One of the two still holds after the folder is moved, alone or with the source."""
        if source is None:
            return []
        return [str(source.resolve()), os.path.relpath(source.resolve(), self.folder.resolve())]

    def require_replaceable(self, path: Path, source: Path | None = None) -> None:
        if not os.path.lexists(path):
            return
        name = self._name(path)
        is_plain_file = path.is_file() and not path.is_symlink()
        earlier = self.sources.get((name, sha256(path))) if is_plain_file else None
        if not earlier:
            raise ShotflowError(f"{path} was not written by shotflow, or has been edited: {CURE}")
        ours = set(self._paths_to(source))
        if not any(ours.intersection(paths) or not paths for paths in earlier):
            raise ShotflowError(f"{path} holds the result for {earlier[-1][0]}: {CURE}")

    @contextmanager
    def writing(self, path: Path, source: Path | None = None) -> Iterator[Path]:
        self.require_replaceable(path, source)
        with atomic(path) as partial:
            yield partial
            name, content, paths = self._name(path), sha256(partial), self._paths_to(source)
            if paths not in self.sources[name, content]:
                self.sources[name, content].append(paths)
                with self.file.open("a", encoding="ascii") as ledger:
                    ledger.write("\n" + json.dumps([name, content, paths]))


def writing(path: Path, source: Path | None = None) -> AbstractContextManager[Path]:
    """Like `files.atomic` for one file, but refuse to replace one that is not shotflow's own.

    `source` is the file that the result is about. The result for another source is kept too.
    """
    return Ledger(path.parent).writing(path, source)


def require_replaceable(path: Path, source: Path | None = None) -> None:
    """Refuse as `writing` would, before long work or the first of several files."""
    Ledger(path.parent).require_replaceable(path, source)
