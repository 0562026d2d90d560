"""Dense layers on the flat window."""

from typing import ClassVar

from pydantic import PositiveInt
from torch import nn

from shotflow.config.models import Space
from shotflow.models.layers import perceptron
from shotflow.state.windowed import WindowNetwork, WindowParams


class DenseParams(WindowParams):
    width: PositiveInt = 128
    """Units in a layer."""
    depth: PositiveInt = 3
    """Hidden layers."""


class Dense(WindowNetwork):
    Params = DenseParams
    SHAPES: ClassVar[Space] = {"depth": [2, 3, 4]}

    def classifier(self) -> nn.Module:
        hidden = [self.params.width] * self.params.depth
        sizes = [self.n_inputs * self.recipe.window, *hidden, self.n_outputs]
        return nn.Sequential(nn.Flatten(), perceptron(sizes, self.activation))


NETWORK = Dense
