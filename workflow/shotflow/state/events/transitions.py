"""Score transitions: by the paper's rule, and with a one-to-one match.

Settings are in seconds. Transitions are found as row numbers, `step` seconds apart.
"""

import math
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from shotflow.shots.shot import UNLABELLED, Array
from shotflow.state.card import EventRule, StateCalibration
from shotflow.state.events.decoding import (
    GAP,
    HIGH,
    LOW,
    NEITHER,
    QUIET,
    RISING,
    Meanings,
    confinement_of,
    elm_phase_of,
    knows_elms,
    knows_h_mode,
)
from shotflow.state.events.tracker import decision_step, decisions_in, find_events, meanings_of
from shotflow.state.recipe import StateRecipe

Kind = Literal["L-H", "H-ELM"]
Shots = list[tuple[Array, Array]]
"""Each shot's true labels and predicted probabilities."""
PAPER_STEP = 50e-6
TRUE_LENGTH = 150e-6  # as in the paper, a labelled mode must last this long to count
TOLERANCES = {"L-H": 2e-3, "H-ELM": 200e-6}
SMOOTHINGS = {"L-H": (50e-6, 150e-6, 300e-6, 600e-6, 1.2e-3), "H-ELM": (50e-6, 100e-6, 150e-6)}
LENGTHS = {"L-H": (*SMOOTHINGS["L-H"], 2.4e-3), "H-ELM": SMOOTHINGS["H-ELM"]}
PAST_FLICKER = 3  # decisions; one or two can be wrong however far apart they are


@dataclass(frozen=True)
class Tally:
    """Counts that pool over shots."""

    right: int = 0
    """Of the predicted transitions, those that have a true one near."""
    predicted: int = 0
    found: int = 0
    """Of the true transitions, those that have a predicted one near."""
    true: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            right=self.right + other.right,
            predicted=self.predicted + other.predicted,
            found=self.found + other.found,
            true=self.true + other.true,
        )

    @property
    def scores(self) -> dict[str, float]:
        precision, recall = self.right / max(self.predicted, 1), self.found / max(self.true, 1)
        f1 = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
        return {"precision": precision, "recall": recall, "f1": f1}


def can_find(meanings: Meanings, kind: Kind) -> bool:
    return knows_h_mode(meanings) if kind == "L-H" else knows_elms(meanings)


def rows_within(seconds: float, step: float) -> int:
    """How many rows apart two transitions can be, and still be within `seconds`."""
    return math.floor(seconds / step + 1e-6)


def candidate_rules(kind: Kind, step: float) -> list[EventRule]:
    """Each distinct smoothing and length that this step allows, the quickest first."""
    smoothings = sorted({decisions_in(time, step) for time in SMOOTHINGS[kind]})
    lengths = sorted({decisions_in(time, step) for time in LENGTHS[kind]} | {PAST_FLICKER})
    grid = sorted(product(smoothings, lengths), key=sum)
    return [EventRule(smoothing=smoothing, length=length) for smoothing, length in grid]


def smoothed_classes(probabilities: Array, smoothing: int) -> Array:
    """The likeliest class after a trailing mean, or UNLABELLED in a gap."""
    total = np.nancumsum(probabilities, 0, np.float64)
    total[smoothing:] = total[smoothing:] - total[:-smoothing]
    return np.where(np.isnan(probabilities[:, 0]), UNLABELLED, total.argmax(1))


