from torch import nn
from torch.nn import functional

from forecast.network import ForecastNetwork

TAPS = 16


class Filter(ForecastNetwork):
    def __init__(self, recipe, params):
        super().__init__(recipe, params)
        self.taps = nn.Conv1d(self.n_inputs, 1, TAPS)

    def forward(self, inputs):
        return self.taps(functional.pad(inputs.T, (TAPS - 1, 0)))[0]


NETWORK = Filter
