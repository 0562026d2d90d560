"""A model as torch modules with no NumPy or Numba in them, which is what ONNX can trace.

Each takes and gives physical values: the scalers and the calibration are inside.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from shotflow.deploy.card import Card
from shotflow.state import kernels
from shotflow.state.features import CONTRAST, MEMORIES
from shotflow.state.models.fast import RESIDUAL
from shotflow.state.stream import channel_rules
from shotflow.training.network import Network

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

    def finish(self, outputs: Tensor) -> Tensor:
        """Probabilities, or targets in their units."""
        if scaler := self.recipe.target_scaler:
            return outputs * torch.tensor(scaler.spread) + torch.tensor(scaler.centre)
        return (outputs / self.card.calibration.temperature).softmax(-1)


class Windows(Graph):
    """A window model: (window, time, input) on the study's grid."""

    def forward(self, windows: Tensor) -> Tensor:
        scaled = self.scale(windows)
        return self.finish(
            self.network(scaled.transpose(1, 2) if self.recipe.task == "state" else scaled)
        )


class ResponseShot(Graph):
    """The fast response model: (time, input) on the grid, to a row for each of its steps."""

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        step, samples = int(self.network.spacing), inputs.shape[0]  # type: ignore[arg-type]
        half, ends = -(-step // 2), torch.arange(0, samples + step - 1, step)
        blocks = self.scale(inputs)[
            (ends[:, None] + torch.arange(1 - step, 1)).clamp(0, samples - 1)
        ]
        pooled = torch.cat([blocks[:, :half].mean(1), blocks[:, step - half :].mean(1)], 1)
        values, spread = self.network(pooled[None])
        assert self.recipe.target_scaler
        widths = torch.tensor(self.card.calibration.interval or 1.0) * torch.tensor(
            self.recipe.target_scaler.spread
        )
        return self.finish(values[0]), spread[0] * widths


def _features(blocks: Tensor, level: Tensor, means: Tensor) -> Tensor:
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
        return _features(blocks, blocks.mean(1), stacked)

    def forward(self, inputs: Tensor) -> Tensor:
        blocks = self.scale(inputs)
        features = self.features(blocks)
        if self.recipe.offline:
            features = torch.cat([features, self.features(blocks.flip(0, 1)).flip(0)], 1)
        return self.finish(self.network(features[None])[0])


class StateStep(Graph):
    """One stride of raw samples and the state, to probabilities, validity and the next state.

    The state starts as zeros. A bad sample is replaced by the one that ended the stride before,
    and makes the decision invalid.
    """

    def __init__(self, card: Card, network: Network, taps: Tensor, factor: int) -> None:
        super().__init__(card, network)
        self.rules, channels, params = (
            torch.from_numpy(channel_rules(card)),
            network.n_inputs,
            network.params,
        )
        self.kept = max(len(taps) - factor, 1)
        # The filter and the decimation, as one matrix on the kept and the new samples.
        self.filter = torch.zeros(self.recipe.stride, self.kept + self.recipe.stride * factor)
        for row in range(self.recipe.stride):
            stop = self.kept + (row + 1) * factor
            self.filter[row, stop - len(taps) : stop] = taps
        self.shapes = [(1,), (self.kept, channels), (1, channels), (1, channels, 2, len(MEMORIES))]
        self.shapes += [(1, params.memory)] * 2 + [
            (2**d, params.width) for d in range(params.layers)
        ]
        self.sizes = [torch.Size(shape).numel() for shape in self.shapes]

    def clean(self, raw: Tensor) -> tuple[Tensor, Tensor]:
        rules = self.rules
        values = raw * rules[kernels.GAIN]
        values = torch.where(rules[kernels.MAGNITUDE] > 0, values.abs(), values)
        limits = rules[[kernels.LOW, kernels.HIGH, kernels.SATURATION]]
        good = (values >= limits[0]) & (values <= limits[1])
        for fill in rules[kernels.FILLS :]:
            good = good & (raw != fill)
        idle = raw.isnan() & (rules[kernels.IDLE] > 0)
        return torch.where(idle, 0, values.clamp(-limits[2], limits[2])), good | idle

    def forward(self, samples: Tensor, state: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        net: nn.Module = self.network
        parts = [
            part.view(shape)
            for part, shape in zip(state.split(self.sizes), self.shapes, strict=True)
        ]
        seen, kept, last, means, memory, cell, *rings = parts
        values, good = self.clean(samples)
        values = torch.where(good, values, kept[-1:])
        history = torch.cat([torch.where(seen > 0, kept, values[:1]), values])
        block = self.scale(self.filter @ history)
        before = torch.cat([torch.where(seen > 0, last, block[:1]), block])[:-1]
        level, change = block.mean(0, keepdim=True), (block - before).abs().mean(0, keepdim=True)
        seen = (seen + 1).clamp(max=float(MEMORIES[-1]))
        latest = torch.stack([level, change], 2)[..., None]
        means = means + (latest - means) / torch.minimum(seen, torch.tensor(MEMORIES))
        hidden, shifted = net.get_submodule("stem")(_features(block[None], level, means)), []
        for layer, ring in zip(net.get_submodule("layers").children(), rings, strict=True):
            shifted.append(torch.cat([ring, hidden])[1:])
            value, gate = layer(torch.cat([ring[:1], hidden], 1)).split(
                self.network.params.width, 1
            )
            hidden = hidden + RESIDUAL * value * gate.sigmoid()
        w_in, w_back, b_in, b_back = net.get_submodule("lstm").parameters()
        gates = functional.linear(hidden, w_in, b_in) + functional.linear(memory, w_back, b_back)
        enter, forget, update, leave = gates.split(self.network.params.memory, 1)
        cell = forget.sigmoid() * cell + enter.sigmoid() * update.tanh()
        memory = leave.sigmoid() * cell.tanh()
        probabilities = self.finish(net.get_submodule("head")(torch.cat([hidden, memory], 1)))[0]
        parts = [seen, history[-self.kept :], block[-1:], means, memory, cell, *shifted]
        valid = good.float().flatten().amin(0, keepdim=True)
        return probabilities, valid, torch.cat([part.flatten() for part in parts])
