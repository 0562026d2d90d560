"""A whole shot's events, H-modes and intervals, all read from one decoded sequence of states."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from shotflow.shots.shot import Array, runs
from shotflow.state.card import StateCard
from shotflow.state.events.decoding import FALLING, HIGH, QUIET, RISING, UNDECIDED
from shotflow.state.events.tracker import Event, EventTracker, probabilities_of, tracker_of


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
    firsts = np.r_[0, changes["row"]]
    values = np.r_[UNDECIDED, changes["confinement"]]
    undecided = np.flatnonzero(values == UNDECIDED)
    values[undecided] = values[undecided + 1]  # the record's end is a gap, so there is a next
    return np.repeat(values, np.diff(firsts, append=count))


def _elm_intervals(
    tracker: EventTracker, events: list[Event], probabilities: Array, phases: Array
) -> list[Interval]:
    """Each ELM, or each of its edges, as its likeliest class."""

    def rows_of(name: str) -> list[int]:
        times = [event.time for event in events if event.event == name]
        return [round((time - tracker.start) / tracker.step) for time in times]

    def interval(first: int, last: int, allowed: Array) -> Interval:
        totals = probabilities[first : last + 1].sum(0)
        return Interval(first, last + 1, int(np.where(allowed, totals, -1).argmax()))

    starts, peaks, ends = rows_of("ELM_start"), rows_of("ELM_peak"), rows_of("ELM_end")
    if not peaks:
        spans = zip(starts, ends, strict=True)
        return [interval(start, end, phases != QUIET) for start, end in spans]
    intervals = []
    for start, peak, end in zip(starts, peaks, ends, strict=True):
        intervals.append(interval(start, peak, phases == RISING))
        if peak < end:
            intervals.append(interval(peak + 1, end, phases == FALLING))
    return intervals


def timeline_of(card: StateCard, prediction: Any) -> Timeline:
    probabilities = probabilities_of(card.recipe, prediction)
    tracker = tracker_of(card, float(prediction["time"][0]))
    changes = tracker.advance_to_end(probabilities)
    events, confinement = tracker.events(changes), _confinement(changes, len(probabilities))

    class_confinements, phases = tracker.decoder.confinement.values, tracker.decoder.phase.values
    intervals = _elm_intervals(tracker, events, probabilities, phases)
    # Between ELMs, a row takes the likeliest of the classes that have its confinement.
    allowed = (confinement[:, None] == class_confinements) & (phases == QUIET)
    for elm in intervals:
        allowed[elm.first : elm.stop] = False
    likeliest = np.where(allowed, probabilities, -1).argmax(1)
    states = np.where(allowed.any(1), likeliest, -1)
    for state in range(len(phases)):
        intervals += [Interval(first, stop, state) for first, stop in runs(states == state)]
    return Timeline(
        probabilities=probabilities,
        events=events,
        h_modes=runs(confinement == HIGH),
        intervals=sorted(intervals),
    )
