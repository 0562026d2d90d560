"""From probabilities to one sequence of states, causally, in a compiled loop.

Two trackers follow the smoothed, most likely class: one its confinement, the other its ELM
phase. Each takes a new value only once that has lasted long enough, and dates it back to where
it began. A row is reported when neither tracker can still change it.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from shotflow.config.labels import ELM, ELM_MEANINGS, LEADING, TRAILING, Meaning
from shotflow.shots.shot import Array
from shotflow.state.card import EventRule, StateCalibration
from shotflow.state.compiling import kernel, record_type

Meanings = tuple[Meaning | None, ...]
"""What each of a model's classes is physically."""

GAP = -2  # the model gave no answer
UNDECIDED = -1  # it has, but no confinement has lasted long enough yet
LOW, HIGH, NEITHER = 0, 1, 2  # confinements
QUIET, RISING, FALLING = 0, 1, 2  # ELM phases

TRACKER_STATE = record_type(
    value=np.int64,  # the confinement or phase that holds now
    candidate=np.int64,  # the one that the smoothed class has
    lasted=np.int64,  # the rows for which it has had it
    settled=np.int64,  # the rows that can no longer change
)
PROGRESS = record_type(
    seen=np.int64,  # rows so far
    resumed=np.int64,  # the first row after the last gap
    reported=np.int64,  # rows so far
    confinement=np.int64,  # of the last reported row
    phase=np.int64,
)
CHANGE = record_type(row=np.int64, confinement=np.int64, phase=np.int64)
"""A row whose state differs from that of the row before."""


class Tracker(NamedTuple):
    """Follows either the confinement or the ELM phase.

    A ring holds the latest rows. Its length is a power of two, and row n is at `n & (length - 1)`.
    """

    values: Array
    """Each class's confinement or phase."""
    smoothing: int
    length: int
    """The two numbers of its `EventRule`."""
    reach: int
    """How many rows back a change can be dated."""
    totals: Array
    """Each class's probability, summed over the last `smoothing` rows."""
    unsmoothed: Array
    """A ring of the value of each row's likeliest class."""
    decoded: Array
    """A ring of the value that each row has been given."""
    state: Array
    """One `TRACKER_STATE`."""


class Decoder(NamedTuple):
    """All that `decode` carries from one call to the next."""

    confinement: Tracker
    phase: Tracker
    recent: Array
    """A ring of the probabilities, (row, class)."""
    progress: Array
    """One `PROGRESS`."""


def confinement_of(meanings: Meanings) -> Array:
    """Each class's confinement. ELMs are H-mode, and a class such as dither is neither."""
    groups = {"L": LOW, "H": HIGH} | dict.fromkeys(ELM_MEANINGS, HIGH)
    return np.array([groups.get(meaning or "", NEITHER) for meaning in meanings])


def elm_phase_of(meanings: Meanings) -> Array:
    phases = {ELM: RISING, LEADING: RISING, TRAILING: FALLING}
    return np.array([phases.get(meaning or "", QUIET) for meaning in meanings])


def knows_h_mode(meanings: Meanings) -> bool:
    return "L" in meanings and "H" in meanings


def knows_elms(meanings: Meanings) -> bool:
    return any(meaning in ELM_MEANINGS for meaning in meanings)


def _reach(rule: EventRule) -> int:
    return rule.smoothing + 2 * rule.length


def _new_tracker(values: Array, rule: EventRule, first_value: int, ring_length: int) -> Tracker:
    state = np.zeros(1, TRACKER_STATE)
    state["value"], state["candidate"] = first_value, GAP
    return Tracker(
        values=values,
        smoothing=rule.smoothing,
        length=rule.length,
        reach=_reach(rule),
        totals=np.zeros(len(values)),
        unsmoothed=np.zeros(ring_length, np.int64),
        decoded=np.zeros(ring_length, np.int64),
        state=state,
    )


def new_decoder(meanings: Meanings, calibration: StateCalibration) -> Decoder:
    confinements = confinement_of(meanings)
    if "H" not in meanings:  # such a model cannot say where ELMs are impossible
        confinements[:] = HIGH
    reach = max(_reach(calibration.confinement), _reach(calibration.elms))
    ring_length = 2 ** (reach + 1).bit_length()
    progress = np.zeros(1, PROGRESS)
    progress["confinement"], progress["phase"] = UNDECIDED, QUIET
    return Decoder(
        confinement=_new_tracker(confinements, calibration.confinement, UNDECIDED, ring_length),
        phase=_new_tracker(elm_phase_of(meanings), calibration.elms, QUIET, ring_length),
        recent=np.zeros((ring_length, len(meanings)), np.float32),
        progress=progress,
    )


def room_for_changes(decoder: Decoder, rows: int) -> Array:
    """An array for all the changes that so many more rows can settle."""
    return np.empty(rows + len(decoder.recent), CHANGE)


