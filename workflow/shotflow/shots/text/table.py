"""Delimited text as people save it: the one reader of shot CSVs, sheets and label tables."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import filterfalse, islice, pairwise
from pathlib import Path
from typing import NamedTuple

from shotflow.errors import BadShotError
from shotflow.shots.limits import MAX_TABLE_BYTES
from shotflow.shots.names import CLOCKS, loose
from shotflow.shots.text.header import Header, name_and_unit, untagged
from shotflow.shots.text.table_files import Text, table_texts
from shotflow.units import is_time, is_understood, stated

Row = tuple[int, list[str]]
"""A line's number and its cells."""

DELIMITERS = "\t;|, "  # the first wins a tie, since decimal commas also split evenly
MISSING = ("", "nan", "NaN", "NAN", "NA", "n/a", "N/A", "#N/A", "null", "NULL")
COMMENT = re.compile(r"```|#(?![A-Z/0]+[!?]|N/A)")  # a spreadsheet's #DIV/0! is a value
NUMERIC = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?")
MOST_COMMENTS = 10_000  # above a header


@dataclass(frozen=True)
class Table(Header):
    text: Text = field(repr=False)
    delimiter: str
    skip: int
    """The number of lines above the data."""
    by_number: bool = False
    """Whether columns also go by their numbers, since a header in a comment may be mere prose."""
    above: int = 0
    """The number of the file's lines that lie above `text`."""

    def positions(self, name: str) -> list[int]:
        found = super().positions(name)
        if not found and self.by_number and name.isdecimal() and int(name) < len(self.names):
            return [int(name)]
        return found

    def rows(self, ragged: bool = False) -> Iterator[Row]:
        """The data rows. With `ragged`, a row may leave out its last cells."""
        width, named = len(self.names), len(_trim(self.names))
        lines: Iterator[str] = islice(_lines(self.text), self.skip, None)
        if self.delimiter == " ":
            lines = map(str.strip, lines)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        above = self.above + self.skip
        try:
            for row in reader:
                line, cells = above + reader.line_num, [cell.strip() for cell in row]
                if not any(cells) or COMMENT.match(cells[0]):
                    continue
                if any(cells[width:]) or (len(cells) < named and not ragged):
                    cause = (
                        "is the file cut short?"
                        if len(cells) < named
                        else f"does a value hold a {self.delimiter!r}, or a second table begin?"
                    )
                    raise BadShotError(
                        f"line {line} has {len(cells)} cells and the header {named}: {cause}"
                    )
                yield line, cells + [""] * (width - len(cells))
        except csv.Error as error:
            line = above + reader.line_num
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


def _lines(text: Text) -> Iterator[str]:
    """Lines with their ends, of whichever kind. A large text is taken a piece at a time."""
    start = 0
    while start < len(text):
        stop = text.find(b"\n", start + 2**14) + 1 or len(text)
        yield from io.StringIO(text[start:stop].decode(), newline="")
        start = stop


def _trim(cells: list[str]) -> list[str]:
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]


def _split(line: str, delimiter: str) -> list[str]:
    line = line.removeprefix("\ufeff")  # of a second file that was joined to the first
    line = line.strip() if delimiter == " " else line.rstrip("\r\n")
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _has_number(cells: list[str]) -> bool:
    return any(map(NUMERIC.fullmatch, cells))


def _keys(cells: Iterable[str]) -> set[str]:
    """The names among these cells, spelt loosely."""
    words = (cell for cell in cells if cell and not NUMERIC.fullmatch(cell))
    return {loose(untagged(name_and_unit(word).name)) for word in words}


def _is_units(cells: list[str], clock: list[int]) -> bool:
    """Whether the line below a header holds units."""
    if any(is_time(cells[at]) for at in clock):
        return True
    units = [cell for cell in cells if stated(cell)]
    return bool(units) and not _has_number(cells) and all(map(is_understood, units))


