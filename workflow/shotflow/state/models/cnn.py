"""A plain convolutional network."""

import math
from typing import ClassVar, Literal, NamedTuple

from pydantic import PositiveInt
from torch import nn

from shotflow.config.models import Space
from shotflow.state.windowed import WindowNetwork, WindowParams


class CnnParams(WindowParams):
    width: PositiveInt = 128
    """Filters of the widest convolution."""
    design: Literal["strided", "pooled"] = "strided"
    """Three convolutions of stride 2, or four with two max-pools."""
    head: Literal["flatten", "average"] = "flatten"
    """How the last features reach the classes."""


class Convolution(NamedTuple):
    filters: int
    kernel: int
    stride: int = 1
    pooled: bool = False


class Cnn(WindowNetwork):
    Params = CnnParams
    SHAPES: ClassVar[Space] = {"design": ["strided", "pooled"], "head": ["flatten", "average"]}

    def classifier(self) -> nn.Module:
        width, half = self.params.width, math.ceil(self.params.width / 2)
        if self.params.design == "strided":
            plan = [Convolution(width, kernel, stride=2) for kernel in (6, 4, 4)]
        else:
            plan = [
                Convolution(half, kernel=5),
                Convolution(half, kernel=3, pooled=True),
                Convolution(width, kernel=3),
                Convolution(width, kernel=3, pooled=True),
            ]
        layers, channels = nn.Sequential(), self.n_inputs
        for filters, kernel, stride, pooled in plan:
            layers.append(nn.Conv1d(channels, filters, kernel, stride, padding=kernel // 2))
            layers.append(self.activation())
            if pooled:
                layers.append(nn.MaxPool1d(2, ceil_mode=True))
            channels = filters
        if self.params.head == "average":
            layers.append(nn.AdaptiveAvgPool1d(1))
        size = self.flat_size(layers, self.recipe.window)
        return nn.Sequential(layers, nn.Flatten(), nn.Linear(size, self.n_outputs))


NETWORK = Cnn
