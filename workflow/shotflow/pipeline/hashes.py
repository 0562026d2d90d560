"""Hashes of files' contents, remembered between runs so that an unchanged file is read once."""

import contextlib
import time
from collections.abc import Iterable
from pathlib import Path

from shotflow.files import digest, read_json, sha256, write_json
from shotflow.snapshot import Snapshot, files_in, snapshot

CLOCK_TICK = 1.0  # s; some file systems stamp two writes this close with the same time
MOST_HASHED = 4 * 2**30  # bytes of raw files; hashing more would hold up the start of a run


def content_hash(path: Path) -> str:
    if path.is_dir():
        return digest({name: sha256(file) for name, file in files_in(path).items()})
    return sha256(path)


class Hashes:
    def __init__(self, file: Path) -> None:
        self.file = file
        self.saved: dict[str, list[str]] = {}
        self.used: dict[str, list[str]] = {}
        with contextlib.suppress(FileNotFoundError, ValueError):  # they can all be found again
            self.saved = read_json(file)

    def of(self, path: Path, seen: Snapshot | None) -> str | None:
        """The hash of what `seen` was just taken of, or None if that cannot be read."""
        if seen is None:
            return None
        key = str(path.absolute())
        signature, content = self.used.get(key) or self.saved.get(key) or ("", "")
        settled = seen.changed < time.time() - CLOCK_TICK
        if signature != seen.signature:
            try:
                content = content_hash(path)
            except OSError:
                return None
        if settled:
            self.used[key] = [seen.signature, content]
        return content

    def states(self, paths: Iterable[Path]) -> dict[Path, str | None]:
        """For each raw file, a text that changes when its bytes do.

        In a large set, it also changes when the file is merely touched or copied.
        """
        snapshots = {path: snapshot(path) for path in dict.fromkeys(paths)}
        if sum(seen.size for seen in snapshots.values() if seen) > MOST_HASHED:
            return {path: seen.signature if seen else None for path, seen in snapshots.items()}
        return {path: self.of(path, seen) for path, seen in snapshots.items()}

    def save(self) -> None:
        if self.used != self.saved:
            write_json(self.file, self.used)
            self.saved = dict(self.used)
