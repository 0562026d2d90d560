"""Gated dilated convolutions and an LSTM, trained on long segments with a label at each step.

It is causal, so it also runs as a stream; with `delay: offline` it looks both ways instead.
"""

from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from shotflow.config.base import Frozen, Share
from shotflow.config.models import Range, Space
from shotflow.models.network import Objective, TrainingShots
from shotflow.shots.shot import UNLABELLED, Array
from shotflow.state.features import MEMORIES, feature_count, shot_features
from shotflow.state.network import StateNetwork, class_weights, labels_at
from shotflow.state.recipe import LabelledShot, StateRecipe
from shotflow.state.stepper import Stepper

RESIDUAL = 0.5  # each layer adds this share of its output, which keeps a deep stack stable
WARM_UP = 3 * int(MEMORIES[-1])  # strides before a segment that settle its trailing means


class FastParams(Frozen):
    width: PositiveInt = 32
    """Channels of the convolutions."""
    layers: int = Field(8, ge=1, le=14)
    """Convolutions, with dilations 1, 2, 4 and so on."""
    memory: PositiveInt = 32
    """The size of the LSTM."""
    segment: PositiveInt = 1024
    """Decisions in a training segment."""
    dropout: float = Field(0.1, ge=0, lt=1)
    """The share of each layer's channels that a segment goes without."""
    stretch: NonNegativeFloat = 0.15
    """Augmentation: the greatest change of speed, and of contrast, as a logarithm."""
    offset: NonNegativeFloat = 0.5
    """Augmentation: the spread of a shift of each scaled input, which is a gain on a log scale."""
    balance: Share = 0.25
    """How far the loss lifts rare classes."""
    tolerance: float = Field(0.5, gt=0, le=1)
    """The exponent of the generalised cross-entropy. Higher values heed wrong labels less."""


class FastNetwork(StateNetwork):
    Params = FastParams
    SPACE: ClassVar[Space] = {
        "learning_rate": Range(low=2e-3, high=1.5e-2, log=True),
        "dropout": Range(low=0.0, high=0.25),
        "balance": Range(low=0.0, high=0.4),
    }
    TRAINING: ClassVar[dict[str, Any]] = {
        "steps": 1500,
        "batch": 4,
        "optimizer": "muon",
        "weight_decay": 0.05,
    }

    def __init__(self, recipe: StateRecipe, params: FastParams) -> None:
        super().__init__(recipe, params)
        ways, width = 2 if recipe.offline else 1, params.width
        self.stem = nn.Linear(ways * feature_count(recipe.stride, self.n_inputs), width)
        # As products of shifted copies, small convolutions run far faster than as Conv1d.
        self.layers = nn.ModuleList(
            nn.Linear((1 + ways) * width, 2 * width) for _ in range(params.layers)
        )
        self.lstm = nn.LSTM(width, params.memory, batch_first=True, bidirectional=recipe.offline)
        self.head = nn.Linear(width + ways * params.memory, self.n_outputs)

    @property
    def learns_from_unlabelled(self) -> bool:
        return False

    def hidden_matrices(self) -> list[nn.Parameter]:
        return [p for p in (*self.layers.parameters(), *self.lstm.parameters()) if p.ndim == 2]

    def forward(self, features: Tensor) -> Tensor:
        """(segment, decision, feature) to (segment, decision, class)."""
        hidden, length = self.stem(features), features.shape[1]
        for depth, layer in enumerate(self.layers):
            reach = 2**depth
            taps = [functional.pad(hidden, (0, 0, reach, 0))[:, :length], hidden]
            if self.recipe.offline:
                taps.append(functional.pad(hidden, (0, 0, 0, reach))[:, reach:])
            update = functional.glu(layer(torch.cat(taps, -1)))
            if self.training:
                update = update * functional.dropout(
                    torch.ones_like(update[:, :1]), self.params.dropout
                )
            hidden = hidden.add(update, alpha=RESIDUAL)
        return self.head(torch.cat([hidden, self.lstm(hidden)[0]], -1))

    def decide(self, inputs: Array, decisions: Array) -> Tensor:
        features = shot_features(inputs, self.recipe.stride, self.recipe.offline)
        return self(self.tensor(features)[None])[0, self.tensor(decisions)]

    def stepper(self) -> Stepper:
        # Found by name, so that an edit to the compiled stream does not rerun training.
        return resolve_name("shotflow.state.realtime.fast_stepper:FastStepper")(self)

    def _segment(self, shot: LabelledShot, rng: np.random.Generator) -> tuple[Array, Array]:
        """A random segment's features and labels, with its speed, contrast and offset changed."""
        stride, length = self.recipe.stride, self.params.segment
        speed, contrast = np.exp(rng.uniform(-1, 1, 2) * self.params.stretch)
        total = max(1, int((len(shot.inputs) - 1) / speed) // stride)
        # Drawing past the ends gives a shot's start and end their share of the segments.
        first = max(0, min(int(rng.integers(total)) - length // 2, total - length))
        begin = max(0, first - WARM_UP)
        end = min(total, first + length + (WARM_UP if self.recipe.offline else 0))
        source = np.rint(np.arange(begin * stride, end * stride) * speed).astype(int)
        inputs = shot.inputs.take(source, 0, mode="clip")
        level = inputs[:: max(1, len(inputs) // 64)].mean(0)
        shift = level * (1 - contrast) + rng.normal(0, self.params.offset, self.n_inputs)
        inputs = self.blank(inputs * np.float32(contrast) + shift.astype(np.float32), rng)
        features = shot_features(inputs, stride, self.recipe.offline)[first - begin :][:length]
        about = (first + 1 + np.arange(len(features))) * stride - 1 - self.recipe.delay
        return features, labels_at(shot.labels, np.rint(about * speed).astype(int))

    def objective(self, data: TrainingShots[LabelledShot], batch: int) -> Objective:
        teachers = [teacher.to(self.head.weight.device) for teacher in data.teachers]
        shots = data.labelled + (data.unlabelled if teachers else [])
        sizes = np.array([(s.valid if teachers else s.labels >= 0).sum() for s in shots])
        weights = self.tensor(class_weights(data.labelled, self.n_outputs, self.params.balance))
        tolerance = self.params.tolerance

        def loss(rng: np.random.Generator) -> Tensor:
            chosen = rng.choice(len(shots), batch, p=sizes / sizes.sum())
            segments = [self._segment(shots[number], rng) for number in chosen]
            longest = max(len(labels) for _, labels in segments)
            features = np.zeros((batch, longest, self.stem.in_features), np.float32)
            labels, real = np.full((batch, longest), UNLABELLED), np.zeros((batch, longest), bool)
            for row, (values, known) in enumerate(segments):
                filled = (row, slice(len(known)))
                features[filled], labels[filled], real[filled] = values, known, True
            inputs = self.tensor(features)
            # Softmax over a leading axis vectorises; over four trailing classes it does not.
            log_p = self(inputs).permute(2, 0, 1).contiguous().log_softmax(0)
            if teachers:
                with torch.no_grad():
                    taught = torch.stack([teacher(inputs) for teacher in teachers]).mean(0)
                wanted = taught.permute(2, 0, 1).contiguous().softmax(0)
                return -(wanted * log_p).sum(0)[self.tensor(real)].mean()
            truth = self.tensor(labels)
            weight = weights[truth] * (truth >= 0)
            hit = log_p.gather(0, truth.clamp(min=0)[None])[0]
            errors = (1 - (tolerance * hit).exp()) / tolerance
            return (errors * weight).sum() / weight.sum().clamp(min=1e-6)

        return loss


NETWORK = FastNetwork
