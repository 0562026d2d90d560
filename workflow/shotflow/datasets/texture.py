"""How a signal fluctuates, whatever its gain. It tells one diagnostic from another machine's."""

from typing import Self

import numpy as np

from shotflow.config.base import Frozen
from shotflow.shots.shot import Array

BLOCK = 64  # samples that each measure is taken over
FEWEST_BLOCKS, MOST_BLOCKS = 5, 256
FEWEST_SHOTS = 5
LEAST_ROUGHNESS = 0.003  # of the level; a smoother signal has only its digitiser's texture
MARGIN = 0.15  # past the training shots' range of each measure, as a logarithm
MARGIN_SHOTS = 6  # and a further share of that range: this, over the number of shots
SHOTS_FOR_DISTANCE = 30  # with fewer, how the measures vary together is not known
DISTANCE_MARGIN = 1.25
LEAST_SPREAD = 0.03  # of a measure, so that shots which are all alike leave some room


def _quantile(values: Array, share: float) -> Array:
    """Of each row. On so few values, `np.quantile` spends its time on checks."""
    return np.sort(values)[..., round(share * (values.shape[-1] - 1))]


def measure(values: Array) -> Array | None:
    """Logarithms of ratios, or None if too little of the signal is there, lit and moving.

    Two say how rough its quietest stretches are, beside its level. Four say how a change grows
    with the time that it is taken over. The last says how far the level wanders.
    """
    blocks = values[: len(values) // BLOCK * BLOCK].reshape(-1, BLOCK)
    blocks = blocks[:: len(blocks) // MOST_BLOCKS + 1]
    blocks = blocks[(np.abs(np.diff(blocks)) > 0).mean(1) > 0.25]
    blocks = blocks[~np.isnan(blocks).any(1)]
    if len(blocks) < FEWEST_BLOCKS:
        return None
    level = np.abs(blocks).mean(1)
    lit = level > 0.1 * _quantile(level, 0.9)  # and so not after the plasma has ended
    blocks, level = blocks[lit], level[lit]
    if len(blocks) < FEWEST_BLOCKS:
        return None
    changes = [blocks[:, lag:] - blocks[:, :-lag] for lag in (1, 4, 8, 16)]
    sizes = [np.abs(change).mean(1) / level for change in (*changes, np.diff(changes[0]))]
    over_1, over_4, over_8, over_16, bend = np.log(np.array(sizes) + 1e-7)
    quietest = _quantile(np.array([over_1, over_4]), 0.1)
    growth = [bend - over_1, over_4 - over_1, over_8 - over_4, over_16 - over_4]
    base = np.log(_quantile(np.abs(blocks), 0.5) + 1e-3 * level)
    wander = np.log(_quantile(base, 0.9) - _quantile(base, 0.1) + 0.05)
    return np.r_[quietest, _quantile(np.array(growth), 0.5), wander]


def _distance(measures: Array, centre: Array, precision: Array) -> Array:
    offset = measures - centre
    return np.asarray(np.sqrt((offset @ precision * offset).sum(-1)))


def _shape(measures: Array) -> tuple[Array, Array]:
    covariance = np.cov(measures.T) + LEAST_SPREAD**2 * np.eye(measures.shape[1])
    return measures.mean(0), np.linalg.inv(covariance)


class Texture(Frozen):
    """The training shots' range of each measure, and their Mahalanobis distance."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    centre: tuple[float, ...]
    precision: tuple[tuple[float, ...], ...]
    farthest: float | None

    @classmethod
    def fit(cls, shots: list[Array], rare: float) -> Self | None:
        """From one input's values in each training shot, passing over a `rare` share of shots."""
        measures = np.array([found for values in shots if (found := measure(values)) is not None])
        if len(measures) < FEWEST_SHOTS or np.median(measures[:, 0]) < np.log(LEAST_ROUGHNESS):
            return None
        low = np.quantile(measures, rare, axis=0, method="lower")
        high = np.quantile(measures, 1 - rare, axis=0, method="higher")
        margin = MARGIN + (high - low) * MARGIN_SHOTS / len(measures)
        distances = _distance(measures, *_shape(measures))
        centre, precision = _shape(measures[distances <= np.quantile(distances, 1 - rare)])
        farthest = np.quantile(_distance(measures, centre, precision), 1 - rare, method="lower")
        return cls(
            low=(low - margin).tolist(),
            high=(high + margin).tolist(),
            centre=centre.tolist(),
            precision=precision.tolist(),
            farthest=DISTANCE_MARGIN * max(farthest, 3.5)
            if len(measures) >= SHOTS_FOR_DISTANCE
            else None,
        )

    def excludes(self, values: Array) -> bool:
        if (found := measure(values)) is None:
            return False
        if (found < self.low).any() or (found > self.high).any():
            return True
        distance = _distance(found, np.array(self.centre), np.array(self.precision))
        return self.farthest is not None and bool(distance > self.farthest)
