"""What the file system says of a file, or of a folder of files, without reading them."""

import hashlib
import os
from pathlib import Path
from typing import NamedTuple


class Snapshot(NamedTuple):
    signature: str
    """Changes with any write or replacement, since no program can set a file's ctime back."""
    size: int
    changed: float
    """The latest ctime, in seconds."""


def files_in(path: Path) -> dict[str, Path]:
    """A file, or the files under a folder, by their place in it. Pipes and broken links are not."""
    if path.is_file():
        return {"": path}
    found = sorted(Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    return {str(file).removeprefix(str(path)): file for file in found if file.is_file()}


def snapshot(path: Path) -> Snapshot | None:
    """None where there is no file to read."""
    try:
        stats = {name: file.stat() for name, file in files_in(path).items()}
    except OSError:
        return None
    if not stats:
        return None
    marks = [(name, s.st_size, s.st_mtime_ns, s.st_ctime_ns, s.st_ino) for name, s in stats.items()]
    return Snapshot(
        signature=hashlib.sha256(repr(marks).encode()).hexdigest()[:16],
        size=sum(stat.st_size for stat in stats.values()),
        changed=max(stat.st_ctime for stat in stats.values()),
    )
