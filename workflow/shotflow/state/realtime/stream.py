"""Classify raw samples as they arrive, in constant memory."""

import math
from collections import deque
from typing import Any

import numpy as np
import torch

from shotflow.datasets.limits.refusals import rate_problem
from shotflow.errors import ShotflowError
from shotflow.models.network import Network
from shotflow.shots.shot import Array
from shotflow.state.card import StateCard
from shotflow.state.events.tracker import Event, tracker_of
from shotflow.state.features import new_memory
from shotflow.state.models.fast import RESIDUAL, FastNetwork
from shotflow.state.realtime import kernels
from shotflow.state.realtime.compiled import bind, decide_strides
from shotflow.state.realtime.conditioning import CHUNK, new_state
from shotflow.state.windowed import WindowNetwork

KEPT_EVENTS = 1024


class FastSteps:
    """The fast network's weights and state, as `kernels.decide` takes them."""

    def __init__(self, network: FastNetwork) -> None:
        width, memory, layers = network.params.width, network.params.memory, len(network.layers)
        lstm, features = network.lstm.state_dict(), network.stem.in_features
        convolutions: list[Any] = list(network.layers)
        dense = [
            (network.stem.weight, network.stem.bias),
            # The kernel puts the present before the past.
            *((layer.weight.roll(width, 1), layer.bias) for layer in convolutions),
            (
                torch.cat([lstm["weight_ih_l0"], lstm["weight_hh_l0"]], 1),
                lstm["bias_ih_l0"] + lstm["bias_hh_l0"],
            ),
            (network.head.weight, network.head.bias),
        ]
        self.state = (
            (network.recipe.stride, features, width, layers, memory, RESIDUAL),
            np.zeros(1, np.int64),
            torch.cat([torch.cat([bias, weight.T.flatten()]) for weight, bias in dense]).numpy(),
            new_memory(network.n_inputs),
            np.zeros((2**layers - 1, width), np.float32),
            np.zeros((2, memory), np.float32),
            np.zeros((3, max(features, 2 * width + 4 * memory)), np.float32),
        )

    def __call__(self, scaled: Array, verdicts: Array, logits: Array) -> None:
        decide_strides(scaled, verdicts, self.state, logits)


class WindowSteps:
    """A window network, run on its whole window again for each decision."""

    def __init__(self, network: WindowNetwork) -> None:
        self.network, self.stride = network, network.recipe.stride
        self.kept = -(-network.recipe.window // self.stride)  # strides
        self.past = np.empty((0, network.n_inputs), np.float32)

    def __call__(self, scaled: Array, verdicts: Array, logits: Array) -> None:
        seen = verdicts[: len(logits)] != kernels.SKIPPED
        if not seen.any():
            return
        new = scaled[: len(logits) * self.stride][seen.repeat(self.stride)]
        inputs = np.concatenate([self.past, new])
        decisions = len(self.past) // self.stride + np.arange(seen.sum())
        logits[seen] = self.network.decide(inputs, decisions).numpy()
        self.past = inputs[-self.kept * self.stride :]


class Stream:
    """Made by `model.stream()`. Each decision describes the instant one label delay back."""

    def __init__(self, card: StateCard, network: Network, rate: float | None, start: float) -> None:
        recipe, settings = card.recipe, card.recipe.preprocessing
        if recipe.offline:
            raise ShotflowError("this model sees whole shots: train one with a numeric delay")
        if not isinstance(network, FastNetwork | WindowNetwork):
            raise ShotflowError(f"the {card.family} family cannot run as a stream")
        self.rate = rate or max(recipe.raw_rates)
        """Raw samples a second, on every channel."""
        fastest = int(np.argmax(recipe.raw_rates))
        if problem := rate_problem(self.rate, recipe.limits[fastest], recipe):
            raise ShotflowError(f"{list(recipe.signals.inputs)[fastest]} {problem}")
        self._conditioning, self._watching = new_state(recipe, self.rate)
        self._scaled, self._verdicts = self._conditioning.scaled, self._watching.verdicts
        factor, ratio = self._conditioning.timing.factor, self._conditioning.timing.ratio

        self.classes, self._stride = recipe.outputs, recipe.stride
        self.stride = math.ceil(recipe.stride * factor * ratio - 1e-6)
        """Raw samples from one decision to the next, rounded up."""
        self._whole = (
            self.stride if abs(self.stride - recipe.stride * factor * ratio) < 1e-6 else -1
        )
        self._channels = channels = network.n_inputs
        self._decide = (
            FastSteps(network) if isinstance(network, FastNetwork) else WindowSteps(network)
        )
        self._temperature, self._decisions = card.calibration.temperature, 0

        self.interval = recipe.stride / settings.rate
        """Seconds from one decision to the next."""
        self.first_time = start + (recipe.stride - recipe.delay - 1 / factor) / settings.rate
        """The instant that the first decision describes. With a delay, it is before `start`."""
        self._early = recipe.delay // recipe.stride  # decisions about instants before the start
        self._tracker = tracker_of(card, self.first_time + self._early * self.interval)
        self.events: deque[Event] = deque(maxlen=KEPT_EVENTS)
        """Events as they are confirmed. Pop them; only the latest are kept."""
        self._quick_shape = (-1, -1)
        # Run on nothing, so that the kernels compile now and not at the first sample.
        nothing = self._advance(np.empty((0, channels), np.float32))
        if isinstance(self._decide, FastSteps):
            self._decide(self._scaled, self._verdicts, nothing)
            self._blank = np.zeros(len(self.classes), np.float32)
            self._changes = self._tracker.changes
            tracking = (*self._tracker.arrays, self._changes)
            inputs = (self._conditioning, self._watching)
            parts = (*inputs, self._decide.state, self._temperature, tracking)
            self._one_stride, self._box = bind(parts)
            self._quick_shape = (self._whole, channels)
        self._finish(nothing)

    def step(self, samples: Array) -> Array:
        """Take raw samples (time, channel), in the files' units, and return class probabilities.

        One stride of samples gives one vector. Any other number gives (decision, class), with a
        row for each stride that it completes. A decision is NaN while an input is missing,
        dead, stuck, railed or wild.
        """
        samples = np.ascontiguousarray(samples, np.float32)
        if samples.shape == self._quick_shape and self._decisions >= self._early:
            probabilities = self._blank.copy()  # quicker than np.empty
            self._decisions += 1
            if found := self._one_stride(self._box, samples, probabilities):
                self.events.extend(self._tracker.events(self._changes[:found]))
            return probabilities
        if samples.ndim != 2 or samples.shape[1] != self._channels:
            raise ShotflowError(
                f"step takes an array of shape (time, {self._channels}), not {samples.shape}"
            )
        if len(samples) > CHUNK:
            pieces = range(0, len(samples), CHUNK)
            rows = np.concatenate([self._advance(samples[at : at + CHUNK]) for at in pieces])
        else:
            rows = self._advance(samples)
        return rows[0] if len(samples) == self._whole else rows

    def _advance(self, samples: Array) -> Array:
        kernels.condition(samples, self._conditioning)
        count = kernels.watch(self._watching)
        rows = np.empty((count, len(self.classes)), np.float32)
        if count:
            self._decide(self._scaled, self._verdicts, rows)
            self._finish(rows)
        return rows

    def _finish(self, rows: Array) -> None:
        kernels.conclude(rows, self._temperature, self._verdicts, self._scaled, self._stride)
        early = self._early - self._decisions
        self._decisions += len(rows)
        if events := self._tracker.follow(rows[early:] if early > 0 else rows):
            self.events.extend(events)
