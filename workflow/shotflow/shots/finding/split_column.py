"""Which column of a sheet gives each shot's split."""

import re

from shotflow.errors import BadShotError
from shotflow.shots.names import loose

SPELLINGS = {
    "train": ("train", "training", "trn"),
    "validation": ("validation", "val", "valid", "validate", "dev", "development"),
    "test": ("test", "testing", "tst", "holdout", "hold_out", "heldout", "held_out"),
    "unlabelled": ("unlabelled", "unlabeled", "unsupervised"),
}
SPLITS = {spelling: split for split, spellings in SPELLINGS.items() for spelling in spellings}
USUAL_NAME = re.compile(
    r"((data|ml|train_test|train_val_test)_?)?(splits?|set|subset|partition|fold)(_?(name|type))?"
)
HELD_OUT_FLAG = re.compile(r"((is|in|for)_)?(test|val|validation|hold_?out|held_?out)(_set|_shot)?")
MARKS = {"1", "1.0", "true", "yes", "y", "x"}
TRAINING_FLAG = re.compile(r"((is|in|for)_)?train(ing)?(_set|_shot)?")
# These are held out too, but may be for validation or for testing.
LIKE_HELD_OUT = re.compile(r"eval(uation)?(_?set)?|(test|val|validation)(_\w|\d+|_\d+)")
Sheet = dict[int, dict[str, str]]
"""Each line's cells, by column name."""


def _split_of(cell: str) -> str | None:
    return SPLITS.get(re.sub(r"_?(set|data)$", "", loose(cell)))


def _has_held_out(cells: list[str]) -> bool:
    return any(
        _split_of(cell) in ("validation", "test") or LIKE_HELD_OUT.fullmatch(loose(cell))
        for cell in cells
    )


def _holds_splits(cells: list[str]) -> bool:
    """Training shots and held-out ones, whatever else: the rest are then slips of the pen."""
    return "train" in map(_split_of, cells) and _has_held_out(cells)


def _marks_held_out(name: str, cells: list[str]) -> bool:
    marked = {cell.lower() in MARKS for cell in cells}
    if TRAINING_FLAG.fullmatch(name):
        return marked == {True, False}
    return bool(HELD_OUT_FLAG.fullmatch(name)) and True in marked


def _columns(sheet: Sheet) -> list[str]:
    names = next(iter(sheet.values()))
    filled = {name: [row[name] for row in sheet.values() if row[name]] for name in names}
    usual = [name for name in names if USUAL_NAME.fullmatch(name) and filled[name]]
    sure = [
        name for name in usual if _holds_splits(filled[name]) or all(map(_split_of, filled[name]))
    ]
    if "split" in names or sure:
        return list(dict.fromkeys(["split", *sure] if "split" in names else sure))
    # One held-out shot is enough, since it must not be trained on without a word.
    doubtful = [
        name
        for name in usual
        if _has_held_out(filled[name]) or "train" in map(_split_of, filled[name])
    ]
    others = [name for name in names if name != "shot" and _holds_splits(filled[name])]
    if doubtful or others:
        return doubtful or others
    for name in names:
        if _marks_held_out(name, [row[name] for row in sheet.values()]):
            raise BadShotError(
                f"the column {name!r} seems to mark held-out shots: say train, validation or test "
                "in a column named split, or rename it"
            )
    return []


def fill_in_splits(sheet: Sheet) -> None:
    """Give each row a cell `split` in the usual spelling, if any column holds the split."""
    names = _columns(sheet)
    for line, row in sheet.items():
        given = [name for name in names if row[name]] or names[:1]
        for name in given:
            if not _split_of(row[name]):
                cure = "" if name == "split" else f": correct it, or rename the column {name!r}"
                raise BadShotError(
                    f"line {line}: the split {row[name]!r} is not one of "
                    f"{', '.join(SPELLINGS)}{cure}"
                )
            if _split_of(row[name]) != _split_of(row[given[0]]):
                raise BadShotError(
                    f"line {line}: the columns {given[0]!r} and {name!r} give different splits: "
                    "delete or rename one"
                )
        if given and (split := _split_of(row[given[0]])):
            row["split"] = split
