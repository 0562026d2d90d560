"""An LSTM over the whole discharge in one pass, at a coarse step.

Its memory carries the ramp-up to the end of the shot, which q0 needs. The loss is taken at the
targets' own times, and a target that is always positive is predicted through its logarithm.
"""

from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from shotflow.config.base import Duration, Frozen
from shotflow.config.models import Range, Space
from shotflow.models.layers import perceptron
from shotflow.models.network import Objective, TrainingShots
from shotflow.response.network import Curves, ResponseNetwork
from shotflow.response.recipe import MeasuredShot, ResponseRecipe
from shotflow.shots.shot import Array

USUAL_STEPS = 200
LENGTH_JITTER = 0.25  # a batch takes shots of like length, give or take this, to waste less padding


class FastParams(Frozen):
    step: Duration | None = None
    """The time between the LSTM's steps. The default gives a typical training shot 200."""
    width: PositiveInt = 64
    """The size of the LSTM and of the dense layers."""
    huber: PositiveFloat = 0.05
    """Errors past this many standard deviations count linearly."""


class FastNetwork(ResponseNetwork):
    Params = FastParams
    SPACE: ClassVar[Space] = {
        "learning_rate": Range(low=3e-3, high=2e-2, log=True),
        "weight_decay": Range(low=1e-2, high=0.3, log=True),
        "huber": Range(low=0.02, high=0.5, log=True),
    }
    TRAINING: ClassVar[dict[str, Any]] = {"steps": 2000, "learning_rate": 8e-3, "clip": 0.1}
    gain: Tensor
    offset: Tensor
    logged: Tensor
    centre: Tensor
    scale: Tensor

    def __init__(self, recipe: ResponseRecipe, params: FastParams) -> None:
        super().__init__(recipe, params)
        given = recipe.preprocessing.samples(params.step) if params.step else None
        self.spacing = max(1, recipe.typical_length // USUAL_STEPS if given is None else given)
        width = params.width
        self.stem = nn.Sequential(nn.Linear(2 * self.n_inputs, width), nn.SiLU())
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.head = perceptron([2 * width, width, self.n_outputs], nn.SiLU)
        self.doubt = perceptron([2 * width, width // 2 + 1, self.n_outputs], nn.SiLU)
        logs = recipe.log_targets
        constants = {
            "logged": [log is not None for log in logs],
            "offset": [log[0] if log else 0.0 for log in logs],
            "gain": [log[1] if log else 0.0 for log in logs],
            "centre": recipe.target_scaler.centre,
            "scale": recipe.target_scaler.spread,
        }
        for name, values in constants.items():
            self.register_buffer(name, torch.tensor(values), persistent=False)

    def pool(self, inputs: Array) -> Array:
        """The inputs' means over each step's two halves. Step j ends at sample j * step."""
        step, half, rows = self.spacing, -(-self.spacing // 2), inputs.T
        halves = np.stack([np.arange(step) < half, np.arange(step) >= step - half], 1) / half
        whole = (len(inputs) - 1) // step * step + 1
        end = whole + step if whole < len(inputs) else whole
        last = np.arange(whole, end).clip(max=len(inputs) - 1)
        # The ends hold their sample. Taking them apart spares a padded copy of the whole shot.
        parts = (rows[:, [0] * step], rows[:, 1:whole], rows[:, last])
        blocks = [part.reshape(len(rows), -1, step) @ halves.astype(np.float32) for part in parts]
        return np.concatenate(blocks, 1).transpose(1, 2, 0).reshape(-1, 2 * len(rows))

    def forward(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        """(shot, step, 2 x input) to the scaled targets and the size of their errors."""
        embedded = self.stem(pooled)
        hidden = torch.cat([embedded, self.lstm(embedded)[0]], -1)
        plain = self.head(hidden)
        through_log = (
            (plain.clamp(-20, 20) * self.gain + self.offset).exp() - self.centre
        ) / self.scale
        spread = (self.doubt(hidden.detach()).clamp(-6, 6) - 3).exp()
        return torch.where(self.logged, through_log, plain), spread

    def curves(self, inputs: Array) -> Curves:
        values, spread = self(self.tensor(self.pool(inputs))[None])
        return Curves(values[0].cpu().numpy(), spread[0].cpu().numpy(), self.spacing)

    def _example(self, shot: MeasuredShot) -> tuple[Array, Tensor, Tensor]:
        pooled = self.pool(shot.inputs)
        position = np.clip(
            (shot.target_time - shot.start) * shot.rate / self.spacing, 0, len(pooled) - 1
        )
        return pooled, self.tensor(position.astype(np.float32)), self.tensor(shot.targets.copy())

    def objective(self, data: TrainingShots[MeasuredShot], batch: int) -> Objective:
        examples = [self._example(shot) for shot in data.labelled]
        lengths = np.log([len(pooled) for pooled, _, _ in examples])
        typical = min(batch, len(examples)) * np.mean([targets.numel() for *_, targets in examples])

        def loss(rng: np.random.Generator) -> Tensor:
            order = np.argsort(lengths + rng.normal(0, LENGTH_JITTER, len(lengths)))
            groups = np.array_split(order, max(1, len(order) // batch))
            pooled, positions, targets = zip(
                *(examples[number] for number in groups[rng.integers(len(groups))]), strict=True
            )
            blanked = [self.blank(p.reshape(len(p), 2, -1), rng).reshape(p.shape) for p in pooled]
            outputs = torch.cat(self(pad_sequence([*map(self.tensor, blanked)], True)), -1)
            position = pad_sequence(list(positions), True)[..., None]
            truth = pad_sequence(list(targets), True, torch.nan)
            below, above = (
                outputs.gather(1, row.long().expand(-1, -1, outputs.shape[2]))
                for row in (position.floor(), position.ceil())
            )
            values, spread = below.lerp(above, position.frac()).chunk(2, -1)
            measured, truth = ~truth.isnan(), truth.nan_to_num()
            fit = functional.huber_loss(values, truth, reduction="none", delta=self.params.huber)
            # The Laplace likelihood teaches the spread, and is cut off from the values.
            doubt = (values.detach() - truth).abs() / spread + spread.log()
            return torch.where(measured, fit + 1e-3 * doubt, 0).sum() / typical

        return loss


NETWORK = FastNetwork