def paper_transitions(labels: Array, meanings: Meanings, kind: Kind, length: int) -> Array:
    """Where `length` samples of the old state are followed by `length` of the new."""
    if kind == "L-H":
        modes = np.where(labels == UNLABELLED, GAP, confinement_of(meanings)[labels])
        # As in the events, dither continues the mode before it.
        last_mode_row = np.maximum.accumulate(np.where(modes == NEITHER, 0, np.arange(len(modes))))
        modes = modes[last_mode_row]
        old, new = modes == LOW, modes == HIGH
    else:
        phases, known = elm_phase_of(meanings), labels != UNLABELLED
        quiet = np.array(meanings) == "H" if "H" in meanings else phases == QUIET
        old, new = known & quiet[labels], known & (phases[labels] == RISING)
    old_so_far, new_so_far = np.r_[0, np.cumsum(old)], np.r_[0, np.cumsum(new)]
    rows = np.arange(length, len(labels) - length + 1)
    old_before = old_so_far[rows] - old_so_far[rows - length]
    new_after = new_so_far[rows + length] - new_so_far[rows]
    return rows[(old_before == length) & (new_after == length)]


def paper_tally(true: Array, predicted: Array, left: int, right: int) -> Tally:
    """A transition at i is hit by any of the other kind in [i - left, i + right]."""

    def hits(these: Array, those: Array) -> int:
        first = np.searchsorted(those, these - left)
        stop = np.searchsorted(those, these + right, "right")
        return int((stop > first).sum())

    return Tally(
        right=hits(predicted, true),
        predicted=len(predicted),
        found=hits(true, predicted),
        true=len(true),
    )


def match(true: Array, predicted: Array, tolerance: float) -> Array:
    """Pair nearest first, each transition once. Returns predicted minus true for each pair."""
    first = np.searchsorted(predicted, true - tolerance)
    stop = np.searchsorted(predicted, true + tolerance, "right")
    near = [(t, p) for t in range(len(true)) for p in range(first[t], stop[t])]
    errors: dict[int, float] = {}
    taken = set()
    for t, p in sorted(near, key=lambda pair: abs(predicted[pair[1]] - true[pair[0]])):
        if t not in errors and p not in taken:
            errors[t] = predicted[p] - true[t]
            taken.add(p)
    return np.array(list(errors.values()))


def matched(
    shots: Shots,
    meanings: Meanings,
    kind: Kind,
    rules: StateCalibration,
    tolerance: float,
    step: float,
) -> tuple[Tally, Array]:
    """Match the events that a model would report to the labels' own, with their timing errors.

    The tolerance and the errors are in seconds.
    """
    name = "L-H" if kind == "L-H" else "ELM_start"
    true_rules = StateCalibration(confinement=EventRule(length=decisions_in(TRUE_LENGTH, step)))

    def rows(probabilities: Array, calibration: StateCalibration) -> Array:
        events = find_events(probabilities, meanings, calibration)
        return np.array([event.time for event in events if event.event == name], int)

    tally, errors = Tally(), []
    for labels, probabilities in shots:
        one_hot = labels[:, None] == np.arange(len(meanings))
        true = rows(one_hot, true_rules)
        predicted = rows(probabilities, rules)
        predicted = predicted[labels[predicted] >= 0]
        errors.append(match(true, predicted, rows_within(tolerance, step)))
        pairs = len(errors[-1])
        tally += Tally(right=pairs, predicted=len(predicted), found=pairs, true=len(true))
    return tally, np.concatenate(errors) * step


def choose_rule(
    shots: Shots,
    meanings: Meanings,
    kind: Kind,
    step: float = PAPER_STEP,
    confinement: EventRule | None = None,
) -> EventRule:
    """The smoothing and length with the best matched F1; the quickest, in a tie.

    ELMs count only inside H-modes, so their rule depends on the rule for `confinement`.
    """

    def f1(rule: EventRule) -> float:
        rules = StateCalibration(confinement=confinement or rule, elms=rule)
        tally, _ = matched(shots, meanings, kind, rules, TOLERANCES[kind], step)
        return tally.scores["f1"]

    return max(candidate_rules(kind, step), key=f1)


def choose_rules(shots: Shots, recipe: StateRecipe) -> StateCalibration:
    meanings, step = meanings_of(recipe), decision_step(recipe)
    confinement = choose_rule(shots, meanings, "L-H", step)
    elms = choose_rule(shots, meanings, "H-ELM", step, confinement)
    return StateCalibration(confinement=confinement, elms=elms)
