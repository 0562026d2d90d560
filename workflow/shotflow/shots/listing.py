"""Which shots there are: from a sheet or a pattern, in stable batches."""

import csv
import re
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from shotflow.config.shots import Shots
from shotflow.errors import ShotflowError
from shotflow.files import digest
from shotflow.simulate.files import simulated_files


@dataclass(frozen=True)
class Entry:
    name: str
    location: str
    """An absolute path or a URL."""
    sha256: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    """The sheet's other columns, such as `split`."""


def shot_order(name: str) -> list[tuple[int, str]]:
    """A sort key under which 9 comes before 10."""
    return [(int(digits or -1), text) for digits, text in re.findall(r"(\d+)|(\D+)", name)]


def list_shots(shots: Shots) -> list[Entry]:
    """All shots in shot order. Simulated ones are listed before their files exist."""
    if shots.simulate:
        files = simulated_files(shots.simulate)
        entries = [Entry(str(shot), f"{shots.data}/{file}") for shot, file in files.items()]
    elif shots.sheet:
        with shots.sheet.open() as file:
            entries = [
                Entry(
                    row.pop("shot"),
                    f"{shots.data}/{row.pop('file')}",
                    row.pop("sha256", ""),
                    {key: value for key, value in row.items() if key != "url"},
                )
                for row in csv.DictReader(file)
            ]
    else:
        raise ShotflowError("give shots.sheet")
    return sorted(entries, key=lambda entry: shot_order(entry.name))


def batches(entries: list[Entry], size: int) -> dict[str, list[Entry]]:
    """Cut where a shot's name hashes to zero, so that a new shot changes one batch alone."""
    groups: dict[str, list[Entry]] = {}
    current: list[Entry] = groups.setdefault("first", [])
    for entry in entries:
        if zlib.crc32(entry.name.encode()) % size == 0 or len(current) >= 4 * size:
            current = groups.setdefault(digest(entry.name)[:10], [])
        current.append(entry)
    return {key: group for key, group in groups.items() if group}


def file_state(entry: Entry) -> object:
    """What changes when a shot's raw files do."""
    path = Path(entry.location)
    return (stat.st_size, stat.st_mtime_ns) if path.exists() and (stat := path.stat()) else None
