"""The shot sheet: a table with a row a shot."""

import re
from pathlib import Path

from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.limits import MAX_TABLE_BYTES, check_bytes
from shotflow.shots.names import SHOT_COLUMNS, loose, shot_key, shot_name
from shotflow.shots.table import open_table

COLUMNS = {
    "shot": SHOT_COLUMNS,
    "file": ("file", "filename", "file_name", "path"),
    "split": ("split",),
    "url": ("url",),
    "sha256": ("sha256", "sha_256"),
}
SPELLINGS = {
    "train": ("train", "training"),
    "validation": ("validation", "val", "valid", "validate", "dev"),
    "test": ("test", "testing", "holdout"),
    "unlabelled": ("unlabelled", "unlabeled", "unsupervised"),
}
SPLITS = {spelling: split for split, spellings in SPELLINGS.items() for spelling in spellings}


def _tidy(row: dict[str, str]) -> dict[str, str]:
    row["shot"] = shot_name(row["shot"])
    if "split" in row:
        if row["split"].lower() not in SPLITS:
            raise BadShotError(f"the split {row['split']!r} is not one of {', '.join(SPELLINGS)}")
        row["split"] = SPLITS[row["split"].lower()]
    if row.get("sha256"):
        row["sha256"] = row["sha256"].lower()
        if not re.fullmatch(r"[0-9a-f]{64}", row["sha256"]):
            raise BadShotError("sha256 must be 64 hexadecimal digits, or empty")
    if "file" in row:
        row["file"] = row["file"].replace("\\", "/")
        if not row["file"].isprintable():
            raise BadShotError(f"the file {row['file']!r} has a control character: remove it")
    return row


def _rows(path: Path) -> list[dict[str, str]]:
    check_bytes(path, MAX_TABLE_BYTES)
    table = open_table(path, [name for names in COLUMNS.values() for name in names], clocks=())
    known = {at: key for key, names in COLUMNS.items() if (at := table.column(*names)) is not None}
    if "shot" not in known.values():
        raise BadShotError("it needs a header with a column named shot")
    keys = {at: known.get(at, loose(name)) for at, name in enumerate(table.headings) if name}
    rows: dict[str, dict[str, str]] = {}
    for line, cells in table.rows(ragged=True):
        try:
            row = _tidy({key: cells[at] for at, key in keys.items()})
            if rows.setdefault(shot_key(row["shot"]), row) != row:
                raise BadShotError(f"shot {row['shot']} is listed twice: keep one row")
        except BadShotError as error:
            raise BadShotError(f"line {line}: {error}") from None
    if not rows:
        raise BadShotError("it lists no shots")
    return list(rows.values())


def read_sheet(path: Path) -> list[dict[str, str]]:
    """Each shot's cells, by column name in lower case."""
    try:
        return _rows(path)
    except (BadShotError, OSError) as error:
        raise ShotflowError(f"cannot use the shot sheet {path}: {error}") from None
