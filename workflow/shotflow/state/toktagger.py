"""Convert between a table of intervals and TokTagger's JSON list of annotations."""

import json
from pathlib import Path
from typing import Any

from shotflow.errors import ShotflowError
from shotflow.files import write_json
from shotflow.shots.names import SHOT_COLUMNS, shot_name
from shotflow.shots.reader import reading
from shotflow.shots.table import number, open_table
from shotflow.spreadsheets import write_csv
from shotflow.units import factor

THEIR_NAMES = {"L": "L-mode", "H": "H-mode"}
COLUMNS = ("shot", "start", "end", "state")


def _annotations(path: Path) -> list[dict[str, Any]]:
    with reading(str(path)):
        table = open_table(path, COLUMNS, clocks=COLUMNS[1:3])
        places = [table.column(*SHOT_COLUMNS), *map(table.column, COLUMNS[1:])]
        if None in places:
            raise ShotflowError(f"{path} needs the columns {', '.join(COLUMNS)}")
        shot, start, end, state = (place or 0 for place in places)
        author, confidence = table.column("labelled_by"), table.column("confidence")
        rows = list(table.rows(ragged=True))
        decimal = table.decimal_mark(cells[at] for _, cells in rows for at in (start, end))
        annotations = []
        for line, cells in rows:
            if not (name := shot_name(cells[shot])).isdigit():
                raise ShotflowError(
                    f"{path}, line {line}: TokTagger needs a shot number, not {name}"
                )
            times = [
                number(cells[at], decimal, line) * factor(table.units[at] or "s", "s")
                for at in (start, end)
            ]
            sure = 0.0 if confidence is None else number(cells[confidence], decimal, line)
            by_model = author is not None and cells[author] == "model"
            annotations.append(
                {
                    "type": "time_region",
                    "shot_id": int(name),
                    "time_min": times[0],
                    "time_max": times[1],
                }
                | {"label": THEIR_NAMES.get(cells[state], cells[state]), "validated": False}
                | {"created_by": "shotflow model" if by_model else "shotflow table"}
                | {"uncertainty": round(1 - sure, 3)}
            )
    return annotations


def _intervals(path: Path) -> dict[str, list[Any]]:
    our_names = {theirs: ours for ours, theirs in THEIR_NAMES.items()}
    try:
        regions = [item for item in json.loads(path.read_bytes()) if "time_min" in item]
        table = {
            "shot": [int(region["shot_id"]) for region in regions],
            "start": [float(region["time_min"]) for region in regions],
            "end": [float(region["time_max"]) for region in regions],
            "state": [our_names.get(region["label"], region["label"]) for region in regions],
            "labelled_by": [region.get("created_by", "") for region in regions],
            "validated": [bool(region.get("validated")) for region in regions],
        }
    except (ValueError, KeyError, TypeError) as error:
        raise ShotflowError(f"{path} is not a list of TokTagger annotations ({error!r})") from None
    if not regions:
        raise ShotflowError(f"{path} has no time regions, which are all that can be converted")
    return table  # type: ignore[return-value]


def convert_labels(source: Path, target: Path) -> None:
    """The file that ends in `.json` is TokTagger's. An existing target is never replaced."""
    from_json, to_json = (path.suffix.lower() == ".json" for path in (source, target))
    if from_json == to_json:
        raise ShotflowError("one file must end in .json, and the other must be a table")
    if target.exists():
        raise ShotflowError(f"{target} exists: choose another name, or delete it")
    if to_json:
        write_json(target, _annotations(source))
    else:
        write_csv(target, _intervals(source))
