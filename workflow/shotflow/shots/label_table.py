"""Labels from a table of intervals or of ELM times."""

import math
from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from shotflow.config.labels import ELM, Labels
from shotflow.errors import BadShotError
from shotflow.shots.clocks import to_seconds
from shotflow.shots.file_state import path_state
from shotflow.shots.labels import WHOLE_ELM, class_number, class_numbers
from shotflow.shots.limits import MAX_TABLE_BYTES, check_bytes
from shotflow.shots.names import SHOT_COLUMNS, loose, shot_key, shot_name
from shotflow.shots.shot import UNLABELLED, Array, Trace
from shotflow.shots.table import Row, Table, number, open_table
from shotflow.units import stated

FLAGS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}


class Interval(NamedTuple):
    start: float
    end: float
    state: int
    line: int


def _own_rows(table: Table, labels: Labels) -> list[Row]:
    """The rows up to the header of a second table, which some labelling tools append."""
    headings = {loose(labels.columns.start), loose(labels.columns.time)}
    rows = []
    for line, cells in table.rows(ragged=True):
        names = set(map(loose, cells))
        if not names & headings:
            rows.append((line, cells))
        elif names != set(map(loose, table.headings)):
            break
    return rows


def _is_valid(cell: str) -> bool:
    if (flag := FLAGS.get(cell.lower().removesuffix(".0").removesuffix(",0"))) is None:
        raise BadShotError(f"{cell!r} is not 1, 0, true, false, yes or no")
    return flag


def _parse(path: Path, labels: Labels, shared: bool) -> dict[str, list[Interval]]:
    check_bytes(path, MAX_TABLE_BYTES)
    names, elms = labels.columns, labels.elms
    ends = (names.time, names.time) if elms else (names.start, names.end)
    wanted = [*ends, names.shot, names.state, *filter(None, [names.valid])]
    table = open_table(path, wanted, clocks=ends, reach=2000)
    shot, state = table.column(names.shot, *SHOT_COLUMNS), table.column(names.state)

    def required(name: str, key: str) -> int:
        if (at := table.column(name)) is None:
            raise BadShotError(f"it has no column {name!r}: set signals.labels.columns.{key}")
        return at

    first, last = required(ends[0], "time" if elms else "start"), required(ends[1], "end")
    state = state if elms and names.state == "state" else required(names.state, "state")
    shot = required(names.shot, "shot") if shared and shot is None else shot
    valid = required(names.valid, "valid") if names.valid else None
    rows, numbers = _own_rows(table, labels), class_numbers(labels)
    decimal = table.decimal_mark(cells[at] for _, cells in rows for at in (first, last))
    units = [
        labels.time_unit or stated(table.units[at] or table.units[first]) for at in (first, last)
    ]
    second = [float(to_seconds(np.ones(1), unit or "s")[0]) for unit in units]
    before, after = (elms.before, elms.after) if elms else (0, 0)
    intervals: dict[str, list[Interval]] = defaultdict(list)
    for line, cells in rows:
        start = number(cells[first], decimal, line) * second[0] - before
        end = number(cells[last], decimal, line) * second[1] + after
        try:
            own = intervals["" if shot is None else shot_key(shot_name(cells[shot]))]
            if valid is not None and not _is_valid(cells[valid]):
                continue
            if not (math.isfinite(start + end) and start <= end):
                raise BadShotError("a time is missing, or the end is before the start")
            code = ELM if state is None else cells[state]
            own.append(Interval(start, end, class_number(code, numbers), line))
        except BadShotError as error:
            raise BadShotError(f"line {line}: {error}") from None
    return {"": []} if shot is None and not intervals else dict(intervals)


@lru_cache(maxsize=1)
def _cached(path: Path, state: object, labels: str, shared: bool) -> dict[str, list[Interval]]:
    return _parse(path, Labels.model_validate_json(labels), shared)


def read_intervals(path: Path, labels: Labels, shot: str, shared: bool) -> list[Interval] | None:
    """A shot's rows, or None if the table does not mention it. A shared table is parsed once."""
    found = _cached(path, path_state(str(path)), labels.model_dump_json(), shared)
    return found.get(shot_key(shot), found.get(""))


def _refuse_clashes(intervals: list[Interval], slack: float) -> None:
    """One interval may lie inside another, but two states may not just overlap."""
    around: list[Interval] = []
    for new in sorted(intervals, key=lambda one: (one.start, -one.end)):
        around = [old for old in around if old.end > new.start + slack]
        for old in around:
            if old.state != new.state and (new.end > old.end + slack or new[:2] == old[:2]):
                raise BadShotError(
                    f"lines {old.line} and {new.line} give one time two states: correct one"
                )
        around.append(new)


def paint(intervals: list[Interval], under: Trace, labels: Labels) -> tuple[Array, list[int], int]:
    """Lay intervals over `under`. Also gives each ELM's first sample, and how many missed."""
    time, values = under.time, under.values.copy()
    step = under.step if len(time) > 1 else 0.0
    elm_states = {at for at, name in enumerate(labels.classes) if name.startswith(ELM)} | {
        WHOLE_ELM
    }
    elms = [one for one in intervals if one.state in elm_states]
    others = [one for one in intervals if one.state not in elm_states]
    if not labels.elms:
        for group in (others, elms):
            _refuse_clashes([one for one in group if one.state != UNLABELLED], step)
    slack = step / 100  # written times are rounded
    # A last instant counts unless another interval begins there. Then ELMs and short ones win.
    for one in intervals:
        values[slice(*np.searchsorted(time, [one.end - slack, one.end + slack]))] = one.state
    for group in (others, elms):
        for one in sorted(group, key=lambda one: one.start - one.end):
            stop = max(one.end - slack, one.start + slack)
            values[slice(*np.searchsorted(time, [one.start - slack, stop]))] = one.state
    outside = sum(one.end < time[0] or one.start > time[-1] for one in intervals)
    latest = max((one.start for one in intervals), default=0)
    if outside and (outside == len(intervals) or latest > 50 * np.abs(time[[0, -1]]).max()):
        raise BadShotError(
            f"its times (up to {latest:g} s) miss the shot ({time[0]:g} to {time[-1]:g} s): "
            "if they are not in seconds, set signals.labels.time_unit"
        )
    return values, list(np.searchsorted(time, [one.start - slack for one in elms])), outside
