"""The paper's way: one label a window, trained supervised or inside the semi-supervised VAE."""

import math
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from shotflow.config.base import Frozen
from shotflow.config.models import Range, Space
from shotflow.datasets.windows import WindowPool, cut
from shotflow.errors import ShotflowError
from shotflow.models.network import Objective, TrainingShots
from shotflow.shots.shot import Array
from shotflow.state.network import StateNetwork, described
from shotflow.state.recipe import LabelledShot, StateRecipe
from shotflow.state.ssvae import ConditionalVae

SAMPLES_AT_ONCE = 8192  # of windows in a prediction batch; larger ones fall out of the cache


class WindowParams(Frozen):
    activation: Literal["swish", "relu"] = "swish"
    """The nonlinearity."""
    semi_supervised: bool = False
    """Train inside the semi-supervised VAE, with the unlabelled shots."""
    alpha: PositiveFloat = 0.1
    """The weight of the classifier's term, as a share of the number of labelled windows."""
    latents: PositiveInt = 15
    """The size of the VAE's latent variable."""
    validation_windows: PositiveInt = 20_000
    """Checks during training score an even sample of at most this many windows."""


class WindowNetwork(StateNetwork):
    """A family gives `classifier`, from (window, channel, time) to logits."""

    Params: ClassVar[type[Frozen]] = WindowParams
    TRAINING: ClassVar[dict[str, Any]] = {"batch": 64, "optimizer": "adam", "learning_rate": 5e-4}
    SHAPES: ClassVar[Space] = {}
    """The family's own part of the search space."""

    def __init__(self, recipe: StateRecipe, params: WindowParams) -> None:
        super().__init__(recipe, params)
        if recipe.offline or recipe.delay >= recipe.window:
            raise ShotflowError("a window model needs a preprocessing.delay under its window")
        self.activation: type[nn.Module] = nn.SiLU if params.activation == "swish" else nn.ReLU
        self.body = self.classifier()
        self.vae: ConditionalVae | None = None
        if params.semi_supervised:
            self.vae = ConditionalVae(self.n_inputs, recipe.window, self.n_outputs, params.latents)

    @property
    def learns_from_unlabelled(self) -> bool:
        return self.vae is not None

    @property
    def look_back(self) -> int:
        return self.recipe.window

    def classifier(self) -> nn.Module:
        """Make the module that takes (window, channel, time), and gives logits (window, class)."""
        raise NotImplementedError

    @classmethod
    def space(cls, params: WindowParams) -> Space:
        space: Space = {
            **cls.SPACE,
            **cls.SHAPES,
            "activation": ["swish", "relu"],
            "batch": [64, 128],
        }
        if params.semi_supervised:
            space |= {
                "alpha": Range(low=1e-3, high=1.0, log=True),
                "latents": Range(low=15, high=30),
            }
        return space

    def flat_size(self, layers: nn.Module, length: int) -> int:
        """How many numbers `layers` make of one window of this length."""
        return int(layers(torch.zeros(1, self.n_inputs, length)).numel())

    def count_weights(self) -> int:
        return sum(parameter.numel() for parameter in self.body.parameters())

    def forward(self, windows: Tensor) -> Tensor:
        return self.body(windows)

    def decide(self, inputs: Array, decisions: Array) -> Tensor:
        length = self.recipe.window
        starts = (decisions + 1) * self.recipe.stride - length
        windows_at_once = max(1, SAMPLES_AT_ONCE // length)
        batches = np.array_split(starts, math.ceil(len(starts) / windows_at_once))
        return torch.cat([self(self.tensor(cut(inputs, batch, length)).mT) for batch in batches])

    def validation_loss(self, shots: list[LabelledShot], thinning: int = 1) -> float:
        windows = sum(int((shot.labels >= 0).sum()) for shot in shots) // self.recipe.stride
        thinning = max(1, math.ceil(windows / self.params.validation_windows))
        return super().validation_loss(shots, thinning)

    def objective(self, data: TrainingShots[LabelledShot], batch: int) -> Objective:
        # With no unlabelled shots, the labelled ones serve without their labels.
        labelled, others = data.labelled, data.unlabelled or data.labelled
        recipe = self.recipe

        def pool(masks: list[Array]) -> WindowPool:
            """The described samples that each shot's mask allows."""
            allowed = []
            for mask in masks:
                samples = described(recipe, len(mask))
                allowed.append(samples[mask[samples]])
            return WindowPool(allowed)

        known = pool([shot.labels >= 0 for shot in labelled])
        unknown = pool([shot.valid for shot in others])

        def window(shot: LabelledShot, sample: int, rng: np.random.Generator) -> Array:
            """The window whose decision describes this sample."""
            start = np.array(sample + recipe.delay + 1 - recipe.window)
            return self.blank(cut(shot.inputs, start, recipe.window), rng)

        def loss(rng: np.random.Generator) -> Tensor:
            drawn = [(labelled[number], sample) for number, sample in known.draw(rng, batch)]
            labels = self.tensor(np.array([shot.labels[at] for shot, at in drawn], np.int64))
            if self.vae:
                drawn += [(others[number], sample) for number, sample in unknown.draw(rng, batch)]
            windows = self.tensor(np.stack([window(shot, at, rng) for shot, at in drawn])).mT
            if self.vae:
                return self.vae.loss(windows, self(windows), labels, self.params.alpha * len(known))
            return functional.cross_entropy(self(windows), labels)

        return loss
