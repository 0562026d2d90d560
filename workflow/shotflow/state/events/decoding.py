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
from shotflow.state.card import StateCalibration
from shotflow.state.features import kernel

Meanings = tuple[Meaning | None, ...]
"""What each of a model's classes is physically."""

CONFINEMENT, PHASE = 0, 1  # the trackers
GAP = -2  # the model gave no answer
UNDECIDED = -1  # it has, but no confinement has lasted long enough yet
LOW, HIGH, NEITHER = 0, 1, 2
QUIET, RISING, FALLING = 0, 1, 2
# Columns of `rules`, which has a row a tracker. REACH is how far back a change can be dated.
SMOOTHING, LENGTH, REACH = range(3)
# Columns of `trackers`: the value; the smoothed class's group, and for how many rows it has
# been that; and the number of rows that can no longer change.
VALUE, CANDIDATE, LASTED, SETTLED = range(4)
# Entries of `progress`: the rows seen, the first row since the last gap, the rows reported, and
# the last reported confinement and phase.
SEEN, RESUMED, REPORTED, LAST_CONFINEMENT, LAST_PHASE = range(5)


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


@njit(cache=True, inline="always")
def _likeliest(scores: Array, row: int) -> int:
    """The class with the highest score, or GAP if the row is NaN or zero."""
    best, most = GAP, 0.0
    for number in range(scores.shape[1]):
        if scores[row, number] > most:
            best, most = number, scores[row, number]
    return best


@njit(cache=True, inline="always")
def _date_back(tracker: int, value: int, stop: int, least: int, raw: Array, decoded: Array) -> int:
    """Give `value` to the rows just before `stop` that had it unsmoothed; return the first."""
    ring = raw.shape[1] - 1
    while stop > least and raw[tracker, (stop - 1) & ring] == value:
        stop -= 1
        decoded[tracker, stop & ring] = value
    return stop


@njit(cache=True, inline="always")
def _follow(
    tracker: int, group: int, now: int, rules: Array, trackers: Array, raw: Array, decoded: Array
) -> None:
    """Advance one tracker by the row `now`, whose smoothed class is in `group`."""
    ring, length = raw.shape[1] - 1, rules[tracker, LENGTH]
    value, settled = trackers[tracker, VALUE], trackers[tracker, SETTLED]
    lasted = trackers[tracker, LASTED] + 1 if group == trackers[tracker, CANDIDATE] else 1
    if lasted == length and group != value:
        first = now - length + 1
        for row in range(first, now):
            decoded[tracker, row & ring] = group
        # A trailing mean turns late, so the unsmoothed classes say when the change began.
        first = _date_back(tracker, group, first, settled, raw, decoded)
        # An ELM's edge that is too brief to count by itself still places the peak.
        if tracker == PHASE and value == QUIET and group == FALLING:
            _date_back(tracker, RISING, first, settled, raw, decoded)
        elif tracker == PHASE and value == RISING and group == QUIET:
            _date_back(tracker, FALLING, first, settled, raw, decoded)
        value, settled = group, first + 1
    decoded[tracker, now & ring] = value
    if group == value and raw[tracker, now & ring] == value:
        settled = now + 1
    trackers[tracker, VALUE], trackers[tracker, CANDIDATE] = value, group
    trackers[tracker, LASTED] = lasted
    trackers[tracker, SETTLED] = max(settled, now + 1 - rules[tracker, REACH])


@njit(cache=True, inline="always")
def _report(trackers: Array, decoded: Array, progress: Array, changes: Array, found: int) -> int:
    """Add the changes in the rows that both trackers have settled."""
    ring = decoded.shape[1] - 1
    settled = min(trackers[CONFINEMENT, SETTLED], trackers[PHASE, SETTLED])
    for row in range(progress[REPORTED], settled):
        confinement = decoded[CONFINEMENT, row & ring]
        phase = decoded[PHASE, row & ring] if confinement == HIGH else QUIET
        if confinement != progress[LAST_CONFINEMENT] or phase != progress[LAST_PHASE]:
            changes[found, 0], changes[found, 1], changes[found, 2] = row, confinement, phase
            progress[LAST_CONFINEMENT], progress[LAST_PHASE] = confinement, phase
            found += 1
    progress[REPORTED] = settled
    return found


@kernel()
def advance_trackers(
    probabilities: Array,
    groups: Array,
    rules: Array,
    recent: Array,
    totals: Array,
    raw: Array,
    decoded: Array,
    trackers: Array,
    progress: Array,
    changes: Array,
) -> int:
    """Take more rows, and return how many (row, confinement, phase) went to `changes`.

    `recent` (the probabilities), `raw` (each tracker's unsmoothed group) and `decoded` are rings
    of the latest rows, a power of two long. `totals` sums the rows that each tracker smooths.
    """
    found, ring = 0, len(recent) - 1
    for row in range(len(probabilities)):
        now, likeliest = progress[SEEN], _likeliest(probabilities, row)
        progress[SEEN] = now + 1
        if likeliest == GAP:  # nothing carries across it
            progress[RESUMED] = now + 1
            trackers[CONFINEMENT, VALUE], trackers[PHASE, VALUE] = UNDECIDED, QUIET
            for tracker in range(len(trackers)):
                trackers[tracker, CANDIDATE], trackers[tracker, SETTLED] = GAP, now + 1
                decoded[tracker, now & ring] = GAP
                for number in range(totals.shape[1]):
                    totals[tracker, number] = 0
        else:
            for tracker in range(len(trackers)):
                oldest = now - rules[tracker, SMOOTHING]
                for number in range(totals.shape[1]):
                    if oldest >= progress[RESUMED]:
                        totals[tracker, number] -= recent[oldest & ring, number]
                    totals[tracker, number] += probabilities[row, number]
                    recent[now & ring, number] = probabilities[row, number]
                raw[tracker, now & ring] = groups[tracker, likeliest]
                group = groups[tracker, _likeliest(totals, tracker)]
                _follow(tracker, group, now, rules, trackers, raw, decoded)
        found = _report(trackers, decoded, progress, changes, found)
    return found


class TrackerArrays(NamedTuple):
    """What `advance_trackers` takes between the probabilities and the changes."""

    groups: Array
    rules: Array
    recent: Array
    totals: Array
    raw: Array
    decoded: Array
    trackers: Array
    progress: Array


def new_trackers(meanings: Meanings, calibration: StateCalibration) -> TrackerArrays:
    groups = np.stack([confinement_of(meanings), elm_phase_of(meanings)])
    if "H" not in meanings:  # such a model cannot say where ELMs are impossible
        groups[CONFINEMENT] = HIGH
    rules = np.array(
        [
            (rule.smoothing, rule.length, rule.smoothing + 2 * rule.length)
            for rule in (calibration.confinement, calibration.elms)
        ]
    )
    size = 2 ** int(rules[:, REACH].max() + 1).bit_length()
    recent, totals = np.zeros((size, len(meanings)), np.float32), np.zeros(groups.shape)
    raw, decoded = np.zeros((2, size), np.int64), np.zeros((2, size), np.int64)
    trackers = np.array([[UNDECIDED, GAP, 0, 0], [QUIET, GAP, 0, 0]])
    progress = np.array([0, 0, 0, UNDECIDED, QUIET])
    return TrackerArrays(groups, rules, recent, totals, raw, decoded, trackers, progress)
