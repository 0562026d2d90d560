"""InceptionTime, as one network and not the original's ensemble."""

from typing import ClassVar

from pydantic import PositiveInt
from torch import Tensor, cat, nn

from shotflow.config.models import Space
from shotflow.state.windowed import WindowNetwork, WindowParams
from shotflow.training.layers import Residual, average_head, normed_convolution

KERNELS = (5, 11, 23)


class InceptionParams(WindowParams):
    width: PositiveInt = 32
    """Filters of each of a module's four branches."""
    bottleneck: PositiveInt = 64
    """Channels that the three convolutions see."""
    blocks: PositiveInt = 2
    """Blocks, of three modules and a shortcut each."""


class InceptionModule(nn.Module):
    def __init__(self, channels: int, params: InceptionParams, activation: nn.Module) -> None:
        super().__init__()
        self.bottleneck = nn.Conv1d(channels, params.bottleneck, 1, bias=False)
        self.branches = nn.ModuleList(
            nn.Conv1d(params.bottleneck, params.width, kernel, padding=kernel // 2, bias=False)
            for kernel in KERNELS
        )
        self.pooled = nn.Sequential(
            nn.MaxPool1d(3, 1, 1), nn.Conv1d(channels, params.width, 1, bias=False)
        )
        self.finish = nn.Sequential(nn.BatchNorm1d(4 * params.width), activation)

    def forward(self, inputs: Tensor) -> Tensor:
        narrow = self.bottleneck(inputs)
        branches = [branch(narrow) for branch in self.branches]
        return self.finish(cat([*branches, self.pooled(inputs)], 1))


class InceptionTime(WindowNetwork):
    Params = InceptionParams
    SHAPES: ClassVar[Space] = {"blocks": [1, 2], "bottleneck": [32, 64]}

    def classifier(self) -> nn.Module:
        layers, channels, wide = nn.Sequential(), self.n_inputs, 4 * self.params.width
        for _ in range(self.params.blocks):
            modules = [
                InceptionModule(c, self.params, self.activation()) for c in (channels, wide, wide)
            ]
            shortcut = normed_convolution(channels, wide, 1)
            layers.append(Residual(nn.Sequential(*modules), shortcut, self.activation()))
            channels = wide
        return layers.append(average_head(wide, self.n_outputs))


NETWORK = InceptionTime
