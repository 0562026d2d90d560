"""The rows of a table of intervals or of ELM times."""

import math
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shotflow.config.labels import ELM, LabelColumns, Labels
from shotflow.errors import BadShotError
from shotflow.shots.clocks.seconds import to_seconds
from shotflow.shots.finding.file_state import path_state
from shotflow.shots.labels.authors import AUTHOR_COLUMNS, is_true, made_by_model
from shotflow.shots.labels.codes import class_number, class_numbers
from shotflow.shots.labels.painting import Interval
from shotflow.shots.names import SHOT_COLUMNS, shot_key, shot_name
from shotflow.shots.text.table import Table, number, open_table, sections
from shotflow.units import stated

EVERY_SHOT = ""  # the shot of a row in a table with no column of shots


class LabelRow(NamedTuple):
    line: int
    shot: str
    valid: bool
    start: float
    end: float
    code: str
    author: str
    validated: bool
    confidence: str

    @property
    def by_model(self) -> bool:
        return made_by_model(self.author, self.validated)


def _rows(
    table: Table, names: LabelColumns, of_elms: bool, shared: bool, time_unit: str | None
) -> Iterator[LabelRow]:
    def required(key: str) -> int:
        if (at := table.column(name := getattr(names, key))) is None:
            lower = f" under line {table.above + table.skip}" if table.above else ""
            raise BadShotError(
                f"it has no column {name!r}{lower}: add it, or set signals.labels.columns.{key}"
            )
        return at

    first, last = map(required, ("time", "time") if of_elms else ("start", "end"))
    state = table.column("state") if of_elms and names.state == "state" else required("state")
    shot = table.column(names.shot, *SHOT_COLUMNS)
    if shared and shot is None:
        shot = required("shot")
    valid = required("valid") if names.valid else None
    extras = [table.column(*AUTHOR_COLUMNS), table.column("validated"), table.column("confidence")]
    rows = list(table.rows(ragged=True))
    decimal = table.decimal_mark(cells[at] for _, cells in rows for at in (first, last))
    usual = stated(table.units[first]) or stated(table.units[last]) or "s"
    seconds = {
        at: float(to_seconds(np.ones(1), time_unit or stated(table.units[at]) or usual)[0])
        for at in (first, last)
    }
    for line, cells in rows:
        start, end = (number(cells[at], decimal, line) * seconds[at] for at in (first, last))
        author, validated, confidence = ("" if at is None else cells[at] for at in extras)
        try:
            row = LabelRow(
                line=line,
                shot=EVERY_SHOT if shot is None else shot_name(cells[shot]),
                valid=valid is None or is_true(cells[valid]),
                start=start,
                end=end,
                code=ELM if state is None else cells[state],
                author=author,
                # Only on a model's row does it matter, so elsewhere it may hold anything.
                validated=bool(validated) and made_by_model(author) and is_true(validated),
                confidence=confidence,
            )
            if row.valid and not (math.isfinite(start + end) and start <= end):
                raise BadShotError("a time is missing, or the end is before the start")
        except BadShotError as error:
            raise BadShotError(f"line {line}: {error}") from None
        yield row


def label_rows(
    path: Path,
    names: LabelColumns,
    of_elms: bool = False,
    shared: bool = True,
    time_unit: str | None = None,
) -> Iterator[LabelRow]:
    """The rows under each header of the file, with times in seconds.

    Labelling tools put ELM times and intervals in one file. The kind that is not wanted is skipped.
    """
    ends = (names.time,) if of_elms else (names.start, names.end)
    other = names.start if of_elms else names.time
    wanted = [*ends, names.shot, names.state, *filter(None, [names.valid])]
    tables = sections(open_table(path, wanted, clocks=ends, reach=2000), [*ends, other])
    own = [one for one in tables if any(map(one.positions, ends)) or not one.positions(other)]
    # A title such as `Start of the campaign` has no rows.
    filled = [table for table in own if next(table.rows(ragged=True), None)]
    for table in filled or own[-1:] or tables[:1]:
        yield from _rows(table, names, of_elms, shared, time_unit)


def _parse(path: Path, labels: Labels, shared: bool) -> dict[str, list[Interval]]:
    before, after = (labels.elms.before, labels.elms.after) if labels.elms else (0, 0)
    intervals: dict[str, list[Interval]] = defaultdict(list)
    numbers = class_numbers(labels)
    for row in label_rows(path, labels.columns, bool(labels.elms), shared, labels.time_unit):
        own = intervals[shot_key(row.shot)]
        if row.valid:
            try:
                state = class_number(row.code, numbers)
            except BadShotError as error:
                raise BadShotError(f"line {row.line}: {error}") from None
            own.append(Interval(row.start - before, row.end + after, state, row.by_model, row.line))
    return dict(intervals) if intervals or shared else {EVERY_SHOT: []}


@lru_cache(maxsize=1)
def _cached(path: Path, state: object, labels: str, shared: bool) -> dict[str, list[Interval]]:
    return _parse(path, Labels.model_validate_json(labels), shared)


def read_intervals(path: Path, labels: Labels, shot: str, shared: bool) -> list[Interval] | None:
    """A shot's rows, or None if the table does not mention it. A shared table is parsed once."""
    found = _cached(path, path_state(str(path)), labels.model_dump_json(), shared)
    keys = found.keys() & {shot_key(shot), EVERY_SHOT}
    return [row for key in sorted(keys) for row in found[key]] if keys else None
