"""What the training loop and a saved model need from a network."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from shotflow.config.base import Frozen, check
from shotflow.config.models import Range, Space
from shotflow.datasets.prepare import Prepared, Recipe
from shotflow.plugins import find
from shotflow.shots.shot import Array

BLANKED_SHARE = 0.2
Objective = Callable[[np.random.Generator], Tensor]
"""Draws a batch with the generator, and returns its loss."""


@dataclass(frozen=True)
class Lessons:
    """All that a network may learn from."""

    labelled: list[Prepared]
    unlabelled: list[Prepared]
    teachers: tuple["Network", ...] = ()


class Network(nn.Module):
    """A family of networks. Its file defines `NETWORK`, a subclass of this."""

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

    def objective(self, lessons: Lessons, batch: int) -> Objective:
        raise NotImplementedError

    def validation_loss(self, shots: list[Prepared]) -> float:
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
        return inputs if lost.all() else inputs * ~lost


def family_class(task: str, family: str) -> type[Network]:
    network: type[Network] = find(f"shotflow.{task}.models", family, "NETWORK")
    return network


def build(recipe: Recipe, family: str, params: dict[str, Any]) -> Network:
    kind = family_class(recipe.task, family)
    return kind(recipe, check(kind.Params, params, f"params of the {family} family"))
