"""Write CSV that a spreadsheet opens with the user's text as text."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from shotflow.files import atomic


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        # A spreadsheet would run a cell that starts like a formula.
        return f"'{value}" if value.startswith(("=", "+", "-", "@", "\t", "\r")) else value
    return "" if value != value else value


def write_csv(path: Path, columns: Mapping[str, Iterable[Any]]) -> None:
    with atomic(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_cell, columns))
        writer.writerows(map(_cell, row) for row in zip(*columns.values(), strict=True))
