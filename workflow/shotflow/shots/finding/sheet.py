"""The shot sheet: a table with a row a shot."""

import re
from collections import Counter
from pathlib import Path

from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.finding.split_column import USUAL_NAME, Sheet, fill_in_splits
from shotflow.shots.names import SHOT_COLUMNS, loose, shot_key, shot_name
from shotflow.shots.text.table import NUMERIC, open_table

COLUMNS = {
    "shot": SHOT_COLUMNS,
    "file": ("file", "filename", "file_name", "path"),
    "split": ("split",),
    "url": ("url",),
    "sha256": ("sha256", "sha_256"),
}


def _tidy(row: dict[str, str]) -> dict[str, str]:
    row["shot"] = shot_name(row["shot"])
    if row.get("sha256"):
        row["sha256"] = row["sha256"].lower()
        if not re.fullmatch(r"[0-9a-f]{64}", row["sha256"]):
            raise BadShotError("sha256 must be 64 hexadecimal digits, or empty")
    if "file" in row:
        row["file"] = row["file"].replace("\\", "/")
        if not row["file"].isprintable():
            raise BadShotError(f"the file {row['file']!r} has a control character: remove it")
    return row


def _cells(path: Path) -> Sheet:
    table = open_table(path, [name for names in COLUMNS.values() for name in names], clocks=())
    known = {at: key for key, names in COLUMNS.items() if (at := table.column(*names)) is not None}
    if "shot" not in known.values():
        raise BadShotError("it needs a header with a column named shot")
    keys = {at: known.get(at, loose(name)) for at, name in enumerate(table.headings) if name}
    for key, count in Counter(keys.values()).items():
        if count > 1 and USUAL_NAME.fullmatch(key):
            raise BadShotError(f"it has {count} columns named {key}: keep one")
    header, sheet = list(map(loose, table.headings)), {}
    shot_heading = next(header[at] for at, key in known.items() if key == "shot")
    for line, cells in table.rows(ragged=True):
        if (words := list(map(loose, cells))) == header:
            continue
        if shot_heading in words and not any(map(NUMERIC.match, cells)):
            raise BadShotError(f"line {line} begins a second table: put all rows under one header")
        sheet[line] = {key: cells[at] for at, key in keys.items()}
    if not sheet:
        raise BadShotError("it lists no shots")
    return sheet


def _rows(path: Path) -> list[dict[str, str]]:
    sheet = _cells(path)
    fill_in_splits(sheet)
    rows: dict[str, dict[str, str]] = {}
    for line, cells in sheet.items():
        try:
            row = _tidy(cells)
            if rows.setdefault(shot_key(row["shot"]), row) != row:
                raise BadShotError(f"shot {row['shot']} is listed twice: keep one row")
        except BadShotError as error:
            raise BadShotError(f"line {line}: {error}") from None
    return list(rows.values())


def read_sheet(path: Path) -> list[dict[str, str]]:
    """Each shot's cells, by column name in lower case."""
    try:
        return _rows(path)
    except (BadShotError, OSError) as error:
        raise ShotflowError(f"cannot use the shot sheet {path}: {error}") from None
