"""Lay the rows of a label table over a shot's samples."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from shotflow.config.labels import ELM_MEANINGS, Labels
from shotflow.errors import BadShotError
from shotflow.shots.labels.codes import WHOLE_ELM
from shotflow.shots.shot import UNLABELLED, Array, Trace

NO_ROW = -1


class Interval(NamedTuple):
    start: float
    end: float
    state: int
    by_model: bool
    line: int


@dataclass(frozen=True)
class Painted:
    trace: Trace
    by_model: Array
    """Whether a model made each sample's label."""
    onsets: list[int]
    """The samples at which an ELM begins, even if another lasts until then."""


def _states(labels: Labels, meanings: Collection[str]) -> set[int]:
    return {at for at, name in enumerate(labels.classes) if labels.meaning_of(name) in meanings}


def _elm_states(labels: Labels) -> set[int]:
    return {WHOLE_ELM, *_states(labels, ELM_MEANINGS)}


def _refuse_clashes(intervals: list[Interval], slack: float) -> None:
    """One interval may lie inside another, but two states may not just overlap."""
    around: list[Interval] = []
    for new in sorted(intervals, key=lambda one: (one.start, -one.end)):
        around = [old for old in around if old.end > new.start + slack]
        for old in around:
            same_span = (new.start, new.end) == (old.start, old.end)
            if old.state != new.state and (new.end > old.end + slack or same_span):
                raise BadShotError(
                    f"lines {old.line} and {new.line} give one time two states: correct one"
                )
        around.append(new)


def _refuse_lost_corrections(
    rows: list[Interval],
    spans: list[slice],
    top: Array,
    changes: Array,
    is_covering: Array,
    labels: Labels,
) -> None:
    """Shorter rows win, so a row that was added to correct them would leave them as they are.

    A row below ELMs may merely lie around them, unless it changes no label, or it corrects
    another row to a state that has no ELMs. `top` is the row that labels each sample, `changes`
    says where that differs from what is beneath, and `is_covering` where that is another row.
    """
    useful = set(np.unique(top[changes]))
    corrections = set(np.unique(top[changes & is_covering]))
    elm_states, quiet_states = _elm_states(labels), {UNLABELLED, *_states(labels, ["L"])}
    for at, (row, span) in enumerate(zip(rows, spans, strict=True)):
        ends_elms = row.state in elm_states or (at in corrections and row.state in quiet_states)
        for other in (rows[index] for index in np.unique(top[span]) if index != NO_ROW):
            if other.line >= row.line or other.state == row.state or other.by_model != row.by_model:
                continue
            is_inside = row.start <= other.start and other.end <= row.end
            is_an_elm_in_it = other.state in elm_states and not ends_elms
            if at not in useful or (is_inside and not is_an_elm_in_it):
                raise BadShotError(
                    f"line {row.line} lies over line {other.line}, which has another state and "
                    "would win: to correct it, change or delete the earlier row, and to keep it, "
                    "move it below"
                )


def paint(intervals: list[Interval], under: Painted, labels: Labels) -> Painted:
    time = under.trace.time
    step = under.trace.step if len(time) > 1 else 0.0
    slack = step / 100  # written times are rounded
    elm_states = _elm_states(labels)

    def layer(row: Interval) -> tuple[bool, bool]:
        """People's rows lie over a model's, and ELMs over other states."""
        return not row.by_model, row.state in elm_states

    once: dict[Interval, Interval] = {}  # a tool that imports twice repeats its rows
    for row in intervals:
        once.setdefault(row._replace(line=0), row)
    rows = sorted(once.values(), key=lambda row: (layer(row), row.start - row.end))
    if not labels.elms:
        for _, group in groupby(rows, key=layer):
            _refuse_clashes([row for row in group if row.state != UNLABELLED], step)

    def samples(start: float, stop: float) -> slice:
        return slice(*np.searchsorted(time, [start, stop]))

    # A last instant counts unless another interval has it. Then later rows in `rows` win.
    top, beneath = np.full((2, len(time)), NO_ROW, np.int32)
    for at, row in enumerate(rows):
        top[samples(row.end - slack, row.end + slack)] = at
    is_last_instant = top != NO_ROW
    spans = [samples(row.start - slack, max(row.end - slack, row.start + slack)) for row in rows]
    for at, span in enumerate(spans):
        beneath[span] = top[span]
        top[span] = at
    # NO_ROW picks the last item of each of these.
    states = np.array([*(row.state for row in rows), np.iinfo(np.int8).min], np.int8)
    by_model = np.array([*(row.by_model for row in rows), False])
    if not labels.elms:
        changes = (states[top] != states[beneath]) & ~is_last_instant
        _refuse_lost_corrections(rows, spans, top, changes, beneath != NO_ROW, labels)

    onsets = [
        span.start
        for row, span in zip(rows, spans, strict=True)
        if row.state in elm_states and (by_model[top[span][:1]] == row.by_model).all()
    ]
    values = np.where(top == NO_ROW, under.trace.values, states[top])
    made = np.where(top == NO_ROW, under.by_model, by_model[top])
    return Painted(Trace(time, values), made, onsets)


def count_outside(intervals: list[Interval], time: Array) -> int:
    """How many rows miss the shot. If their times seem to be in another unit, that is an error."""
    outside = sum(one.end < time[0] or one.start > time[-1] for one in intervals)
    latest = max((one.start for one in intervals), default=0)
    if outside and (outside == len(intervals) or latest > 50 * np.abs(time[[0, -1]]).max()):
        raise BadShotError(
            f"its times (up to {latest:g} s) miss the shot ({time[0]:g} to {time[-1]:g} s): "
            "if they are not in seconds, set signals.labels.time_unit"
        )
    return int(outside)
