"""Convolutions on overlapping parts of the window, and an LSTM over the parts."""

import math
from typing import ClassVar

from pydantic import Field, PositiveInt
from torch import Tensor, arange, nn, no_grad, randn

from shotflow.config.models import Space
from shotflow.models.layers import perceptron
from shotflow.state.windowed import WindowNetwork, WindowParams

MEMORY = 32


class CrnnParams(WindowParams):
    width: PositiveInt = 256
    """Filters of the six widest convolutions."""
    dropout: float = Field(0.5, ge=0, lt=1)
    """Before each of the three pools."""


class OverParts(nn.Module):
    index: Tensor

    def __init__(self, encoder: nn.Module, window: int, length: int, hop: int) -> None:
        super().__init__()
        self.encoder, self.lstm = encoder, nn.LSTM(MEMORY, MEMORY, 2, batch_first=True)
        spare = (window - length) % hop  # the last part ends at the present
        index = arange(spare, window).unfold(0, length, hop)  # (part, time)
        self.register_buffer("index", index, persistent=False)

    def forward(self, windows: Tensor) -> Tensor:
        parts = windows[:, :, self.index].transpose(1, 2).flatten(0, 1)
        encoded = self.encoder(parts).reshape(-1, len(self.index), MEMORY)
        outputs, _ = self.lstm(encoded)
        return outputs[:, -1]


@no_grad()
def _even_out(layers: nn.Module, probe: Tensor) -> None:
    """Scale each layer to unit variance, or the input fades away in ten layers with no norm."""
    for layer in (module for module in layers.modules() if not list(module.children())):
        if isinstance(layer, nn.Conv1d | nn.Linear):
            assert layer.bias is not None
            layer.bias.zero_()
            layer.weight /= layer(probe).std()
        probe = layer(probe)


class Crnn(WindowNetwork):
    Params = CrnnParams
    SHAPES: ClassVar[Space] = {"dropout": [0.1, 0.3, 0.5]}

    def classifier(self) -> nn.Module:
        # The paper's 13 parts of 40 samples, 10 apart, in proportion to the window.
        length, hop = max(1, self.recipe.window // 4), max(1, self.recipe.window // 16)
        width, layers, channels = self.params.width, nn.Sequential(), self.n_inputs
        narrow = [math.ceil(width / 4), math.ceil(width / 2)]
        for group in (narrow, [width] * 3, [width] * 3):
            for filters in group:
                layers.extend([nn.Conv1d(channels, filters, 3, padding=1), self.activation()])
                channels = filters
            layers.extend([nn.Dropout(self.params.dropout), nn.MaxPool1d(2, ceil_mode=True)])
        dense = perceptron([self.flat_size(layers, length), 64, MEMORY], self.activation)
        encoder = nn.Sequential(layers, nn.Flatten(), dense, self.activation())
        _even_out(encoder, randn(256, self.n_inputs, length))
        head = perceptron([MEMORY, MEMORY, self.n_outputs], self.activation)
        return nn.Sequential(OverParts(encoder, self.recipe.window, length, hop), head)


NETWORK = Crnn
