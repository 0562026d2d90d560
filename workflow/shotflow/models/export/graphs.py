"""A model as torch modules with no NumPy or Numba in them, which is what ONNX can trace.

Each takes and gives physical values: the scalers and the calibration are inside. Where an
input is missing or faulty, the outputs are NaN.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from shotflow.datasets.prepare import LONG_GAP
from shotflow.models.card import Card
from shotflow.models.export.faults import any_in_window, tame, unusable_rows, window_sums
from shotflow.models.network import Network
from shotflow.state.features import CONTRAST, MEMORIES

TAIL = 16  # time constants after which a trailing mean has forgotten, to float32's precision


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
        """Probabilities, or targets in their units."""
        if scaler := self.recipe.target_scaler:
            return outputs * torch.tensor(scaler.spread) + torch.tensor(scaler.centre)
        return (outputs / self.card.calibration.temperature).softmax(-1)


class Windows(Graph):
    """A window model: (window, time, input) on the study's grid."""

    def forward(self, windows: Tensor) -> Tensor:
        scaled, unusable = self.scale_checked(windows)
        state = self.recipe.task == "state"
        outputs = self.finish(self.network(scaled.transpose(1, 2) if state else scaled))
        spoilt = unusable.amax(1, keepdim=True) > 0
        return torch.where(spoilt if state else spoilt[..., None], torch.nan, outputs)


class ResponseShot(Graph):
    """The fast response model: (time, input) on the grid, to a row for each of its steps."""

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        step, samples = int(self.network.spacing), inputs.shape[0]  # type: ignore[arg-type]
        half, ends = -(-step // 2), torch.arange(0, samples + step - 1, step)
        scaled, unusable = self.scale_checked(inputs[None])
        kept = unusable[0] < 0.5  # any other row repeats the last of these, or else zeros
        usable = torch.cat([scaled[0, :1] * 0, scaled[0][kept.nonzero()[:, 0]]])
        latest = kept.long().cumsum(0)
        rows = (ends[:, None] + torch.arange(1 - step, 1)).clamp(0, samples - 1)
        blocks, spoilt = usable[latest[rows]], unusable[0][rows].amax(1, keepdim=True) > 0
        pooled = torch.cat([blocks[:, :half].mean(1), blocks[:, step - half :].mean(1)], 1)
        values, spread = self.network(pooled[None])
        assert self.recipe.target_scaler
        widths = torch.tensor(self.card.calibration.interval or 1.0) * torch.tensor(
            self.recipe.target_scaler.spread
        )
        targets, half_widths = self.finish(values[0]), spread[0] * widths
        return torch.where(spoilt, torch.nan, targets), torch.where(spoilt, torch.nan, half_widths)


def join_features(blocks: Tensor, level: Tensor, means: Tensor) -> Tensor:
    """From (decision, stride, input), (decision, input) and (decision, input, 2, memory)."""
    contrasts = [level[..., None] - means[:, :, 0], means[:, :, 1]]
    joined = torch.cat(
        [blocks.transpose(1, 2), float(CONTRAST) * torch.cat(contrasts, 2)], 2
    ).flatten(1)
    return joined / (1 + joined.abs()).sqrt()


class StateShot(Graph):
    """The fast state model: (decision, stride, input) on the grid, to a row a decision."""

    def features(self, blocks: Tensor) -> Tensor:
        flat = blocks.flatten(0, 1)
        change = (flat - torch.cat([flat[:1], flat[:-1]])).abs().view_as(blocks).mean(1)
        series = torch.stack([blocks.mean(1), change], 2).flatten(1).T
        seen = torch.arange(1, blocks.shape[0] + 1)
        plain, means = series.cumsum(1) / seen, []
        for memory in map(int, MEMORIES):
            # After a plain mean of `memory` rows, it is an exponential filter of this series.
            start = (series * (seen <= memory)).sum(1, keepdim=True) / memory
            later = functional.pad((series - start) * (seen > memory), (TAIL * memory - 1, 0))
            taps = (1 - 1 / memory) ** torch.arange(TAIL * memory - 1, -1, -1) / memory
            filtered = functional.conv1d(later[:, None], taps[None, None])[:, 0] + start
            means.append(torch.where(seen <= memory, plain, filtered).T)
        stacked = torch.stack(means, 2).reshape(-1, self.network.n_inputs, 2, len(MEMORIES))
        return join_features(blocks, blocks.mean(1), stacked)

    def forward(self, inputs: Tensor) -> Tensor:
        stride, channels = self.recipe.stride, self.network.n_inputs
        scaled, unusable = self.scale_checked(inputs.reshape(1, -1, channels))
        # As in the stream, the network skips the strides with a gap. It must get one, though.
        skipped = unusable.reshape(1, -1, stride).amax(2)
        whole = (skipped[0] < 0.5) | (skipped.amin(1) > 0.5)
        blocks = scaled.reshape(-1, stride, channels)[whole.nonzero()[:, 0]]
        features = self.features(blocks)
        if self.recipe.offline:
            features = torch.cat([features, self.features(blocks.flip(0, 1)).flip(0)], 1)
        latest = (whole.long().cumsum(0) - 1).clamp(min=0)
        probabilities = self.finish(self.network(features[None])[0])[latest]
        blind = any_in_window(unusable, self.recipe.blind_span).reshape(-1, stride)[:, -1:]
        long_gap = (
            window_sums(functional.pad(skipped, (LONG_GAP - 1, 0)), LONG_GAP) > LONG_GAP - 0.5
        )
        unsettled = any_in_window(long_gap.float(), self.recipe.settling).T
        return torch.where(blind + unsettled > 0, torch.nan, probabilities)
