"""Events: the changes in a decoded sequence of states, for whole shots and the stream alike."""

from typing import Any, NamedTuple

import numpy as np

from shotflow.config.labels import LEADING
from shotflow.shots.shot import Array
from shotflow.state.card import StateCalibration, StateCard
from shotflow.state.events.decoding import (
    FALLING,
    GAP,
    HIGH,
    LOW,
    QUIET,
    RISING,
    UNDECIDED,
    Meanings,
    decode_rows,
    new_decoder,
    room_for_changes,
)
from shotflow.state.recipe import StateRecipe


class Event(NamedTuple):
    time: float
    event: str
    """`L-H`, `H-L`, `ELM_start`, `ELM_peak` or `ELM_end`."""


def meanings_of(recipe: StateRecipe) -> Meanings:
    assert recipe.signals.labels
    return recipe.signals.labels.class_meanings


def decision_step(recipe: StateRecipe) -> float:
    """Seconds from one decision to the next."""
    return recipe.stride / recipe.preprocessing.rate


def decisions_in(seconds: float, step: float) -> int:
    """The nearest whole number of decisions, and at least one."""
    return max(1, round(seconds / step))


class EventTracker:
    """Takes rows of probabilities `step` seconds apart, the first of them at `start`."""

    def __init__(
        self, meanings: Meanings, calibration: StateCalibration, start: float, step: float
    ) -> None:
        self.start, self.step, self.has_peaks = start, step, LEADING in meanings
        self.decoder = new_decoder(meanings, calibration)
        self._mode = UNDECIDED
        """LOW or HIGH, whichever came last since a gap. Dither leaves it alone."""
        self._phase = QUIET
        self._missed_start = False
        """Whether an ELM that is under way may have begun in a gap."""

    def advance(self, probabilities: Array) -> Array:
        """The changes of state that these rows confirm, as an array of `CHANGE`."""
        changes = room_for_changes(self.decoder, len(probabilities))
        found = decode_rows(probabilities, self.decoder, changes)
        return changes[:found]

    def advance_to_end(self, probabilities: Array) -> Array:
        """As `advance`, for a record's last rows. Its end acts as a gap."""
        gap = np.full((1, probabilities.shape[1]), np.nan)
        return self.advance(np.vstack([probabilities, gap]).astype(np.float32, order="C"))

    def follow(self, probabilities: Array) -> list[Event]:
        """The events that these rows confirm."""
        return self.events(self.advance(probabilities))

    def finish(self) -> list[Event]:
        """The events that were still waiting, and the end of an ELM that the record cuts short."""
        no_rows = self.decoder.recent[:0]
        return self.events(self.advance_to_end(no_rows))

    def events(self, changes: Array) -> list[Event]:
        """The events that these changes of state mean. Give each change once, and in order."""
        events = []
        for row, confinement, phase in changes.tolist():
            events += self._events_at(row, confinement, phase)
        return events

    def _events_at(self, row: int, confinement: int, phase: int) -> list[Event]:
        now, before = self.start + row * self.step, self.start + (row - 1) * self.step
        if confinement == GAP:
            self._mode, self._missed_start = UNDECIDED, True
        elif confinement != UNDECIDED and self._missed_start:
            # An ELM that is first seen halfway has no known start, and may be counted already.
            self._missed_start = phase == RISING
            phase = QUIET
        old_phase = self._phase
        self._phase = phase
        starts_at_peak = old_phase == QUIET and phase == FALLING

        events = []
        if old_phase == RISING and self.has_peaks:
            events.append(Event(before, "ELM_peak"))
        if old_phase != QUIET and phase != FALLING:
            events.append(Event(before, "ELM_end"))
        if confinement in (LOW, HIGH):
            if self._mode not in (UNDECIDED, confinement):
                events.append(Event(now, "L-H" if confinement == HIGH else "H-L"))
            self._mode = confinement
        if phase == RISING or starts_at_peak:
            events.append(Event(now, "ELM_start"))
        if starts_at_peak and self.has_peaks:
            events.append(Event(now, "ELM_peak"))
        return events


def find_events(
    probabilities: Array,
    meanings: Meanings,
    calibration: StateCalibration,
    start: float = 0.0,
    step: float = 1.0,
) -> list[Event]:
    """A whole shot's events, in time order."""
    tracker = EventTracker(meanings, calibration, start, step)
    return tracker.events(tracker.advance_to_end(probabilities))


def tracker_of(card: StateCard, start: float) -> EventTracker:
    """A saved model's tracker, for decisions of which the first describes the time `start`."""
    recipe = card.recipe
    return EventTracker(meanings_of(recipe), card.calibration, start, decision_step(recipe))


def probabilities_of(recipe: StateRecipe, prediction: Any) -> Array:
    """A prediction's (decision, class). Rows that were dropped from it come back as gaps."""
    time = np.asarray(prediction["time"])
    rows = np.rint((time - time[:1]) / decision_step(recipe)).astype(int)
    probabilities = np.full((rows.max(initial=-1) + 1, len(recipe.outputs)), np.nan, np.float32)
    probabilities[rows] = np.column_stack([prediction[f"p_{name}"] for name in recipe.outputs])
    return probabilities


def events_of(card: StateCard, prediction: Any) -> list[Event]:
    """The events in a saved model's prediction: an xarray Dataset, or its columns."""
    time = np.asarray(prediction["time"])
    tracker = tracker_of(card, float(time[0]) if len(time) else 0.0)
    return tracker.events(tracker.advance_to_end(probabilities_of(card.recipe, prediction)))