@kernel()
def _likeliest(scores: Array) -> int:
    """The class with the highest score, or GAP if the scores are NaN or zero."""
    best, most = GAP, 0.0
    for number in range(len(scores)):
        if scores[number] > most:
            best, most = number, scores[number]
    return best


@kernel()
def _restart(tracker: Tracker, first_value: int, now: int) -> None:
    """The row `now` is a gap, and nothing carries across it."""
    state = tracker.state[0]
    state.value, state.candidate, state.settled = first_value, GAP, now + 1
    tracker.decoded[now & (len(tracker.decoded) - 1)] = GAP
    for number in range(len(tracker.totals)):
        tracker.totals[number] = 0


@kernel()
def _smooth(tracker: Tracker, recent: Array, now: int, resumed: int) -> int:
    """Move the trailing sum on to the row `now`, and return the value of its likeliest class."""
    wrap, oldest = len(recent) - 1, now - tracker.smoothing
    for number in range(len(tracker.totals)):
        if oldest >= resumed:
            tracker.totals[number] -= recent[oldest & wrap, number]
        tracker.totals[number] += recent[now & wrap, number]
    return tracker.values[_likeliest(tracker.totals)]


@kernel()
def _date_back(tracker: Tracker, value: int, stop: int) -> int:
    """Give `value` to the unsettled rows before `stop` that had it unsmoothed; return the first."""
    wrap = len(tracker.decoded) - 1
    while stop > tracker.state[0].settled and tracker.unsmoothed[(stop - 1) & wrap] == value:
        stop -= 1
        tracker.decoded[stop & wrap] = value
    return stop


@kernel()
def _follow(tracker: Tracker, unsmoothed: int, smoothed: int, now: int, is_phase: bool) -> None:
    """Advance a tracker by the row `now`, given that row's value before and after smoothing."""
    state, wrap = tracker.state[0], len(tracker.decoded) - 1
    tracker.unsmoothed[now & wrap] = unsmoothed
    state.lasted = state.lasted + 1 if smoothed == state.candidate else 1
    state.candidate = smoothed
    if state.lasted == tracker.length and smoothed != state.value:
        first = now - tracker.length + 1
        for row in range(first, now):
            tracker.decoded[row & wrap] = smoothed
        # A trailing mean turns late, so the unsmoothed classes say when the change began.
        first = _date_back(tracker, smoothed, first)
        # An ELM's edge that is too brief to count by itself still places the peak.
        if is_phase and state.value == QUIET and smoothed == FALLING:
            _date_back(tracker, RISING, first)
        elif is_phase and state.value == RISING and smoothed == QUIET:
            _date_back(tracker, FALLING, first)
        state.value, state.settled = smoothed, first + 1
    tracker.decoded[now & wrap] = state.value
    if smoothed == state.value and unsmoothed == state.value:
        state.settled = now + 1
    state.settled = max(state.settled, now + 1 - tracker.reach)


@kernel()
def _report(decoder: Decoder, changes: Array, found: int) -> int:
    """Add the changes in the rows that both trackers have settled to the `found` before them."""
    progress, wrap = decoder.progress[0], len(decoder.recent) - 1
    settled = min(decoder.confinement.state[0].settled, decoder.phase.state[0].settled)
    for row in range(progress.reported, settled):
        confinement = decoder.confinement.decoded[row & wrap]
        phase = decoder.phase.decoded[row & wrap] if confinement == HIGH else QUIET
        if confinement != progress.confinement or phase != progress.phase:
            change = changes[found]
            change.row, change.confinement, change.phase = row, confinement, phase
            progress.confinement, progress.phase = confinement, phase
            found += 1
    progress.reported = settled
    return found


@kernel()
def decode(probabilities: Array, decoder: Decoder, changes: Array) -> int:
    """Take more rows, write the changes that they settle to `changes`, and return how many."""
    confinement, phase, recent = decoder.confinement, decoder.phase, decoder.recent
    progress, found = decoder.progress[0], 0
    for row in range(len(probabilities)):
        now = progress.seen
        progress.seen += 1
        likeliest = _likeliest(probabilities[row])
        if likeliest == GAP:
            progress.resumed = now + 1
            _restart(confinement, UNDECIDED, now)
            _restart(phase, QUIET, now)
        else:
            for number in range(recent.shape[1]):
                recent[now & (len(recent) - 1), number] = probabilities[row, number]
            smoothed = _smooth(confinement, recent, now, progress.resumed)
            _follow(confinement, confinement.values[likeliest], smoothed, now, is_phase=False)
            smoothed = _smooth(phase, recent, now, progress.resumed)
            _follow(phase, phase.values[likeliest], smoothed, now, is_phase=True)
        found = _report(decoder, changes, found)
    return found


@njit(cache=True)
def decode_rows(probabilities: Array, decoder: Decoder, changes: Array) -> int:
    """`decode`, for a caller in Python."""
    return decode(probabilities, decoder, changes)
