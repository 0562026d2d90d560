"""Bootstrap intervals over test shots and seeds."""

from collections.abc import Callable

import numpy as np

from shotflow.shots.shot import Array

DRAWS = 2000


def resampled(totals: Array, score: Callable[[Array], Array], seed: int = 0) -> Array:
    """Scores of resampled shots, each averaged over resampled seeds.

    `totals` is (seed, shot, ...) and adds over shots. Every call draws the same shots, so the
    difference of two results is a paired one; `seed` varies the draw of seeds alone.
    """
    seeds, shots = totals.shape[:2]
    counts = np.random.default_rng(0).multinomial(shots, np.full(shots, 1 / shots), DRAWS)
    scores = score(np.einsum("dn,sn...->ds...", counts, totals))
    chosen = np.random.default_rng(1 + seed).integers(seeds, size=(DRAWS, seeds))
    return np.asarray(np.take_along_axis(scores, chosen, 1).mean(1))


def interval(draws: Array) -> dict[str, float]:
    """The central 95%."""
    low, high = np.quantile(draws, [0.025, 0.975])
    return {"low": float(low), "high": float(high)}


def error_bars(middle: Array, low: Array, high: Array) -> Array:
    return np.maximum([np.subtract(middle, low), np.subtract(high, middle)], 0)
