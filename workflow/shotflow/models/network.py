"""What the training loop and a saved model need from a network."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from shotflow.config.base import Frozen
from shotflow.config.models import Range, Space
from shotflow.datasets.prepare import Prepared
from shotflow.datasets.recipe import Recipe
from shotflow.shots.shot import Array

ShotT = TypeVar("ShotT", bound=Prepared)

BLANKED_SHARE = 0.2
Objective = Callable[[np.random.Generator], Tensor]
"""Draws a batch with the generator, and returns its loss."""


@dataclass(frozen=True)
class TrainingShots(Generic[ShotT]):
    """All that a network may learn from."""

    labelled: list[ShotT]
    unlabelled: list[ShotT]
    teachers: tuple["Network", ...] = ()


class Network(nn.Module, Generic[ShotT]):
    """The base of every family of networks. Each task has a subclass for its own to build on.

    Args:
        recipe: The study's signals, grid, windows and scalers.
        params: The model's `params`, as an instance of the class's `Params`.
    """

    Params: ClassVar[type[Frozen]] = Frozen
    """The family's settings."""
    SPACE: ClassVar[Space] = {"learning_rate": Range(low=1e-4, high=3e-3, log=True)}
    """Its default search space."""
    TRAINING: ClassVar[dict[str, Any]] = {}
    """Its own defaults for the training loop."""

    def __init__(self, recipe: Recipe, params: Any) -> None:
        super().__init__()
        self.recipe, self.params = recipe, params
        self.n_inputs, self.n_outputs = len(recipe.signals.inputs), len(recipe.outputs)

    @property
    def learns_from_unlabelled(self) -> bool:
        """Whether `objective` reads the unlabelled shots when it has no teachers."""
        return True

    @classmethod
    def space(cls, params: Any) -> Space:
        return cls.SPACE

    def objective(self, shots: TrainingShots[ShotT], batch: int) -> Objective:
        """The function that draws `batch` examples for a step, and returns their loss."""
        raise NotImplementedError

    def validation_loss(self, shots: list[ShotT]) -> float:
        """The number that chooses between weights, trials and models. Lower is better."""
        raise NotImplementedError

    def hidden_matrices(self) -> list[nn.Parameter]:
        """The weights that Muon takes."""
        return [p for p in self.parameters() if p.ndim == 2 and min(p.shape) >= 16]

    def count_weights(self) -> int:
        """The weights that prediction uses."""
        return sum(parameter.numel() for parameter in self.parameters())

    def tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=next(self.parameters()).device)

    def blank(self, inputs: Array, rng: np.random.Generator) -> Array:
        """Now and then, zero an expendable input of one example, as its absence would."""
        expendable = self.recipe.preprocessing.expendable
        if not expendable:
            return inputs
        lost = np.array([name in expendable for name in self.recipe.signals.inputs])
        lost &= rng.random(len(lost)) < BLANKED_SHARE
        if lost.all():
            return inputs
        return np.where(lost, 0, inputs)
