"""State models as torch modules that ONNX can trace."""

import torch
from torch import Tensor
from torch.nn import functional

from shotflow.models.export.faults import any_in_window, window_sums
from shotflow.models.export.graphs import Graph
from shotflow.state.card import StateCard
from shotflow.state.features import CONTRAST, MEMORIES
from shotflow.state.recipe import LONG_GAP, StateRecipe

TAIL = 16  # time constants after which a trailing mean has forgotten, to float32's precision


class StateGraph(Graph):
    card: StateCard
    recipe: StateRecipe

    def finish(self, outputs: Tensor) -> Tensor:
        return (outputs / self.card.calibration.temperature).softmax(-1)


class StateWindows(StateGraph):
    """A window model: (window, time, input) on the grid, to a row of probabilities a window."""

    def forward(self, windows: Tensor) -> Tensor:
        scaled, unusable = self.scale_checked(windows)
        probabilities = self.finish(self.network(scaled.transpose(1, 2)))
        return torch.where(unusable.amax(1, keepdim=True) > 0, torch.nan, probabilities)


def join_features(blocks: Tensor, level: Tensor, means: Tensor) -> Tensor:
    """From (decision, stride, input), (decision, input) and (decision, input, 2, memory)."""
    mean_levels, mean_changes = means[:, :, 0], means[:, :, 1]
    contrasts = float(CONTRAST) * torch.cat([level[..., None] - mean_levels, mean_changes], 2)
    joined = torch.cat([blocks.transpose(1, 2), contrasts], 2).flatten(1)
    return joined / (1 + joined.abs()).sqrt()


def _trailing_mean(series: Tensor, memory: int) -> Tensor:
    """Of (series, decision): a plain mean for `memory` decisions, and then an exponential one."""
    seen = torch.arange(1, series.shape[1] + 1)
    is_early = seen <= memory
    start = torch.where(is_early, series, 0).sum(1, keepdim=True) / memory
    later = functional.pad(torch.where(is_early, 0, series - start), (TAIL * memory - 1, 0))
    taps = (1 - 1 / memory) ** torch.arange(TAIL * memory - 1, -1, -1) / memory
    exponential = functional.conv1d(later[:, None], taps[None, None])[:, 0] + start
    return torch.where(is_early, series.cumsum(1) / seen, exponential)


class StateShot(StateGraph):
    """The fast state model: (decision, stride, input) on the grid, to a row a decision."""

    def features(self, blocks: Tensor) -> Tensor:
        """As `shot_features`, from the scaled (decision, stride, input)."""
        flat = blocks.flatten(0, 1)
        change = (flat - torch.cat([flat[:1], flat[:-1]])).abs().view_as(blocks).mean(1)
        series = torch.stack([blocks.mean(1), change], 2).flatten(1).T
        means = [_trailing_mean(series, int(memory)).T for memory in MEMORIES]
        stacked = torch.stack(means, 2).reshape(-1, self.network.n_inputs, 2, len(MEMORIES))
        return join_features(blocks, blocks.mean(1), stacked)

    def forward(self, inputs: Tensor) -> Tensor:
        stride, channels = self.recipe.stride, self.network.n_inputs
        scaled, unusable = self.scale_checked(inputs.reshape(1, -1, channels))
        # As in the stream, the network skips the strides with a gap. It must get one, though.
        skipped = unusable.reshape(1, -1, stride).amax(2)
        all_skipped = skipped.amin(1) > 0.5
        taken = (skipped[0] < 0.5) | all_skipped
        blocks = scaled.reshape(-1, stride, channels)[taken.nonzero()[:, 0]]
        features = self.features(blocks)
        if self.recipe.offline:
            features = torch.cat([features, self.features(blocks.flip(0, 1)).flip(0)], 1)
        latest_taken = (taken.long().cumsum(0) - 1).clamp(min=0)
        probabilities = self.finish(self.network(features[None])[0])[latest_taken]

        blind = any_in_window(unusable, self.recipe.blind_span).reshape(-1, stride)[:, -1:]
        recent_skips = window_sums(functional.pad(skipped, (LONG_GAP - 1, 0)), LONG_GAP)
        long_gap = recent_skips > LONG_GAP - 0.5
        unsettled = any_in_window(long_gap.float(), self.recipe.settling).T
        return torch.where(blind + unsettled > 0, torch.nan, probabilities)
