"""Convert between a table of intervals and TokTagger's JSON list of annotations."""

import json
import logging
import math
import re
from pathlib import Path
from typing import Any, NamedTuple

from shotflow.config.labels import LabelColumns
from shotflow.decoding import decode
from shotflow.errors import BadShotError, ShotflowError
from shotflow.files import write_json
from shotflow.shots.labels.authors import made_by_model
from shotflow.shots.labels.table import LabelRow, label_rows
from shotflow.shots.limits import MAX_TABLE_BYTES, check_bytes
from shotflow.shots.names import loose
from shotflow.shots.reader import reading
from shotflow.shots.text.table import number
from shotflow.spreadsheets import write_csv

logger = logging.getLogger(__name__)

THEIR_NAMES = {"L": "L-mode", "H": "H-mode"}
OUR_NAMES = {theirs: ours for ours, theirs in THEIR_NAMES.items()}
DEFAULT_LABELS = {"L-mode", "H-mode", "ELM"}  # the plasma states that a new project has
# On import, newer servers credit the importing user with all that lacks this prefix.
MODEL_PREFIX = "model::"
FROM_PEOPLE = "shotflow table"
PERSON = re.compile(rf"|manual|{FROM_PEOPLE}|[0-9a-f]{{24}}")  # the last is a user's ID


class TableRow(NamedTuple):
    shot: int
    start: float
    end: float
    state: str
    labelled_by: str
    validated: bool


def _annotation(row: LabelRow) -> dict[str, Any]:
    if not row.shot.isdigit():
        raise BadShotError(f"line {row.line}: TokTagger needs a shot number, not {row.shot}")
    if not made_by_model(row.author):
        author = FROM_PEOPLE
    elif loose(row.author) == "model":
        author = MODEL_PREFIX + "shotflow"
    elif "::" in row.author:
        author = row.author
    else:
        author = MODEL_PREFIX + row.author
    confidence = number(row.confidence.replace(",", "."), ".", row.line)
    return {
        "type": "time_region",
        "shot_id": int(row.shot),
        "time_min": row.start,
        "time_max": row.end,
        "label": THEIR_NAMES.get(row.code, row.code),
        "validated": row.validated and not row.by_model,
        "created_by": author,
        "uncertainty": round(1 - confidence, 3) if math.isfinite(confidence) else 1.0,
    }


def _to_json(source: Path, target: Path) -> None:
    with reading(str(source)):
        annotations = list(map(_annotation, label_rows(source, LabelColumns())))
    write_json(target, annotations)
    if extra := sorted({one["label"] for one in annotations} - DEFAULT_LABELS):
        logger.warning(
            f"Add these to the time region labels of the TokTagger project: {', '.join(extra)}"
        )
    logger.warning(
        "TokTagger's import appends, so first delete these shots' earlier annotations there."
    )


def _row(region: dict[str, Any]) -> TableRow:
    start, end = sorted([float(region["time_min"]), float(region["time_max"])])  # drawn either way
    author = str(region.get("created_by") or "")
    # Saving a sample validates all that is in it, so an unknown author of anything else is a model.
    validated = region.get("validated") is True
    is_person = validated or PERSON.fullmatch(author) or region.get("created_by_name")
    if not is_person and not made_by_model(author):
        author = MODEL_PREFIX + author
    state = OUR_NAMES.get(region["label"], str(region["label"]))
    return TableRow(int(region["shot_id"]), start, end, state, author, validated)


def _to_table(source: Path, target: Path) -> None:
    with reading(str(source)):
        check_bytes(source, MAX_TABLE_BYTES)
    try:
        regions = [item for item in json.loads(decode(source.read_bytes())) if "time_min" in item]
        # IDs rise with time, and a table has its corrections below what they correct.
        regions.sort(key=lambda region: str(region.get("_id") or ""))
        rows = dict.fromkeys(map(_row, regions))  # importing twice repeats the regions
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ShotflowError(
            f"{source} is not a list of TokTagger annotations ({error!r})"
        ) from None
    if not rows:
        raise ShotflowError(f"{source} has no time regions, which are all that can be converted")
    columns = zip(*rows, strict=True)
    write_csv(target, dict(zip(TableRow._fields, columns, strict=True)))


def convert_labels(source: Path, target: Path) -> None:
    """The file that ends in `.json` is TokTagger's. An existing target is never replaced."""
    from_json, to_json = (path.suffix.lower() == ".json" for path in (source, target))
    if from_json == to_json:
        raise ShotflowError("one file must end in .json, and the other must be a table")
    if not source.is_file():
        raise ShotflowError(f"there is no file {source}")
    if target.exists():
        raise ShotflowError(f"{target} exists: choose another name, or delete it")
    if to_json:
        _to_json(source, target)
    else:
        _to_table(source, target)
