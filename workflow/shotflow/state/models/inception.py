"""InceptionTime, as one network and not the original's ensemble."""

from typing import ClassVar

from pydantic import PositiveInt
from torch import Tensor, cat, nn

from shotflow.config.models import Space
from shotflow.models.layers import Residual
from shotflow.state.windowed import WindowNetwork, WindowParams

KERNELS = (5, 11, 23)


class InceptionParams(WindowParams):
    width: PositiveInt = 32
    """Filters of each of a module's four branches."""
    bottleneck: PositiveInt = 64
    """Channels that the three convolutions see."""
    blocks: PositiveInt = 2
    """Blocks, of three modules and a shortcut each."""


def _convolution(channels: int, filters: int, kernel: int, bias: bool = False) -> nn.Conv2d:
    return nn.Conv2d(channels, filters, (1, kernel), padding=(0, kernel // 2), bias=bias)


class InceptionModule(nn.Module):
    def __init__(self, channels: int, params: InceptionParams, activation: nn.Module) -> None:
        super().__init__()
        self.bottleneck = _convolution(channels, params.bottleneck, 1)
        self.branches = nn.ModuleList(
            _convolution(params.bottleneck, params.width, kernel) for kernel in KERNELS
        )
        self.pooled = nn.Sequential(
            nn.MaxPool2d((1, 3), 1, (0, 1)), _convolution(channels, params.width, 1)
        )
        self.finish = nn.Sequential(nn.BatchNorm2d(4 * params.width), activation)

    def forward(self, inputs: Tensor) -> Tensor:
        narrow = self.bottleneck(inputs)
        branches = [branch(narrow) for branch in self.branches]
        return self.finish(cat([*branches, self.pooled(inputs)], 1))


class AsImages(nn.Module):
    """Windows as images one row high, channels last, which a CPU convolves far faster."""

    def forward(self, windows: Tensor) -> Tensor:
        return windows.mT.contiguous()[:, None].permute(0, 3, 1, 2)


class InceptionTime(WindowNetwork):
    Params = InceptionParams
    SHAPES: ClassVar[Space] = {"blocks": [1, 2], "bottleneck": [32, 64]}

    def classifier(self) -> nn.Module:
        layers, channels, wide = nn.Sequential(AsImages()), self.n_inputs, 4 * self.params.width
        for _ in range(self.params.blocks):
            modules = [
                InceptionModule(incoming, self.params, self.activation())
                for incoming in (channels, wide, wide)
            ]
            projection = _convolution(channels, wide, 1, bias=True)
            shortcut = nn.Sequential(projection, nn.BatchNorm2d(wide))
            layers.append(Residual(nn.Sequential(*modules), shortcut, self.activation()))
            channels = wide
        return layers.extend(
            [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(wide, self.n_outputs)]
        )


NETWORK = InceptionTime
