"""Scaling, fitted on training shots."""

from typing import Literal, Self

import numpy as np

from shotflow.config.base import Frozen
from shotflow.shots.shot import Array

KNEE_SHARE = 0.125  # of the typical magnitude: the log scale turns linear below this


class Scaler(Frozen):
    """`(f(x) - centre) / spread`, where f is `asinh(x / knee)` if the knee is above zero."""

    centre: tuple[float, ...]
    spread: tuple[float, ...]
    knee: tuple[float, ...]

    @classmethod
    def fit(
        cls, samples: Array, kind: Literal["robust", "standard"], log: list[bool] | None = None
    ) -> Self:
        """Fit on (sample, signal), passing over NaN."""
        rows = []
        for column, logged in zip(samples.T, log or [False] * samples.shape[1], strict=True):
            values, knee = column[~np.isnan(column)].astype(np.float64), 0.0
            if logged and values.any():
                knee = KNEE_SHARE * float(np.median(np.abs(values[values != 0])))
                values = np.arcsinh(values / knee)
            if not len(values):
                rows.append((0.0, 1.0, knee))
                continue
            low, middle, high = np.percentile(values, [25, 50, 75])
            centre, spread = (middle, high - low) if kind == "robust" else (values.mean(), 0.0)
            # A mostly idle actuator has no interquartile range, and a constant has no spread.
            spread = spread or (values.std() if np.ptp(values) else abs(centre) or 1.0)
            rows.append((centre, spread, knee))
        centres, spreads, knees = zip(*rows, strict=True)
        return cls(centre=centres, spread=spreads, knee=knees)

    def scale(self, values: Array) -> Array:
        scaled = np.array(values, np.float32)
        for column, knee in enumerate(self.knee):
            if knee:
                scaled[..., column] = np.arcsinh(scaled[..., column] / np.float32(knee))
        scaled -= np.array(self.centre, np.float32)
        scaled /= np.array(self.spread, np.float32)
        return scaled

    def unscale(self, scaled: Array) -> Array:
        values = scaled * np.array(self.spread) + np.array(self.centre)
        for column, knee in enumerate(self.knee):
            if knee:
                values[..., column] = knee * np.sinh(values[..., column])
        return np.asarray(values)
