"""A residual convolutional network."""

from typing import ClassVar

from pydantic import PositiveInt
from torch import nn

from shotflow.config.models import Space
from shotflow.models.layers import Residual
from shotflow.state.windowed import WindowNetwork, WindowParams


class ResNetParams(WindowParams):
    width: PositiveInt = 64
    """Filters of each convolution."""
    blocks: PositiveInt = 2
    """Residual blocks, of two convolutions each."""


def _normed(channels: int, filters: int, kernel: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv1d(channels, filters, kernel, stride, padding=kernel // 2)
    return nn.Sequential(convolution, nn.BatchNorm1d(filters))


class ResNet(WindowNetwork):
    Params = ResNetParams
    SHAPES: ClassVar[Space] = {"blocks": [2, 4]}

    def classifier(self) -> nn.Module:
        width = self.params.width
        layers = nn.Sequential(_normed(self.n_inputs, width, 7, stride=2), self.activation())
        for _ in range(self.params.blocks):
            first, second = _normed(width, width, 3), _normed(width, width, 3)
            body = nn.Sequential(first, self.activation(), second)
            layers.append(Residual(body, nn.Identity(), self.activation()))
        return layers.extend(
            [nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(width, self.n_outputs)]
        )


NETWORK = ResNet
