"""The test signal on which an export is compared with its model."""

import numpy as np

from shotflow.datasets.recipe import Recipe
from shotflow.shots.shot import Array


def probe(recipe: Recipe, samples: int, seed: int) -> Array:
    """Wandering, noisy inputs of the size that training saw, in physical units."""
    rng, channels = np.random.default_rng(seed), len(recipe.signals.inputs)
    knots = np.linspace(0, samples, 20)
    slow = [np.interp(np.arange(samples), knots, rng.uniform(-1, 1, 20)) for _ in range(channels)]
    scaled = np.column_stack(slow) + 0.1 * rng.standard_normal((samples, channels))
    values = recipe.scaler.unscale(scaled)
    for column, signal, limits in zip(
        values.T, recipe.signals.inputs.values(), recipe.limits, strict=True
    ):
        if limits.leap:  # each change is too small for a leap, and too large for a stuck input
            drift = np.diff(column, prepend=column[0]).clip(-limits.leap / 8, limits.leap / 8)
            ripple = np.arange(samples) % 2 * np.copysign(limits.leap / 3, column[0])
            column[:] = column[0] + drift.cumsum() + ripple
        # Valid input, which is folded back at the limits, since clipping would look stuck.
        low = max(limits.low, 0 if signal.sign == "abs" else -np.inf)
        low, high = _narrowed(low, limits.high, *signal.range)
        if signal.saturation:
            low, high = _narrowed(low, high, -signal.saturation, signal.saturation)
        if limits.floor and limits.polarity:
            bright = (2 * limits.floor, None) if limits.polarity > 0 else (None, -2 * limits.floor)
            low, high = _narrowed(low, high, *bright)
        dark = np.abs(column) < 2 * limits.floor
        column[dark] += np.copysign(2 * limits.floor, column[dark])
        column[:] = np.where(column < low, 2 * low - column, column)
        column[:] = np.where(column > high, high - (column - high) % (high - low), column)
    return values.astype(np.float32)


def _narrowed(
    low: float, high: float, least: float | None, most: float | None
) -> tuple[float, float]:
    return low if least is None else max(low, least), high if most is None else min(high, most)
