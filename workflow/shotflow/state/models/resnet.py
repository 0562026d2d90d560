"""A residual convolutional network."""

from typing import ClassVar

from pydantic import PositiveInt
from torch import nn

from shotflow.config.models import Space
from shotflow.state.windowed import WindowNetwork, WindowParams
from shotflow.training.layers import Residual, average_head, normed_convolution


class ResNetParams(WindowParams):
    width: PositiveInt = 64
    """Filters of each convolution."""
    blocks: PositiveInt = 2
    """Residual blocks, of two convolutions each."""


class ResNet(WindowNetwork):
    Params = ResNetParams
    SHAPES: ClassVar[Space] = {"blocks": [2, 4]}

    def classifier(self) -> nn.Module:
        width = self.params.width
        layers = nn.Sequential(normed_convolution(self.n_inputs, width, 7, 2), self.activation())
        for _ in range(self.params.blocks):
            first, second = (normed_convolution(width, width, 3) for _ in range(2))
            body = nn.Sequential(first, self.activation(), second)
            layers.append(Residual(body, nn.Identity(), self.activation()))
        return layers.append(average_head(width, self.n_outputs))


NETWORK = ResNet
