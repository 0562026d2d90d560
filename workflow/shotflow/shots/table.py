"""Delimited text as people save it: the one reader of shot CSVs, sheets and label tables."""

import csv
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TextIO

from shotflow.errors import BadShotError
from shotflow.shots.names import CLOCKS, loose, match

Row = tuple[int, list[str]]
"""A line's number and its cells."""

DELIMITERS = "\t;|, "  # the first wins a tie, since decimal commas also split evenly
MISSING = ("", "nan", "NaN", "NAN", "NA", "n/a", "N/A", "#N/A", "null", "NULL")
COMMENT = re.compile(r"```|#(?![A-Z/0]+[!?]|N/A)")  # a spreadsheet's #DIV/0! is a value
NUMERIC = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
WITH_UNIT = re.compile(r"(.*?\S)\s*[\[(]([^\[\]]*)[\])]")
TIME_UNIT = re.compile(r"[mnuµμ]?s(ec)?|(milli|micro)?seconds?")


@dataclass(frozen=True)
class Table:
    path: Path
    delimiter: str
    headings: list[str]
    """The header's cells as written."""
    names: list[str]
    """The same without their units."""
    units: list[str | None]
    skip: int
    """The number of lines above the data."""

    def column(self, *wanted: str) -> int | None:
        """The position of the first of these columns that the table has."""
        for name in wanted:
            for spellings in (self.headings, self.names):
                if (found := match(name, spellings)) is not None:
                    return spellings.index(found)
        return None

    def rows(self, ragged: bool = False) -> Iterator[Row]:
        """The data rows. With `ragged`, a row may leave out its last cells."""
        width, named = len(self.names), len(_trim(self.names))
        with _open(self.path) as file:
            lines = islice(file, self.skip, None)
            if self.delimiter == " ":
                lines = map(str.strip, lines)  # type: ignore[assignment]
            reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
            try:
                for row in reader:
                    line, cells = self.skip + reader.line_num, [cell.strip() for cell in row]
                    if not any(cells) or COMMENT.match(cells[0]):
                        continue
                    if any(cells[width:]) or (len(cells) < named and not ragged):
                        cause = (
                            "is the file cut short?"
                            if len(cells) < named
                            else (f"does a value hold a {self.delimiter!r}?")
                        )
                        raise BadShotError(
                            f"line {line} has {len(cells)} cells and the header {named}: {cause}"
                        )
                    yield line, cells + [""] * (width - len(cells))
            except csv.Error as error:
                line = self.skip + reader.line_num
                raise BadShotError(f"line {line}: {error}: check the quotes") from None

    def decimal_mark(self, cells: Iterable[str]) -> str:
        """A comma, if these cells use one in a way that cannot be a thousands separator."""
        numbers = [cell for cell in cells if NUMERIC.fullmatch(cell)]
        commas = [cell for cell in numbers if cell.count(",") == 1 and "." not in cell]
        if any(not re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell) for cell in commas):
            return ","
        european = self.delimiter == ";" and not any("." in cell for cell in numbers)
        return "," if commas and european else "."


def number(cell: str, decimal: str, line: int) -> float:
    """A cell's value, which is NaN for the usual ways to write a missing one."""
    if cell in MISSING:
        return math.nan
    try:
        if "_" in cell or (decimal == "," and "." in cell):
            raise ValueError
        return float(cell.replace(decimal, ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise BadShotError(
            f"line {line} holds {cell[:40]!r}, which is not a plain number: "
            f"write it like -1234{decimal}5, or leave the cell empty"
        ) from None


def _open(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", errors="replace", newline="")


def _trim(cells: list[str]) -> list[str]:
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]


def _split(line: str, delimiter: str) -> list[str]:
    line = line.strip() if delimiter == " " else line.rstrip("\r\n")
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _name_and_unit(heading: str) -> tuple[str, str | None]:
    found = WITH_UNIT.fullmatch(heading)
    return (found[1], found[2]) if found else (heading, None)


def _has_number(cells: list[str]) -> bool:
    return any(map(NUMERIC.fullmatch, cells))


def _guess(
    path: Path, lines: list[str], delimiter: str, wanted: set[str]
) -> tuple[tuple[float, ...], Table]:
    """The table as it is with this delimiter, and how well that fits."""
    rows = {
        at: cells
        for at, line in enumerate(lines)
        if any(cells := _split(line.removeprefix("#"), delimiter))
    }
    if not rows:
        raise BadShotError("the file is empty")
    width, count = Counter(map(len, rows.values())).most_common(1)[0]

    def fitness(at: int) -> tuple[int, bool, int]:
        cells = rows[at]
        words = (cell for cell in cells if cell and not NUMERIC.fullmatch(cell))
        known = len(wanted.intersection(loose(_name_and_unit(word)[0]) for word in words))
        return known, len(cells) >= width and not _has_number(cells), sum(map(bool, cells))

    header = max(rows, key=fitness)
    known, wordy, _ = fitness(header)
    if known or wordy:
        headings, skip = rows[header], header + 1
    else:
        headings = [str(position) for position in range(width)]
        skip = next(at for at, cells in rows.items() if len(cells) == width)
    names, units = zip(*map(_name_and_unit, headings), strict=True)
    table = Table(path, delimiter, headings, list(names), list(units), skip)
    return (known, count / len(rows) if width > 1 else 0), table


def open_table(
    path: Path, wanted: Collection[str], clocks: Collection[str] = CLOCKS, reach: int = 100
) -> Table:
    """Take as the header the line, among the first `reach`, that has most `wanted` names.

    The line below it holds units if it has a unit of time in one of `clocks`, or only dashes.
    """
    with _open(path) as file:
        lines = list(islice(iter(lambda: file.readline(2**17), ""), reach))
    if lines and ("\0" in lines[0] or lines[0].startswith("PK\3\4")):
        raise BadShotError("the file is not UTF-8 text: save it as CSV UTF-8")
    keys = {loose(_name_and_unit(name)[0]) for name in (*wanted, *clocks)}
    used = [mark for mark in DELIMITERS if any(mark in line for line in lines)] or [","]
    guesses = [_guess(path, lines, delimiter, keys) for delimiter in used]
    table = max(guesses, key=lambda guess: guess[0])[1]
    below = _split(lines[table.skip], table.delimiter) if table.skip < len(lines) else []
    units = [cell.strip("[]()") for cell in below] + [""] * len(table.names)
    clock = table.column(*clocks)
    dashes = set("".join(units)) == {"-"}
    if dashes or (clock is not None and TIME_UNIT.fullmatch(units[clock])):
        merged = [unit.strip("-") or own for own, unit in zip(table.units, units, strict=False)]
        return replace(table, units=merged, skip=table.skip + 1)
    return table
