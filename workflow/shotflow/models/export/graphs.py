"""A model as torch modules with no NumPy or Numba in them, which is what ONNX can trace.

Each takes and gives physical values: the scalers and the calibration are inside. Where an
input is missing or faulty, the outputs are NaN.
"""

import torch
from torch import Tensor, nn

from shotflow.models.card import Card
from shotflow.models.export.faults import tame, unusable_rows
from shotflow.models.network import Network


class Graph(nn.Module):
    def __init__(self, card: Card, network: Network) -> None:
        super().__init__()
        self.card, self.recipe, self.network = card, card.recipe, network

    def scale(self, values: Tensor) -> Tensor:
        knee, centre, spread = (
            torch.tensor(getattr(self.recipe.scaler, key)) for key in ("knee", "centre", "spread")
        )
        if any(self.recipe.scaler.knee):
            values = torch.where(
                knee > 0, torch.asinh(values / torch.where(knee > 0, knee, 1)), values
            )
        return (values - centre) / spread

    def scale_checked(self, values: Tensor) -> tuple[Tensor, Tensor]:
        """(series, time, input) scaled, with zeros for bad values, and the unusable rows."""
        good = tame(values, self.recipe)
        scaled = torch.where(good, self.scale(torch.where(good, values, 0)), 0)
        return scaled, unusable_rows(values, self.recipe)

    def finish(self, outputs: Tensor) -> Tensor:
        """From the network's outputs to the model's answers."""
        raise NotImplementedError
