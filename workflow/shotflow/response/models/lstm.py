"""An LSTM on every sample, with its state carried from window to window."""

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from shotflow.config.base import Frozen
from shotflow.datasets.windows import WindowPool
from shotflow.response.network import Curves
from shotflow.response.recipe import MeasuredShot, ResponseRecipe
from shotflow.response.windowed import WindowNetwork
from shotflow.shots.shot import Array


class LstmParams(Frozen):
    layers: PositiveInt = 2
    """Stacked LSTMs."""
    width: PositiveInt = 64
    """The size of each."""


class Lstm(WindowNetwork):
    Params = LstmParams

    def __init__(self, recipe: ResponseRecipe, params: LstmParams) -> None:
        super().__init__(recipe, params)
        self.lstm = nn.LSTM(self.n_inputs, params.width, params.layers, batch_first=True)
        self.head = nn.Linear(params.width, self.n_outputs)

    def forward(self, windows: Tensor, state: tuple[Tensor, Tensor] | None = None) -> Tensor:
        return self.head(self.lstm(windows, state)[0])

    def curves(self, inputs: Array, step: int | None = None) -> Curves:
        """With the state carried, overlapping windows agree, so one pass gives their average."""
        values = self(self.tensor(inputs.copy())[None])[0].cpu().numpy()
        return Curves(values, np.ones_like(values))

    def draw(self, pool: WindowPool, rng: np.random.Generator, batch: int) -> list[tuple[int, int]]:
        """Windows that start equally far into their shots, so that their pasts form one batch."""
        start = pool.draw(rng, 1)[0][1]
        start -= start % self.recipe.stride
        shots = np.unique(pool.shots[pool.positions >= start])
        return [(shot, start) for shot in rng.permutation(shots)[:batch]]

    def batch_outputs(self, places: list[tuple[MeasuredShot, int]], windows: Tensor) -> Tensor:
        if places[0][1] == 0:
            return self(windows)
        with torch.no_grad():
            state = self.lstm(self.tensor(np.stack([shot.inputs[:at] for shot, at in places])))[1]
        return self(windows, state)


NETWORK = Lstm
