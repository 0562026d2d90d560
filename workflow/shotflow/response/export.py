"""Write a response model as ONNX."""

from pathlib import Path

import torch
from torch import Tensor

from shotflow.errors import ShotflowError
from shotflow.models.export.graphs import Graph
from shotflow.models.export.write import write_graph
from shotflow.response.card import ResponseCard
from shotflow.response.models.fast import FastNetwork
from shotflow.response.network import ResponseNetwork
from shotflow.response.recipe import ResponseRecipe
from shotflow.response.windowed import WindowNetwork


class ResponseGraph(Graph):
    card: ResponseCard
    recipe: ResponseRecipe

    def finish(self, outputs: Tensor) -> Tensor:
        scaler = self.recipe.target_scaler
        return outputs * torch.tensor(scaler.spread) + torch.tensor(scaler.centre)


class ResponseWindows(ResponseGraph):
    """A window model: (window, time, input) on the grid, to (window, time, target)."""

    def forward(self, windows: Tensor) -> Tensor:
        scaled, unusable = self.scale_checked(windows)
        spoilt = unusable.amax(1, keepdim=True) > 0
        return torch.where(spoilt[..., None], torch.nan, self.finish(self.network(scaled)))


class ResponseShot(ResponseGraph):
    """The fast response model: (time, input) on the grid, to a row for each of its steps."""

    network: FastNetwork

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        step, samples = self.network.spacing, inputs.shape[0]
        half, ends = -(-step // 2), torch.arange(0, samples + step - 1, step)
        scaled, unusable = self.scale_checked(inputs[None])
        kept = unusable[0] < 0.5  # any other row repeats the last of these, or else zeros
        usable = torch.cat([scaled[0, :1] * 0, scaled[0][kept.nonzero()[:, 0]]])
        latest = kept.long().cumsum(0)
        rows = (ends[:, None] + torch.arange(1 - step, 1)).clamp(0, samples - 1)
        blocks, spoilt = usable[latest[rows]], unusable[0][rows].amax(1, keepdim=True) > 0
        pooled = torch.cat([blocks[:, :half].mean(1), blocks[:, step - half :].mean(1)], 1)
        values, spread = self.network(pooled[None])
        widths = torch.tensor(self.card.calibration.interval or 1.0) * torch.tensor(
            self.recipe.target_scaler.spread
        )
        targets, half_widths = self.finish(values[0]), spread[0] * widths
        return torch.where(spoilt, torch.nan, targets), torch.where(spoilt, torch.nan, half_widths)


def export(card: ResponseCard, network: ResponseNetwork, out: Path) -> dict[Path, float]:
    """Write the export to `out`, and return its greatest difference from the model."""
    spread = card.recipe.target_scaler.spread
    if isinstance(network, FastNetwork):

        def curves(scaled: Tensor) -> Tensor:
            return torch.from_numpy(network.curves(scaled.numpy()).values)

        shot, outputs = ResponseShot(card, network), ["targets", "half_widths"]
        return write_graph(shot, out / "shot.onnx", outputs, (), (300, 1501), curves, spread)
    if isinstance(network, WindowNetwork):
        windows, row = ResponseWindows(card, network), (card.recipe.window,)
        return write_graph(windows, out / "windows.onnx", ["targets"], row, (2, 3), network, spread)
    raise ShotflowError("only the fast family and subclasses of WindowNetwork can be exported")