def _below(
    lines: list[str], header: int, text: Text, delimiter: str, clocks: Collection[str]
) -> Table:
    """The table whose header is this line."""
    headings = _split(lines[header].lstrip("#"), delimiter)
    own = [name_and_unit(heading).unit for heading in headings]
    table = Table(headings, own, text, delimiter, header + 1, lines[header].startswith("#"))
    below = _split(lines[header + 1].lstrip("#"), delimiter) if header + 1 < len(lines) else []
    cells = [re.sub(r"^[\[(](.*)[\])]$", r"\1", cell) for cell in below] + [""] * len(own)
    clock = next(filter(None, map(table.positions, clocks)), [])
    if set("".join(cells)) == {"-"} or (clocks and _is_units(cells, clock)):
        units = [cell if cell.strip("-") else unit for unit, cell in zip(own, cells, strict=False)]
        return replace(table, units=units, skip=header + 2)
    return table


def _topmost(
    header: int, rows: dict[int, list[str]], comments: Collection[int], wanted: set[str]
) -> int:
    """Where a table lies under another of its kind, the upper one is no title to be skipped."""
    keys, above = _keys(rows[header]), [at for at in rows if at < header]
    for at, following in pairwise(above):
        own = _keys(rows[at])
        alike = own <= keys or len(own & keys & wanted) > 1
        has_data = _has_number(rows[following]) or len(rows[following]) == len(rows[at])
        has_data = has_data and following not in comments
        if alike and own & wanted and has_data and not _has_number(rows[at]):
            return at
    return header


class _Fitness(NamedTuple):
    """How well a line would serve as the header. Earlier fields outrank later ones."""

    known_names: int
    is_all_words: bool
    is_no_comment: bool
    filled_cells: int


class Guess(NamedTuple):
    table: Table
    known: int
    """How many of the wanted names its header has."""
    evenness: float
    """The share of the lines that have the usual number of cells."""


def _guess(
    text: Text, lines: list[str], delimiter: str, wanted: set[str], clocks: Collection[str]
) -> Guess:
    """The table as it is with this delimiter."""
    split = {at: _split(line.lstrip("#"), delimiter) for at, line in enumerate(lines)}
    filled = {at: cells for at, cells in split.items() if any(cells)}
    rows = {at: cells for at, cells in filled.items() if not COMMENT.match(lines[at])} or filled
    if not rows:
        raise BadShotError("the file is empty")
    [(width, count)] = Counter(map(len, rows.values())).most_common(1)
    first = next(at for at, cells in rows.items() if len(cells) == width)
    comments = [at for at in filled if at < first and at not in rows]

    def may_name_columns(at: int) -> bool:
        """Of a comment. Most are prose or settings."""
        cells = filled[at]
        fits = width in (len(cells), len(_trim(cells))) and not _has_number(cells)
        is_setting = any(cell == "=" or cell.endswith(":") or " = " in cell for cell in cells)
        return fits and not is_setting and bool(at == comments[-1] or _keys(cells) & wanted)

    def fitness(at: int) -> _Fitness:
        cells = filled[at]
        wordy = len(cells) >= width and not _has_number(cells)
        words = set(filterfalse(NUMERIC.fullmatch, cells))
        known = sum(not _keys([word]).isdisjoint(wanted) for word in words)
        return _Fitness(known, wordy, at in rows, sum(map(bool, cells)))

    header = max([*rows, *filter(may_name_columns, reversed(comments))], key=fitness)
    best = fitness(header)
    if best.known_names or best.is_all_words:
        header = _topmost(header, filled, filled.keys() - rows.keys(), wanted)
        table = _below(lines, header, text, delimiter, clocks)
    else:
        table = Table(list(map(str, range(width))), [None] * width, text, delimiter, first)
    return Guess(table, best.known_names, count / len(rows) if width > 1 else 0)


def _head(text: Text, reach: int) -> list[str]:
    """The first `reach` lines that are not comments, and the comments among them."""
    lines = []
    for line in islice(_lines(text), reach + MOST_COMMENTS):
        lines.append(line[: 2**17 - 1])  # the longest cell that csv takes
        if not COMMENT.match(line):
            reach -= 1
        if not reach:
            break
    return lines


