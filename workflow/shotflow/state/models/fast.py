"""Gated dilated convolutions and an LSTM, trained on long segments with a label at each step.

It is causal, so it also runs as a stream; with `delay: offline` it looks both directions instead.
"""

from pkgutil import resolve_name
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from shotflow.config.base import Frozen, Share
from shotflow.config.models import Range, Space
from shotflow.models.network import Network, Objective, TrainingShots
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


class Segment(NamedTuple):
    features: Array
    """(decision, feature)."""
    labels: Array


class Batch(NamedTuple):
    """Segments, each padded to the length of the longest."""

    features: Tensor
    """(segment, decision, feature)."""
    labels: Tensor
    """(segment, decision), with UNLABELLED in the padding."""
    filled: Tensor
    """(segment, decision): false in the padding."""


def _classes_first(logits: Tensor) -> Tensor:
    """Softmax over a leading axis vectorises; over four trailing classes it does not."""
    return logits.permute(2, 0, 1).contiguous()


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
        width = params.width
        directions = 2 if recipe.offline else 1
        self.stem = nn.Linear(directions * feature_count(recipe.stride, self.n_inputs), width)
        # As products of shifted copies, small convolutions run far faster than as Conv1d.
        self.layers = nn.ModuleList(
            nn.Linear((1 + directions) * width, 2 * width) for _ in range(params.layers)
        )
        self.lstm = nn.LSTM(width, params.memory, batch_first=True, bidirectional=recipe.offline)
        self.head = nn.Linear(width + directions * params.memory, self.n_outputs)

    @property
    def learns_from_unlabelled(self) -> bool:
        return False

    def hidden_matrices(self) -> list[nn.Parameter]:
        return [p for p in (*self.layers.parameters(), *self.lstm.parameters()) if p.ndim == 2]

    def forward(self, features: Tensor) -> Tensor:
        """(segment, decision, feature) to (segment, decision, class)."""
        hidden, length = self.stem(features), features.shape[1]
        for depth, layer in enumerate(self.layers):
            dilation = 2**depth
            past = functional.pad(hidden, (0, 0, dilation, 0))[:, :length]
            taps = [past, hidden]
            if self.recipe.offline:
                future = functional.pad(hidden, (0, 0, 0, dilation))[:, dilation:]
                taps.append(future)
            update = functional.glu(layer(torch.cat(taps, -1)))
            if self.training:
                each_channel = torch.ones_like(update[:, :1])
                update = update * functional.dropout(each_channel, self.params.dropout)
            hidden = hidden.add(update, alpha=RESIDUAL)
        remembered, _ = self.lstm(hidden)
        return self.head(torch.cat([hidden, remembered], -1))

    def decide(self, inputs: Array, decisions: Array) -> Tensor:
        features = shot_features(inputs, self.recipe.stride, self.recipe.offline)
        return self(self.tensor(features)[None])[0, self.tensor(decisions)]

    def stepper(self) -> Stepper:
        # Found by name, so that an edit to the compiled stream does not rerun training.
        return resolve_name("shotflow.state.realtime.fast_stepper:FastStepper")(self)

    def _segment(self, shot: LabelledShot, rng: np.random.Generator) -> Segment:
        """A random segment of a shot, with its speed, contrast and offset changed."""
        stride, length = self.recipe.stride, self.params.segment
        speed, contrast = np.exp(rng.uniform(-1, 1, 2) * self.params.stretch)
        strides = max(1, int((len(shot.inputs) - 1) / speed) // stride)
        # Drawing past the ends gives a shot's start and end their share of the segments.
        first = max(0, min(int(rng.integers(strides)) - length // 2, strides - length))
        begin, end = max(0, first - WARM_UP), first + length
        if self.recipe.offline:
            end += WARM_UP
        source = np.rint(np.arange(begin * stride, min(end, strides) * stride) * speed).astype(int)
        inputs = shot.inputs.take(source, 0, mode="clip")

        level = inputs[:: max(1, len(inputs) // 64)].mean(0)  # the contrast changes about this
        shift = level * (1 - contrast) + rng.normal(0, self.params.offset, self.n_inputs)
        inputs = self.blank(inputs * np.float32(contrast) + shift.astype(np.float32), rng)

        features = shot_features(inputs, stride, self.recipe.offline)[first - begin :][:length]
        described = (first + 1 + np.arange(len(features))) * stride - 1 - self.recipe.delay
        return Segment(features, labels_at(shot.labels, np.rint(described * speed).astype(int)))

    def _batch(self, segments: list[Segment]) -> Batch:
        shape = (len(segments), max(len(segment.labels) for segment in segments))
        features = np.zeros((*shape, self.stem.in_features), np.float32)
        labels = np.full(shape, UNLABELLED)
        filled = np.zeros(shape, bool)
        for row, segment in enumerate(segments):
            length = len(segment.labels)
            features[row, :length] = segment.features
            labels[row, :length] = segment.labels
            filled[row, :length] = True
        return Batch(self.tensor(features), self.tensor(labels), self.tensor(filled))

    def _loss_on_labels(self, batch: Batch, weights: Tensor) -> Tensor:
        """The generalised cross-entropy, with a weight for each class."""
        log_p = _classes_first(self(batch.features)).log_softmax(0)
        log_p_of_label = log_p.gather(0, batch.labels.clamp(min=0)[None])[0]
        tolerance = self.params.tolerance
        errors = (1 - (tolerance * log_p_of_label).exp()) / tolerance
        weight = torch.where(batch.labels >= 0, weights[batch.labels], 0)
        return (errors * weight).sum() / weight.sum().clamp(min=1e-6)

    def _loss_on_teachers(self, batch: Batch, teachers: list[Network]) -> Tensor:
        """The cross-entropy with the probabilities of the teachers' mean logits."""
        log_p = _classes_first(self(batch.features)).log_softmax(0)
        with torch.no_grad():
            taught = torch.stack([teacher(batch.features) for teacher in teachers]).mean(0)
        wanted = _classes_first(taught).softmax(0)
        return -(wanted * log_p).sum(0)[batch.filled].mean()

    def objective(self, data: TrainingShots[LabelledShot], batch: int) -> Objective:
        teachers = [teacher.to(self.head.weight.device) for teacher in data.teachers]
        if teachers:
            shots = data.labelled + data.unlabelled
            sizes = np.array([shot.valid.sum() for shot in shots])
        else:
            shots = data.labelled
            sizes = np.array([(shot.labels >= 0).sum() for shot in shots])
        weights = self.tensor(class_weights(data.labelled, self.n_outputs, self.params.balance))

        def loss(rng: np.random.Generator) -> Tensor:
            chosen = rng.choice(len(shots), batch, p=sizes / sizes.sum())
            drawn = self._batch([self._segment(shots[number], rng) for number in chosen])
            if teachers:
                return self._loss_on_teachers(drawn, teachers)
            return self._loss_on_labels(drawn, weights)

        return loss


NETWORK = FastNetwork
