"""Convolutions on overlapping parts of the window, and an LSTM over the parts."""

from typing import ClassVar

from pydantic import Field, PositiveInt
from torch import Tensor, nn

from shotflow.config.models import Space
from shotflow.state.windowed import WindowNetwork, WindowParams
from shotflow.training.layers import perceptron

MEMORY = 32


class CrnnParams(WindowParams):
    width: PositiveInt = 256
    """Filters of the six widest convolutions."""
    dropout: float = Field(0.5, ge=0, lt=1)
    """Before each of the three pools."""


class OverParts(nn.Module):
    def __init__(self, encoder: nn.Module, length: int, hop: int) -> None:
        super().__init__()
        self.encoder, self.length, self.hop = encoder, length, hop
        self.lstm = nn.LSTM(MEMORY, MEMORY, 2, batch_first=True)

    def forward(self, windows: Tensor) -> Tensor:
        spare = (windows.shape[2] - self.length) % self.hop  # the last part ends at the present
        parts = windows[..., spare:].unfold(2, self.length, self.hop).transpose(1, 2)
        encoded = self.encoder(parts.flatten(0, 1)).unflatten(0, parts.shape[:2])
        return self.lstm(encoded)[0][:, -1]


class Crnn(WindowNetwork):
    Params = CrnnParams
    SHAPES: ClassVar[Space] = {"dropout": [0.1, 0.3, 0.5]}

    def classifier(self) -> nn.Module:
        # The paper's 13 parts of 40 samples, 10 apart, in proportion to the window.
        length, hop = max(1, self.recipe.window // 4), max(1, self.recipe.window // 16)
        width, layers, channels = self.params.width, nn.Sequential(), self.n_inputs
        for group in ([-(-width // 4), -(-width // 2)], [width] * 3, [width] * 3):
            for filters in group:
                layers.append(convolution := nn.Conv1d(channels, filters, 3, padding=1))
                # torch's default start fades to nothing through eight layers with no norm.
                nn.init.kaiming_normal_(convolution.weight)
                layers.append(self.activation())
                channels = filters
            layers.extend([nn.Dropout(self.params.dropout), nn.MaxPool1d(2, ceil_mode=True)])
        dense = perceptron([self.flat_size(layers, length), 64, MEMORY], self.activation)
        encoder = nn.Sequential(layers, nn.Flatten(), dense, self.activation())
        head = perceptron([MEMORY, MEMORY, self.n_outputs], self.activation)
        return nn.Sequential(OverParts(encoder, length, hop), head)


NETWORK = Crnn
