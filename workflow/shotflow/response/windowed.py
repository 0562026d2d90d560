"""The paper's way: overlapping windows, an output a sample, and overlaps averaged."""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from shotflow.config.models import Range, Space
from shotflow.datasets.windows import WindowPool, covering_starts, cut, overlap_average
from shotflow.models.network import Objective, TrainingShots
from shotflow.response.network import Curves, ResponseNetwork, dense_targets
from shotflow.response.recipe import MeasuredShot
from shotflow.shots.shot import Array

SAMPLES_AT_ONCE = 1024
PAPER_SPACE: Space = {
    "learning_rate": Range(low=1e-4, high=1e-1, log=True),
    "optimizer": ["sgd", "adam"],
    "layers": Range(low=1, high=4),
}


class WindowNetwork(ResponseNetwork):
    """A family gives `forward`, from (window, time, input) to (window, time, target)."""

    SPACE: ClassVar[Space] = PAPER_SPACE
    TRAINING: ClassVar[dict[str, Any]] = {"optimizer": "sgd", "learning_rate": 1e-3}

    @classmethod
    def space(cls, params: Any) -> Space:
        """A network of the user's own may have no setting called `layers`."""
        space = dict(cls.SPACE)
        if not hasattr(params, "layers"):
            space.pop("layers", None)
        return space

    def curves(self, inputs: Array, step: int | None = None) -> Curves:
        length = self.recipe.window
        starts = covering_starts(len(inputs), length, step or self.recipe.stride)
        parts = np.array_split(starts, -(-len(starts) // max(1, SAMPLES_AT_ONCE // length)))
        outputs = torch.cat([self(self.tensor(cut(inputs, part, length))) for part in parts])
        values = overlap_average(outputs.cpu().numpy(), starts, len(inputs))
        return Curves(values, np.ones_like(values))

    def batch_outputs(self, places: list[tuple[MeasuredShot, int]], windows: Tensor) -> Tensor:
        """The outputs for training windows, which start at these places."""
        return self(windows)

    def draw(self, pool: WindowPool, rng: np.random.Generator, batch: int) -> list[tuple[int, int]]:
        return pool.draw(rng, batch)

    def objective(self, data: TrainingShots[MeasuredShot], batch: int) -> Objective:
        shots, length = data.labelled, self.recipe.window
        pool = WindowPool(
            [covering_starts(len(s.inputs), length, self.recipe.stride) for s in shots]
        )

        def loss(rng: np.random.Generator) -> Tensor:
            places = [(shots[number], start) for number, start in self.draw(pool, rng, batch)]
            windows = [self.blank(cut(s.inputs, np.array(at), length), rng) for s, at in places]
            truth = self.tensor(np.stack([dense_targets(s, at, length) for s, at in places]))
            errors = self.batch_outputs(places, self.tensor(np.stack(windows))) - truth.nan_to_num()
            measured = ~truth.isnan()
            return torch.where(measured, errors**2, 0).sum() / measured.sum().clamp(min=1)

        return loss
