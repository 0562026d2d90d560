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
        extremes = [(x.min(0), x.max(0), _change(x, span).max(0, initial=0)) for x in shots]
        lows, highs, changes = np.array(extremes).transpose(1, 0, 2)
        low = np.quantile(lows, RARE, axis=0, method="lower")
        high = np.quantile(highs, 1 - RARE, axis=0, method="higher")
        change = np.quantile(changes, 1 - RARE, axis=0, method="higher")
        on = ON_SHARE * np.maximum(np.abs(high - zero), np.abs(low - zero))
        together = np.zeros((len(zero), len(zero)))
        for inputs in shots:
            active = (np.abs(inputs - zero) > on).astype(np.float32)
            together += active.T @ active > 0
        margin = LEVEL_MARGIN * (high - low) + LEVEL_SLACK
        rare = np.floor(RARE * len(extremes))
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
        bounds = [(LOWER, -1, np.array(self.low)), (HIGHER, 1, np.array(self.high))]
        if signs:
            low, high = (end - np.array(self.zero) for end in self.seen)
            for reason, side, near, far in ((NEGATIVE, -1, -low, high), (POSITIVE, 1, high, -low)):
                reach = 1.5 * np.maximum(near, 0) + 0.002 * far + LEVEL_SLACK
                reach = np.where(near < UNDERSHOOT * far, reach, np.inf)
                bounds.append((reason, side, np.array(self.zero) + side * reach))
        extremes = {-1: inputs.min(0), 1: inputs.max(0)}
        return [
            Flag(names[column], reason, start, stop)
            for reason, side, bound in bounds
            for column in np.flatnonzero(side * extremes[side] > side * bound)
            for start, stop in runs(side * inputs[:, column] > side * bound[column])
        ]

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
                note(
                    name, "changes faster than in training", np.r_[np.zeros(self.span, bool), fast]
                )
        zero, on = np.array(self.zero), np.array(self.on)
        ever = np.maximum(most - zero, zero - least) > on
        for pair in (list(pair) for pair in self.unseen if ever[list(pair)].all()):
            both = (np.abs(inputs[:, pair] - zero[pair]) > on[pair]).all(1)
            note(" + ".join(names[i] for i in pair), "on together, unlike in training", both)
        return sorted(found, key=lambda flag: flag.start)
