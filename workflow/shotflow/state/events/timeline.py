"""A whole shot's events, H-modes and intervals, all read from one decoded sequence of states."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from shotflow.shots.shot import Array, runs
from shotflow.state.card import StateCard
from shotflow.state.events.decoding import (
    CONFINEMENT,
    FALLING,
    HIGH,
    QUIET,
    RISING,
    UNDECIDED,
    elm_phase_of,
)
from shotflow.state.events.tracker import Event, meanings_of, probabilities_of, tracker_of


class Interval(NamedTuple):
    first: int
    stop: int
    """One past the last row."""
    state: int
    """The class's number."""


@dataclass(frozen=True)
class Timeline:
    probabilities: Array
    """(row, class), NaN in a gap."""
    events: list[Event]
    """The same as `model.events`."""
    h_modes: Array
    """The first row and the stop of each unbroken stretch of H-mode, with its ELMs."""
    intervals: list[Interval]
    """In time order. Rows with no answer are in none."""


def _confinement(changes: Array, count: int) -> Array:
    """Each row's confinement. Rows before the first state that lasts belong to that state."""
    firsts, values = np.r_[0, changes[:, 0]], np.r_[UNDECIDED, changes[:, 1]]
    undecided = np.flatnonzero(values == UNDECIDED)
    values[undecided] = values[undecided + 1]  # the record's end is a gap, so there is a next
    return np.repeat(values, np.diff(firsts, append=count))


def _elm_intervals(rows: dict[str, list[int]], p: Array, phases: Array) -> list[Interval]:
    """Each ELM, or each of its edges, as its likeliest class. `rows` holds the events' rows."""

    def interval(first: int, last: int, allowed: Array) -> Interval:
        state = np.where(allowed, p[first : last + 1].sum(0), -1).argmax()
        return Interval(first, last + 1, int(state))

    starts, peaks, ends = rows["ELM_start"], rows["ELM_peak"], rows["ELM_end"]
    if not peaks:
        return [interval(*span, phases != QUIET) for span in zip(starts, ends, strict=True)]
    intervals = []
    for start, peak, end in zip(starts, peaks, ends, strict=True):
        intervals.append(interval(start, peak, phases == RISING))
        if peak < end:
            intervals.append(interval(peak + 1, end, phases == FALLING))
    return intervals


def timeline_of(card: StateCard, prediction: Any) -> Timeline:
    p, phases = probabilities_of(card.recipe, prediction), elm_phase_of(meanings_of(card.recipe))
    tracker = tracker_of(card, float(prediction["time"][0]))
    changes = tracker.advance_to_end(p)
    events, confinement = tracker.events(changes), _confinement(changes, len(p))

    rows = {
        name: [round((e.time - tracker.start) / tracker.step) for e in events if e.event == name]
        for name in ("ELM_start", "ELM_peak", "ELM_end")
    }
    intervals = _elm_intervals(rows, p, phases)
    # Between ELMs, a row takes the likeliest of the classes that have its confinement.
    allowed = (confinement[:, None] == tracker.arrays.groups[CONFINEMENT]) & (phases == QUIET)
    for elm in intervals:
        allowed[elm.first : elm.stop] = False
    states = np.where(allowed.any(1), np.where(allowed, p, -1).argmax(1), -1)
    for state in range(len(phases)):
        intervals += [Interval(first, stop, state) for first, stop in runs(states == state)]
    return Timeline(p, events, runs(confinement == HIGH), sorted(intervals))
