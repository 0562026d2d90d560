"""From probabilities to events, causally, for whole shots and for the stream alike.

Two trackers follow the smoothed, most likely class: one its confinement (L or H, with ELMs as
H), the other its ELM phase. Each changes only once the new value has lasted long enough.
"""

from typing import Any, NamedTuple

import numpy as np

from shotflow.config.labels import ELM, LEADING, TRAILING
from shotflow.deploy.calibration import Calibration, EventRule
from shotflow.deploy.card import Card
from shotflow.shots.shot import Array
from shotflow.state.features import kernel

NEITHER = -1
LOW, HIGH = 0, 1
QUIET, RISING, FALLING = 0, 1, 2


class Event(NamedTuple):
    time: float
    event: str
    """`L-H`, `H-L`, `ELM_start`, `ELM_peak` or `ELM_end`."""


def confinement_of(classes: tuple[str, ...]) -> Array:
    """A class such as dither is neither, and leaves the tracker where it is."""
    high = [name == "H" or name.startswith(ELM) for name in classes]
    return np.where(high, HIGH, np.where(np.array(classes) == "L", LOW, NEITHER))


def elm_phase_of(classes: tuple[str, ...]) -> Array:
    phases = [RISING if name.startswith(ELM) else QUIET for name in classes]
    return np.where(np.array(classes) == TRAILING, FALLING, phases)


@kernel()
def advance_trackers(
    probabilities: Array, groups: Array, rules: Array, recent: Array, state: Array, changes: Array
) -> int:
    """Advance every tracker, and return how many (tracker, row, old, new) went to `changes`.

    A tracker's state is its rows seen, its value, a candidate, and how long that has lasted.
    """
    found = 0
    for row in range(len(probabilities)):
        seen = state[0, 0]
        latest = seen % len(recent)
        for number in range(recent.shape[1]):
            recent[latest, number] = probabilities[row, number]
        for tracker in range(len(groups)):
            smoothing, length = rules[tracker, 0], rules[tracker, 1]
            group, most = NEITHER, 0.0
            for number in range(recent.shape[1]):
                total = 0.0
                for back in range(min(smoothing, seen + 1)):
                    total += recent[latest - back, number]  # a negative row wraps round the ring
                if total > most:  # never true of NaN, so a gap changes nothing
                    group, most = groups[tracker, number], total
            lasted = state[tracker, 3] + 1 if group == state[tracker, 2] else 1
            state[tracker, 0], state[tracker, 2], state[tracker, 3] = seen + 1, group, lasted
            if lasted == length and group != NEITHER and group != state[tracker, 1]:
                changes[found, 0], changes[found, 1] = tracker, seen - length + 1
                changes[found, 2], changes[found, 3] = state[tracker, 1], group
                state[tracker, 1], found = group, found + 1
    return found


class EventTracker:
    """Takes rows of probabilities `step` seconds apart, the first of them at `start`."""

    def __init__(
        self, classes: tuple[str, ...], calibration: Calibration, start: float, step: float
    ) -> None:
        rules: list[EventRule] = [calibration.confinement, calibration.elms]
        self.start, self.step, self.has_peaks = start, step, LEADING in classes
        self.groups = np.stack([confinement_of(classes), elm_phase_of(classes)])
        self.rules = np.array([(rule.smoothing, rule.length) for rule in rules])
        self.recent = np.zeros((self.rules[:, 0].max(), len(classes)), np.float32)
        self.state = np.array([[0, NEITHER, NEITHER, 0], [0, QUIET, NEITHER, 0]])
        self.arrays = (self.groups, self.rules, self.recent, self.state)
        self.changes = np.empty((2, 4), np.int64)
        """Room for what one row can change, for a caller of `advance_trackers`."""

    def follow(self, probabilities: Array) -> list[Event]:
        """The events that these rows confirm."""
        changes = np.empty((2 * len(probabilities), 4), np.int64)
        return self.events(changes[: advance_trackers(probabilities, *self.arrays, changes)])

    def events(self, changes: Array) -> list[Event]:
        return [event for change in changes.tolist() for event in self._name(*change)]

    def finish(self) -> list[Event]:
        """End an ELM that the record cuts short."""
        seen, phase = self.state[1, :2].tolist()
        return self._name(1, seen, phase, QUIET)

    def _name(self, tracker: int, row: int, old: int, new: int) -> list[Event]:
        now, before = self.start + row * self.step, self.start + (row - 1) * self.step
        if tracker == 0:
            return [] if old == NEITHER else [Event(now, "L-H" if new == HIGH else "H-L")]
        events = []
        if old == RISING and self.has_peaks:
            events.append(Event(before, "ELM_peak"))
        if old != QUIET and new != FALLING:
            events.append(Event(before, "ELM_end"))
        if new == RISING or (old, new) == (QUIET, FALLING):
            events.append(Event(now, "ELM_start"))
        if (old, new) == (QUIET, FALLING):
            events.append(Event(now, "ELM_peak"))
        return events


def find_events(
    probabilities: Array,
    classes: tuple[str, ...],
    calibration: Calibration,
    start: float = 0.0,
    step: float = 1.0,
) -> list[Event]:
    """A whole shot's events, in time order."""
    tracker = EventTracker(classes, calibration, start, step)
    events = tracker.follow(np.ascontiguousarray(probabilities, np.float32)) + tracker.finish()
    return sorted(events, key=lambda event: event.time)


def tracker_of(card: Card, start: float) -> EventTracker:
    """A saved model's tracker, for decisions of which the first describes the time `start`."""
    step = card.recipe.stride / card.recipe.preprocessing.rate
    return EventTracker(card.recipe.outputs, card.calibration, start, step)


def events_of(card: Card, prediction: Any) -> list[Event]:
    """The events in a saved model's prediction: an xarray Dataset, or its columns."""
    recipe, time = card.recipe, np.asarray(prediction["time"])
    probabilities = np.column_stack([prediction[f"p_{name}"] for name in recipe.outputs])
    start, step = float(time[0]) if len(time) else 0.0, recipe.stride / recipe.preprocessing.rate
    return find_events(probabilities, recipe.outputs, card.calibration, start, step)