def _delimiters(lines: list[str]) -> list[str]:
    """Those that may be in use. A space beside another delimiter is only padding."""
    text = "".join(line for line in lines if line[0] != "#")
    text = re.sub(r" ?([,;|]) *", r"\1", text) if " " in text else text
    return [mark for mark in DELIMITERS if mark in text] or [","]


def open_table(
    path: Path,
    wanted: Collection[str],
    clocks: Collection[str] = CLOCKS,
    reach: int = 100,
    limit: int = MAX_TABLE_BYTES,
) -> Table:
    """Take as the header the line, among the first `reach`, that has most `wanted` names.

    The line below it may hold units. `limit` is the most bytes that the file may have.
    """
    keys, sheets = _keys([*wanted, *clocks]), {}
    for name, text in table_texts(path, limit).items():
        lines = _head(text, reach)
        if any(map(str.strip, lines)):
            marks = ["\t"] if name else _delimiters(lines)  # a worksheet's cells are parted by tabs
            guesses = [_guess(text, lines, mark, keys, clocks) for mark in marks]
            sheets[name] = max(guesses, key=lambda guess: (guess.known, guess.evenness))
    if not sheets:
        raise BadShotError("the file is empty")
    enough = min(2, max(guess.known for guess in sheets.values()))
    fitting = [name for name, guess in sheets.items() if guess.known >= enough]
    if len(fitting) > 1:
        raise BadShotError(
            f"the worksheets {fitting[0]!r} and {fitting[1]!r} could both be the table: "
            "join them, or hide one"
        )
    return sheets[fitting[0]].table


def _refuse_rows_above(table: Table, lines: list[str], marks: Collection[str]) -> None:
    """Sorting can move the header down among the rows, or they may be another table's."""
    marked = [at for mark in marks for at in table.positions(mark)]
    for line_number, line in enumerate(lines, 1):
        cells = [] if COMMENT.match(line) else _split(line, table.delimiter)
        numeric = [bool(NUMERIC.fullmatch(cell)) for cell in cells]
        fits = marked and len(cells) == len(table.names) > 2 and all(numeric[at] for at in marked)
        if fits or (table.delimiter != " " and any(map(all, pairwise(numeric)))):
            raise BadShotError(
                f"line {line_number} is a row above the header: move it below, give it a "
                "header with the same names, or begin it with # if it is a remark"
            )


def sections(table: Table, marks: Collection[str]) -> list[Table]:
    """The tables that lie one under another in a file. A header has one of the names `marks`."""
    lines, keys = list(_lines(table.text)), _keys(marks)
    delimiters = dict.fromkeys(table.delimiter + DELIMITERS.strip(" "))
    headers: dict[int, str] = {}
    for at, line in enumerate(lines):
        if any(key in loose(line) for key in keys):
            for delimiter in delimiters:
                cells = _split(line.lstrip("#"), delimiter)
                # Most comments are prose, so a header in one must repeat the table's names.
                may_be_header = not COMMENT.match(line) or _keys(cells) >= _keys(table.names)
                if may_be_header and _keys(cells) & keys and not any(map(NUMERIC.match, cells)):
                    headers.setdefault(at, delimiter)
    # The given table may have a header with none of the marks, or one in a comment.
    own = table.skip - 1 if table.skip - 1 in headers else table.skip - 2
    starts = sorted(headers if own in headers else {*headers, table.skip})
    found = []
    for start, stop in pairwise([*starts, len(lines)]):
        text = "".join(lines[start:stop]).encode()
        if start in headers:
            part = _below(lines[start:stop], 0, text, headers[start], marks)
        else:
            part = replace(table, text=text, skip=0)
        found.append(replace(part, above=start))
    _refuse_rows_above(found[0], lines[: starts[0]], marks)
    return found
