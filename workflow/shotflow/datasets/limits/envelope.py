"""What training saw, so that prediction can flag input that lies outside it.

Three things are watched: each input's level, how fast it moves, and which actuators are on
together. Limits come from each shot's extremes and pass over the rarest shots, since a model
learns little from a fault that it met once or twice.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from shotflow.config.base import Frozen
from shotflow.shots.shot import Array, runs

RARE = 0.02  # of the training shots
LEVEL_MARGIN = 0.15  # of the range
CHANGE_MARGIN = 2.0
LEVEL_SLACK = 1e-3  # scaled, so that a constant has some room
ON_SHARE = 0.05  # of an actuator's greatest value
UNDERSHOOT = 0.1  # of the range: how far noise or a filter takes a power past zero
LOWER, HIGHER = "lower than in training", "higher than in training"
NEGATIVE, POSITIVE = "negative, unlike in training", "positive, unlike in training"


@dataclass(frozen=True)
class Flag:
    signal: str
    reason: str
    start: int
    end: int
    """One past the last sample."""


def _change(inputs: Array, span: int) -> Array:
    return np.abs(inputs[span:] - inputs[:-span])


def _reach_past_zero(this_side: Array, other_side: Array) -> Array:
    """How far inputs may go to one side of zero, given how far they went to each in training."""
    reach = 1.5 * np.maximum(this_side, 0) + 0.002 * other_side + LEVEL_SLACK
    return np.where(this_side < UNDERSHOOT * other_side, reach, np.inf)


class Envelope(Frozen):
    """Limits on scaled inputs, a value an input."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    change: tuple[float, ...]
    span: int
    """The samples that a change is taken over; over one alone, noise would hide an excursion."""
    zero: tuple[float, ...]
    on: tuple[float, ...]
    """How far from zero an input must be to count as on."""
    unseen: tuple[tuple[int, int], ...]
    """Pairs of inputs that were each on in training, but hardly ever together."""

    @classmethod
    def fit(cls, shots: list[Array], zero: Array, span: int) -> Self:
        """Fit on the training shots' scaled inputs. `zero` is a physical zero, scaled."""
        lows = np.array([inputs.min(0) for inputs in shots])
        highs = np.array([inputs.max(0) for inputs in shots])
        changes = np.array([_change(inputs, span).max(0, initial=0) for inputs in shots])
        low = np.quantile(lows, RARE, axis=0, method="lower")
        high = np.quantile(highs, 1 - RARE, axis=0, method="higher")
        change = np.quantile(changes, 1 - RARE, axis=0, method="higher")
        on = ON_SHARE * np.maximum(np.abs(high - zero), np.abs(low - zero))
        together = np.zeros((len(zero), len(zero)))
        for inputs in shots:
            active = (np.abs(inputs - zero) > on).astype(np.float32)
            together[active.T @ active > 0] += 1
        margin = LEVEL_MARGIN * (high - low) + LEVEL_SLACK
        rare = np.floor(RARE * len(shots))
        return cls(
            low=(low - margin).tolist(),
            high=(high + margin).tolist(),
            change=(CHANGE_MARGIN * change + 1e-3).tolist(),
            span=span,
            zero=zero.tolist(),
            on=on.tolist(),
            unseen=tuple(
                (a, b)
                for a, b in combinations(range(len(zero)), 2)
                if together[a, b] <= rare < min(together[a, a], together[b, b])
            ),
        )

    @property
    def seen(self) -> tuple[Array, Array]:
        """The least and greatest values in training, without the margins."""
        low, high = np.array(self.low) + LEVEL_SLACK, np.array(self.high) - LEVEL_SLACK
        margin = LEVEL_MARGIN * (high - low) / (1 + 2 * LEVEL_MARGIN)
        return low + margin, high - margin

    def level_flags(self, inputs: Array, names: list[str], signs: bool) -> list[Flag]:
        """With `signs`, no margin lets an input that kept to one side of zero cross it."""
        least, most = inputs.min(0), inputs.max(0)

        def below(reason: str, bounds: Array) -> list[Flag]:
            return [
                Flag(names[column], reason, start, stop)
                for column in np.flatnonzero(least < bounds)
                for start, stop in runs(inputs[:, column] < bounds[column])
            ]

        def above(reason: str, bounds: Array) -> list[Flag]:
            return [
                Flag(names[column], reason, start, stop)
                for column in np.flatnonzero(most > bounds)
                for start, stop in runs(inputs[:, column] > bounds[column])
            ]

        flags = below(LOWER, np.array(self.low)) + above(HIGHER, np.array(self.high))
        if signs:
            zero, (low, high) = np.array(self.zero), self.seen
            flags += below(NEGATIVE, zero - _reach_past_zero(zero - low, high - zero))
            flags += above(POSITIVE, zero + _reach_past_zero(high - zero, zero - low))
        return flags

    def flags(self, inputs: Array, names: list[str], signs: bool = False) -> list[Flag]:
        """Each stretch of samples that lies outside, by signal and in time order."""
        found = self.level_flags(inputs, names, signs)

        def note(signal: str, reason: str, outside: Array) -> None:
            found.extend(Flag(signal, reason, start, stop) for start, stop in runs(outside))

        least, most = inputs.min(0), inputs.max(0)
        for column, name in enumerate(names):
            values = inputs[:, column]
            if most[column] - least[column] > self.change[column]:
                fast = _change(values, self.span) > self.change[column]
                note(name, "changes faster than in training", np.pad(fast, (self.span, 0)))
        zero, on = np.array(self.zero), np.array(self.on)
        ever = np.maximum(most - zero, zero - least) > on
        for pair in (list(pair) for pair in self.unseen if ever[list(pair)].all()):
            both = (np.abs(inputs[:, pair] - zero[pair]) > on[pair]).all(1)
            note(" + ".join(names[i] for i in pair), "on together, unlike in training", both)
        return sorted(found, key=lambda flag: flag.start)
