"""One LSTM over the window, read out from its last hidden and cell states."""

from typing import ClassVar

from pydantic import PositiveInt
from torch import Tensor, cat, nn

from shotflow.config.models import Space
from shotflow.state.windowed import WindowNetwork, WindowParams


class RnnParams(WindowParams):
    width: PositiveInt = 256
    """The size of the LSTM."""


class LastStates(nn.Module):
    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(channels, width, batch_first=True)

    def forward(self, windows: Tensor) -> Tensor:
        _, (hidden, cell) = self.lstm(windows.mT)
        return cat([hidden[0], cell[0]], -1)


class Rnn(WindowNetwork):
    Params = RnnParams
    SHAPES: ClassVar[Space] = {"width": [64, 128, 256]}

    def classifier(self) -> nn.Module:
        width = self.params.width
        return nn.Sequential(LastStates(self.n_inputs, width), nn.Linear(2 * width, self.n_outputs))


NETWORK = Rnn
