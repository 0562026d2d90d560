"""Dense layers on each sample alone, with no memory."""

from pydantic import PositiveInt
from torch import Tensor, nn

from shotflow.config.base import Frozen
from shotflow.models.layers import perceptron
from shotflow.response.recipe import ResponseRecipe
from shotflow.response.windowed import WindowNetwork


class MlpParams(Frozen):
    layers: PositiveInt = 2
    """Hidden layers."""
    width: PositiveInt = 128
    """Units in a layer."""


class Mlp(WindowNetwork):
    Params = MlpParams

    def __init__(self, recipe: ResponseRecipe, params: MlpParams) -> None:
        super().__init__(recipe, params)
        hidden = [params.width] * params.layers
        self.body = perceptron([self.n_inputs, *hidden, self.n_outputs], nn.GELU)

    def forward(self, windows: Tensor) -> Tensor:
        return self.body(windows)


NETWORK = Mlp
