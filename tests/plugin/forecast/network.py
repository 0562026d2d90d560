"""The task's networks, and its saved model."""

import numpy as np
import torch

from shotflow.models.model import Model
from shotflow.models.network import Network


class ForecastNetwork(Network):
    """A family gives `forward`, from (time, input) to (time)."""

    def forecast(self, shot):
        with torch.no_grad():
            return self(self.tensor(shot.inputs.copy())).cpu().numpy()

    def objective(self, shots, batch):
        def loss(rng):
            shot = shots.labelled[rng.integers(len(shots.labelled))]
            errors = self(self.tensor(shot.inputs.copy())) - self.tensor(shot.later.copy())
            return errors.abs().mean()

        return loss

    def validation_loss(self, shots):
        return float(np.mean([np.abs(self.forecast(shot) - shot.later).mean() for shot in shots]))


class ForecastModel(Model):
    def columns(self, shot):
        values = self.recipe.physical(self.network.forecast(shot))
        return {"time": shot.time, "forecast": np.where(shot.answerable, values, np.nan)}
