"""Short stretches of a signal in the training shots, which a sound shot resembles somewhere.

The range of a measure over a few shots must be wide, since their plasmas differ. Their hundreds of
stretches say much more exactly which kinds of fluctuation the diagnostic can show.
"""

import base64
import math
from typing import Self

import numpy as np

from shotflow.config.base import Frozen
from shotflow.shots.shot import Array

BLOCKS_IN_A_STRETCH = 3  # the median over these passes over one ELM
MOST_SPECIMENS = 600
MOST_JUDGED = 32  # stretches of one shot
NEIGHBOUR = 2  # the third nearest specimen counts, so that one odd stretch vouches for nothing
FAMILIAR_SHARE = 0.1  # of a shot's stretches; the rest may be a plasma that training never saw
DISTANCE_FACTOR = 2  # on the usual training shot's distance from the other shots
LEAST_SPREAD = 0.01  # of a measure


def log_changes(blocks: Array) -> dict[str, Array]:
    """The logarithm of each block's mean change over 1 to 16 samples, beside its level.

    `bend` is the change of the change over one sample.
    """
    changes = {f"over_{lag}": blocks[:, lag:] - blocks[:, :-lag] for lag in (1, 4, 8, 16)}
    changes["bend"] = np.diff(changes["over_1"])
    level = np.abs(blocks).mean(1)
    return {name: np.log(np.abs(one).mean(1) / level + 1e-7) for name, one in changes.items()}


def growth(sizes: dict[str, Array]) -> list[Array]:
    """How the `log_changes` grow with the time that they are taken over."""
    return [
        sizes["bend"] - sizes["over_1"],
        sizes["over_4"] - sizes["over_1"],
        sizes["over_8"] - sizes["over_4"],
        sizes["over_16"] - sizes["over_4"],
    ]


def _stretches(blocks: Array, most: int) -> Array:
    """An even sample of stretches, as (stretch, measure). No measure depends on the gain."""
    count = len(blocks) // BLOCKS_IN_A_STRETCH
    grouped = blocks[: count * BLOCKS_IN_A_STRETCH].reshape(count, BLOCKS_IN_A_STRETCH, -1)
    blocks = np.concatenate(grouped[:: math.ceil(count / most)])
    sizes, steps = log_changes(blocks), np.diff(blocks).astype(float)
    evenness = np.log(np.abs(steps).mean(1) / np.sqrt(np.square(steps).mean(1)))
    rises_less_falls = np.sign(steps).mean(1)
    measures = np.column_stack([sizes["over_1"], *growth(sizes), evenness, rises_less_falls])
    by_stretch = measures.reshape(-1, BLOCKS_IN_A_STRETCH, measures.shape[1])
    return np.sort(by_stretch, axis=1)[:, BLOCKS_IN_A_STRETCH // 2]


def _distance(stretches: Array, specimens: Array) -> float:
    """How far a shot's most familiar stretches lie from the specimens."""
    squares = np.square(specimens).sum(1) - 2 * stretches @ specimens.T
    nearest = np.partition(squares, NEIGHBOUR)[:, NEIGHBOUR] + np.square(stretches).sum(1)
    familiar = np.sort(nearest)[round(FAMILIAR_SHARE * (len(nearest) - 1))]
    return math.sqrt(max(familiar, 0))


class Specimens(Frozen):
    """An even sample of the training shots' stretches, and how far a sound shot lies from it."""

    centre: tuple[float, ...]
    spread: tuple[float, ...]
    scores: str
    """The specimens' standard scores, as float16 (specimen, measure) in base64."""
    farthest: float

    @classmethod
    def fit(cls, shots: list[Array], rare: float) -> Self | None:
        """From each training shot's blocks, passing over a `rare` share of the shots."""
        kept = [_stretches(blocks, max(1, MOST_SPECIMENS // len(shots))) for blocks in shots]
        owners = np.repeat(np.arange(len(shots)), [len(stretches) for stretches in kept])
        every = math.ceil(len(owners) / MOST_SPECIMENS)
        specimens, owners = np.concatenate(kept)[::every], owners[::every]
        if len(owners) - np.bincount(owners).max() <= NEIGHBOUR:
            return None
        centre, spread = specimens.mean(0), np.maximum(specimens.std(0), LEAST_SPREAD)
        scores = ((specimens - centre) / spread).astype("<f2")
        distances = []
        for shot, blocks in enumerate(shots):
            stretches = (_stretches(blocks, MOST_JUDGED) - centre) / spread
            distances.append(_distance(stretches, scores[owners != shot].astype(float)))
        usual_limit = DISTANCE_FACTOR * (1 + 1 / len(shots)) * np.median(distances)
        return cls(
            centre=centre.tolist(),
            spread=spread.tolist(),
            scores=base64.b64encode(scores.tobytes()).decode(),
            farthest=max(usual_limit, np.quantile(distances, 1 - rare, method="lower")),
        )

    def excludes(self, blocks: Array) -> bool:
        specimens = np.frombuffer(base64.b64decode(self.scores), "<f2").astype(float)
        stretches = (_stretches(blocks, MOST_JUDGED) - self.centre) / self.spread
        return _distance(stretches, specimens.reshape(-1, len(self.centre))) > self.farthest
