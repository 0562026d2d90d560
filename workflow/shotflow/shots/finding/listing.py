"""Which shots there are: from a sheet or a pattern, in stable batches."""

import re
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from shotflow.config.shots import Shots
from shotflow.config.signals import Layout
from shotflow.errors import ShotflowError
from shotflow.files import digest
from shotflow.shots.finding.folder import possible_shots
from shotflow.shots.finding.pattern import SHOT, Match, find_files
from shotflow.shots.finding.sheet import read_sheet
from shotflow.shots.finding.simulated import simulated_files
from shotflow.shots.formats import WORKBOOKS, default_name, ending_of, format_of, is_url, under
from shotflow.shots.labels.location import label_table
from shotflow.shots.limits import MAX_SHOTS
from shotflow.shots.names import safe_name, shot_key, shot_name

MOST_BATCHES = 100  # about; each takes some 25 inodes and a job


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


def _check_count(count: int) -> None:
    if count > MAX_SHOTS:
        raise ShotflowError(f"{count:,} shots pass the limit of {MAX_SHOTS:,}: split the study")


def _by_name(shots: Shots, data: str, name: str) -> str:
    """Where a shot should be, without looking."""
    if data.startswith("mdsplus://"):
        return under(data, name)
    if not shots.pattern and format_of(data):
        return data
    pattern = (shots.pattern or SHOT).replace("**/", "")
    if is_url(data) and (not shots.pattern or "*" in pattern):
        raise ShotflowError("a URL cannot be searched: give a shots.pattern without *, or files")
    return under(data, pattern.replace(SHOT, name))


def _raw_files(shots: Shots, data: str, layout: Layout | None) -> list[Match]:
    """The files that may hold shots, which the sheet and the label tables do not."""
    if Path(data).is_file() or (not shots.pattern and format_of(data)):
        return [Match(data)]
    labels = layout.labels if layout else None
    others = {str(shots.sheet), labels.table if labels else None}
    files = [file for file in find_files(data, shots.pattern or "*") if file.path not in others]
    if shots.pattern:
        return files
    paths = [file.path for file in files]
    if labels and (labels.table or labels.beside):
        tables = {label_table(layout, path, default_name(path)) for path in paths}
        paths = [path for path in paths if path not in tables]
    return [Match(path) for path in possible_shots(paths)]


def _search(shots: Shots, data: str, layout: Layout | None) -> list[Entry]:
    """The shots in a local folder. Files are opened only if they may be long tables."""
    files = _raw_files(shots, data, layout)
    # A logbook beside a long table must not hide that it is one.
    main = [path for path, _ in files if format_of(path) and ending_of(path) not in WORKBOOKS]
    entries: dict[str, Entry] = {}
    for path, shot in files:
        names = [safe_name(shot) if shot else default_name(path)]
        if shot is None and layout and (layout.shot or len(files) == 1 or main == [path]):
            from shotflow.shots.reading.read import named_shots

            names = named_shots(path, layout) or names
        for name in names:
            other = entries.setdefault(shot_key(name), Entry(name, path)).location
            if other != path:
                raise ShotflowError(
                    f"shot {name} is in both {other} and {path}: "
                    "narrow shots.pattern, or name the files in a sheet"
                )
    return list(entries.values())


def _from_sheet(shots: Shots, sheet: Path, layout: Layout | None) -> list[Entry]:
    rows, data = read_sheet(sheet), shots.data
    found = {}
    if data and not is_url(data) and not all(row.get("file") for row in rows):
        found = {shot_key(entry.name): entry.location for entry in _search(shots, data, layout)}
    entries = []
    for row in rows:
        name, file, url = row.pop("shot"), row.pop("file", ""), row.pop("url", "")
        if data and file:
            location = under(data, file)
        elif data:
            location = found.get(shot_key(name)) or _by_name(shots, data, name)
        elif is_url(url or file) or Path(file).is_absolute():
            location = url or file
        else:
            raise ShotflowError(
                f"{sheet.name} has no url for shot {name}: give the folder of the raw files "
                "with --data or shots.data"
            )
        entries.append(Entry(name, location, row.pop("sha256", ""), row))
    return entries


def _to_fetch(shots: Shots, data: str) -> list[Entry]:
    names: list[str] = []
    for item in shots.fetch:
        if ends := re.fullmatch(r"(\d+) ?- ?(\d+)", item):
            _check_count(len(names) + int(ends[2]) - int(ends[1]) + 1)
            names += map(str, range(int(ends[1]), int(ends[2]) + 1))
        else:
            names.append(shot_name(item))
    if not names:
        raise ShotflowError(
            "a URL cannot be searched: list its shots in shots.sheet or shots.fetch"
        )
    return [Entry(name, _by_name(shots, data, name)) for name in dict.fromkeys(names)]


def list_shots(shots: Shots, layout: Layout | None = None) -> list[Entry]:
    """All shots in shot order. Simulated ones are listed before their files exist."""
    data = shots.data
    if shots.simulate:
        files = simulated_files(shots.simulate)
        entries = [Entry(str(shot), f"{data}/{file}") for shot, file in files.items()]
    elif data and not is_url(data) and not Path(data).exists():
        raise ShotflowError(f"{data} does not exist: correct --data or shots.data")
    elif shots.sheet:
        entries = _from_sheet(shots, shots.sheet, layout)
    elif not data:
        raise ShotflowError("give the folder of the raw files with --data or shots.data")
    elif is_url(data):
        entries = _to_fetch(shots, data)
    elif not (entries := _search(shots, data, layout)):
        held = ", ".join(sorted(path.name for path in Path(data).iterdir())[:5]) or "nothing"
        raise ShotflowError(
            f"no file in {data} matches {shots.pattern or 'a known format'} (it holds {held}): "
            "correct --data or shots.pattern"
        )
    _check_count(len(entries))
    return sorted(entries, key=lambda entry: shot_order(entry.name))


def batches(entries: list[Entry], size: int) -> dict[str, list[Entry]]:
    """Cut where a shot's name hashes to zero, so that a new shot changes one batch alone."""
    while len(entries) > MOST_BATCHES * size:
        size *= 2
    groups: dict[str, list[Entry]] = {}
    current: list[Entry] = groups.setdefault("first", [])
    for entry in entries:
        if zlib.crc32(entry.name.encode()) % size == 0 or len(current) >= 4 * size:
            current = groups.setdefault(digest(entry.name)[:10], [])
        current.append(entry)
    return {key: group for key, group in groups.items() if group}
