"""Score transitions: by the paper's rule, and with a one-to-one match. Times count decisions."""

from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from shotflow.datasets.prepare import Recipe
from shotflow.deploy.calibration import Calibration, EventRule
from shotflow.shots.shot import Array
from shotflow.state.events import HIGH, LOW, RISING, confinement_of, elm_phase_of, find_events

Kind = Literal["L-H", "H-ELM"]
Shots = list[tuple[Array, Array]]
"""Each shot's true labels and predicted probabilities."""
TRUE_RULES = Calibration(confinement=EventRule(length=3))  # the paper's 150 us
TOLERANCES = {"L-H": 40, "H-ELM": 4}
SMOOTHINGS = {"L-H": (1, 3, 6, 12, 24), "H-ELM": (1, 2, 3)}
LENGTHS = {"L-H": (1, 3, 6, 12, 24, 48), "H-ELM": (1, 2, 3)}


@dataclass(frozen=True)
class Tally:
    """Counts that pool over shots."""

    right: int = 0
    predicted: int = 0
    found: int = 0
    true: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )

    @property
    def scores(self) -> dict[str, float]:
        precision, recall = self.right / max(self.predicted, 1), self.found / max(self.true, 1)
        f1 = 2 * precision * recall / (precision + recall) if precision + recall else 0.0
        return {"precision": precision, "recall": recall, "f1": f1}


def smoothed_classes(probabilities: Array, smoothing: int) -> Array:
    total = np.cumsum(probabilities, 0, np.float64)
    total[smoothing:] = total[smoothing:] - total[:-smoothing]
    return total.argmax(1)


def paper_transitions(labels: Array, classes: tuple[str, ...], kind: Kind, length: int) -> Array:
    """Where `length` samples of the old state are followed by `length` of the new."""
    if kind == "L-H":
        old, new = confinement_of(classes) == LOW, confinement_of(classes) == HIGH
    else:
        new = elm_phase_of(classes) == RISING
        old = np.array(classes) == "H" if "H" in classes else elm_phase_of(classes) == 0
    before, after = (np.r_[0, np.cumsum(side[labels] & (labels >= 0))] for side in (old, new))
    at = np.arange(length, len(labels) - length + 1)
    return at[
        (before[at] - before[at - length] == length) & (after[at + length] - after[at] == length)
    ]


def paper_tally(true: Array, predicted: Array, left: int, right: int) -> Tally:
    """A transition at i is hit by any of the other kind in [i - left, i + right]."""

    def hits(these: Array, those: Array) -> int:
        inside = np.searchsorted(those, these + right, "right") - np.searchsorted(
            those, these - left
        )
        return int((inside > 0).sum())

    return Tally(hits(predicted, true), len(predicted), hits(true, predicted), len(true))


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
    shots: Shots, classes: tuple[str, ...], kind: Kind, rules: Calibration, tolerance: float
) -> tuple[Tally, Array]:
    """Match the events that a model would report to the labels' own, with their timing errors."""
    name = "L-H" if kind == "L-H" else "ELM_start"

    def rows(probabilities: Array, calibration: Calibration) -> Array:
        events = find_events(probabilities, classes, calibration)
        return np.array([event.time for event in events if event.event == name], int)

    tally, errors = Tally(), []
    for labels, probabilities in shots:
        true = rows(labels[:, None] == np.arange(len(classes)), TRUE_RULES)
        predicted = rows(probabilities, rules)
        predicted = predicted[labels[predicted] >= 0]
        errors.append(match(true, predicted, tolerance))
        tally += Tally(len(errors[-1]), len(predicted), len(errors[-1]), len(true))
    return tally, np.concatenate(errors)


def choose_rule(shots: Shots, classes: tuple[str, ...], kind: Kind) -> EventRule:
    """The smoothing and length with the best matched F1; the quickest, in a tie."""

    def f1(rule: EventRule) -> float:
        rules = Calibration(confinement=rule, elms=rule)
        return matched(shots, classes, kind, rules, TOLERANCES[kind])[0].scores["f1"]

    grid = sorted(product(SMOOTHINGS[kind], LENGTHS[kind]), key=sum)
    return max((EventRule(smoothing=k, length=m) for k, m in grid), key=f1)


def choose_rules(shots: Shots, recipe: Recipe) -> Calibration:
    return Calibration(
        confinement=choose_rule(shots, recipe.outputs, "L-H"),
        elms=choose_rule(shots, recipe.outputs, "H-ELM"),
    )
