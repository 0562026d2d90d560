"""What all response networks share: a curve for each target, read at any times."""

from dataclasses import dataclass

import numpy as np
import torch

from shotflow.datasets.prepare import Prepared
from shotflow.models.network import Network
from shotflow.response.metrics import mean
from shotflow.response.recipe import MeasuredShot, ResponseRecipe
from shotflow.shots.shot import Array


def interpolate(values: Array, position: Array) -> Array:
    """Rows of `values` at fractional row numbers. The end rows hold beyond the ends."""
    rows = np.arange(len(values))
    return np.stack([np.interp(position, rows, column) for column in values.T]).T


def dense_targets(shot: MeasuredShot, start: int, length: int, dtype: type = np.float32) -> Array:
    """A window's targets, interpolated to every sample, with NaN outside their span."""
    index = start + np.arange(length)
    dense: Array = np.full((length, shot.targets.shape[1]), np.nan, dtype)
    for column, values in enumerate(shot.targets.T):
        if (measured := ~np.isnan(values)).any():
            position = (shot.target_time[measured] - shot.start) * shot.rate
            dense[:, column] = np.interp(index, position.round(), values[measured], np.nan, np.nan)
    dense[(index >= len(shot.valid)) | ~shot.valid.take(index, mode="clip")] = np.nan
    return dense


@dataclass(frozen=True)
class Curves:
    """Scaled predictions (point, target), `spacing` samples apart from a shot's first sample."""

    values: Array
    spread: Array
    """The size of the error that the network expects, up to a factor a target."""
    spacing: int = 1

    def at(self, shot: Prepared, time: Array) -> tuple[Array, Array]:
        position = (time - shot.start) * shot.rate / self.spacing
        return interpolate(self.values, position), interpolate(self.spread, position)

    def dense(self, samples: int) -> tuple[Array, Array]:
        """The same as `at` for every sample, ten times as quick."""
        both = np.hstack([self.values, self.spread]).T
        ends = np.stack([both, np.diff(both, append=both[:, -1:])], -1)
        shares = np.stack([np.ones(self.spacing), np.arange(self.spacing) / self.spacing])
        fine = (ends.reshape(-1, 2) @ shares.astype(np.float32)).reshape(len(both), -1)
        values, spread = np.split(fine[:, :samples], 2)
        return values.T, spread.T


class ResponseNetwork(Network[MeasuredShot]):
    """The base of response networks. A subclass gives `curves` and `objective`."""

    recipe: ResponseRecipe

    @property
    def learns_from_unlabelled(self) -> bool:
        return False

    def curves(self, inputs: Array) -> Curves:
        """Predict one whole discharge from its scaled inputs."""
        raise NotImplementedError

    def at(self, shot: Prepared, time: Array | None = None) -> tuple[Array, Array]:
        """The values and their spread at these times, or at every sample."""
        with torch.no_grad():
            curves = self.curves(shot.inputs)
        return curves.dense(len(shot.inputs)) if time is None else curves.at(shot, time)

    def validation_loss(self, shots: list[MeasuredShot]) -> float:
        """The mean of the targets' MSE."""
        errors = np.concatenate([self.at(s, s.target_time)[0] - s.targets for s in shots])
        measured = ~np.isnan(np.concatenate([shot.targets for shot in shots]))
        if not np.isfinite(errors[measured]).all():
            return float("inf")
        return float(mean(mean(errors**2)))
