"""How a signal fluctuates, whatever its gain. It tells one diagnostic from another machine's."""

from typing import Self

import numpy as np

from shotflow.config.base import Frozen
from shotflow.datasets.limits.specimens import Specimens, growth, log_changes
from shotflow.shots.shot import Array

BLOCK = 64  # samples that each measure is taken over
FEWEST_BLOCKS, MOST_BLOCKS = 5, 256
FEWEST_SHOTS = 3
PARTS = 6  # of a training shot, since a sound shot may be all L-mode, or all H-mode
RARE_PARTS = 0.2  # one shot's odd stretch, such as a disruption, sets no limit
LEAST_ROUGHNESS = 0.003  # of the level; a smoother signal has only its digitiser's texture
MARGIN = 0.1  # past the range of each measure, as a logarithm
FEW_SHOTS_MARGIN = 1.1  # a further one, over the number of shots after the first
RANGE_SHOTS = 5  # whole shots' range grows by a share of itself: this, over the number of shots
SHOTS_FOR_DISTANCE = 30  # with fewer, how the measures vary together is not known
DISTANCE_MARGIN = 1.05
LEAST_SPREAD = 0.03  # of a measure, so that shots which are all alike leave some room


def _quantile(values: Array, share: float) -> Array:
    """Of each row. On so few values, `np.quantile` spends its time on checks."""
    return np.sort(values)[..., round(share * (values.shape[-1] - 1))]


def _plasma_blocks(values: Array) -> Array:
    """An even sample of the blocks in which the signal is there, moves, and shows a plasma."""
    blocks = values[: len(values) // BLOCK * BLOCK].reshape(-1, BLOCK)
    blocks = blocks[:: len(blocks) // MOST_BLOCKS + 1]
    blocks = blocks[(np.abs(np.diff(blocks)) > 0).mean(1) > 0.25]
    blocks = blocks[~np.isnan(blocks).any(1)]
    level = np.abs(blocks).mean(1)
    return blocks[level > 0.1 * _quantile(level, 0.9)] if len(blocks) else blocks


def _parts(blocks: Array) -> list[Array]:
    length = max(len(blocks) // PARTS, FEWEST_BLOCKS)
    starts = np.linspace(0, len(blocks) - length, PARTS).astype(int)
    return [blocks[start : start + length] for start in starts]


def _measure(blocks: Array) -> Array:
    """Logarithms of ratios.

    Two say how rough the quietest blocks are, beside their level. Four say how a change grows
    with the time that it is taken over. The last says how far the level wanders.
    """
    level, sizes = np.abs(blocks).mean(1), log_changes(blocks)
    quietest = _quantile(np.array([sizes["over_1"], sizes["over_4"]]), 0.1)
    base = np.log(_quantile(np.abs(blocks), 0.5) + 1e-3 * level)
    wander = np.log(_quantile(base, 0.9) - _quantile(base, 0.1) + 0.05)
    return np.r_[quietest, _quantile(np.array(growth(sizes)), 0.5), wander]


def _range(measures: Array, rare: float) -> tuple[Array, Array]:
    low = np.quantile(measures, rare, axis=0, method="lower")
    return low, np.quantile(measures, 1 - rare, axis=0, method="higher")


def _distance(measures: Array, centre: Array, precision: Array) -> Array:
    offset = measures - centre
    return np.asarray(np.sqrt((offset @ precision * offset).sum(-1)))


def _shape(measures: Array) -> tuple[Array, Array]:
    covariance = np.cov(measures.T) + LEAST_SPREAD**2 * np.eye(measures.shape[1])
    return measures.mean(0), np.linalg.inv(covariance)


class Texture(Frozen):
    """The range of each measure in training shots and their parts, and a Mahalanobis distance."""

    low: tuple[float, ...]
    high: tuple[float, ...]
    centre: tuple[float, ...]
    precision: tuple[tuple[float, ...], ...]
    farthest: float | None
    specimens: Specimens | None = None

    @classmethod
    def fit(cls, shots: list[Array], rare: float) -> Self | None:
        """From one input's values in each training shot, passing over a `rare` share of shots."""
        usable = [blocks for blocks in map(_plasma_blocks, shots) if len(blocks) >= FEWEST_BLOCKS]
        wholes = np.array([_measure(blocks) for blocks in usable])
        if len(usable) < FEWEST_SHOTS or np.median(wholes[:, 0]) < np.log(LEAST_ROUGHNESS):
            return None
        parts = np.array([[_measure(part) for part in _parts(blocks)] for blocks in usable])
        openings, all_parts = parts[:, 0], np.concatenate(parts)
        low, high = _range(wholes, rare)
        unseen = (high - low) * RANGE_SHOTS / len(usable)
        # A shot that never leaves L-mode is like the others' openings.
        ends = [
            low - unseen,
            high + unseen,
            *_range(openings, rare),
            *_range(all_parts, RARE_PARTS),
        ]
        margin = MARGIN + FEW_SHOTS_MARGIN / (len(usable) - 1)
        measures = np.concatenate([wholes, openings])
        distances = _distance(measures, *_shape(measures))
        centre, precision = _shape(measures[distances <= np.quantile(distances, 1 - rare)])
        farthest = np.quantile(_distance(measures, centre, precision), 1 - rare, method="lower")
        knows_shape = len(usable) >= SHOTS_FOR_DISTANCE
        return cls(
            low=(np.min(ends, 0) - margin).tolist(),
            high=(np.max(ends, 0) + margin).tolist(),
            centre=centre.tolist(),
            precision=precision.tolist(),
            farthest=DISTANCE_MARGIN * max(farthest, 3.5) if knows_shape else None,
            specimens=Specimens.fit(usable, rare),
        )

    def excludes(self, values: Array) -> bool:
        if len(blocks := _plasma_blocks(values)) < FEWEST_BLOCKS:
            return False
        found = _measure(blocks)
        if (found < self.low).any() or (found > self.high).any():
            return True
        if self.specimens and self.specimens.excludes(blocks):
            return True
        distance = _distance(found, np.array(self.centre), np.array(self.precision))
        return self.farthest is not None and bool(distance > self.farthest)
