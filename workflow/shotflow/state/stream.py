"""Classify raw samples as they arrive, in constant memory."""

import math
from collections import deque
from typing import Any

import numpy as np
import torch

from shotflow.deploy.card import Card
from shotflow.errors import ShotflowError
from shotflow.shots.resample import GAP_STEPS, JITTER, filter_taps, oversampling
from shotflow.shots.shot import Array
from shotflow.state import kernels
from shotflow.state.compiled import bind, decide_strides
from shotflow.state.events import Event, tracker_of
from shotflow.state.features import new_memory
from shotflow.state.models.fast import RESIDUAL, FastNetwork
from shotflow.state.task import blind_span
from shotflow.state.windowed import WindowNetwork
from shotflow.training.network import Network

CHUNK = 8192  # raw samples that the buffers take at once
KEPT_EVENTS = 1024
FINITE = float(np.finfo(np.float32).max)


def channel_rules(card: Card) -> Array:
    """The table that `kernels.condition` reads, a column a channel."""
    recipe, scaler = card.recipe, card.recipe.scaler
    signals = recipe.signals.inputs
    fills = max(len(signal.fill) for signal in signals.values())
    columns = [
        (
            recipe.raw_gains[number] * (-1 if signal.sign == -1 else 1),
            signal.sign == "abs",
            signal.saturation or FINITE,
            -FINITE if signal.range[0] is None else signal.range[0],
            FINITE if signal.range[1] is None else signal.range[1],
            signal.absent == "idle",
            name in recipe.preprocessing.expendable,
            *(scaler.knee[number], scaler.centre[number], scaler.spread[number]),
            *(signal.fill + (np.nan,) * fills)[:fills],
        )
        for number, (name, signal) in enumerate(signals.items())
    ]
    return np.array(columns, np.float32).T.copy()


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
            torch.cat([torch.cat([bias, weight.T.flatten()]) for weight, bias in dense]).numpy(),
            new_memory(network.n_inputs),
            np.zeros((2**layers - 1, width), np.float32),
            np.zeros((2, memory), np.float32),
            np.zeros((3, max(features, 2 * width + 4 * memory)), np.float32),
        )

    def __call__(self, scaled: Array, done: int, logits: Array) -> None:
        decide_strides(scaled, done, self.state, logits)


class WindowSteps:
    """A window network, run on its whole window again for each decision."""

    def __init__(self, network: WindowNetwork) -> None:
        self.network, self.stride = network, network.recipe.stride
        self.kept = -(-network.recipe.window // self.stride)  # strides
        self.past = np.empty((0, network.n_inputs), np.float32)

    def __call__(self, scaled: Array, done: int, logits: Array) -> None:
        inputs = np.concatenate([self.past, scaled[: len(logits) * self.stride]])
        decisions = min(done, self.kept) + np.arange(len(logits))
        logits[:] = self.network.decide(inputs, decisions).numpy()
        self.past = inputs[-self.kept * self.stride :]


class Stream:
    """Made by `model.stream()`. Each decision describes the instant one label delay back."""

    def __init__(self, card: Card, network: Network, rate: float | None, start: float) -> None:
        recipe, settings = card.recipe, card.recipe.preprocessing
        if recipe.offline:
            raise ShotflowError("this model sees whole shots: train one with a numeric delay")
        if not isinstance(network, FastNetwork | WindowNetwork):
            raise ShotflowError(f"the {card.family} family cannot run as a stream")
        self.rate = rate or max(recipe.raw_rates)
        """Raw samples a second, on every channel."""
        factor = oversampling(1 / self.rate, settings.rate)
        ratio = self.rate / (factor * settings.rate)
        ratio = 1.0 if abs(ratio - 1) < 1e-4 else ratio  # written times are rounded
        slack = JITTER * min(1.0, ratio)
        gap = GAP_STEPS if settings.max_gap is None else max(1.0, settings.max_gap * self.rate)
        taps = filter_taps(factor, True, max(1, settings.samples(settings.smooth)))

        self.classes, self._stride = recipe.outputs, recipe.stride
        self.stride = math.ceil(recipe.stride * factor * ratio - 1e-6)
        """Raw samples from one decision to the next, rounded up."""
        self._whole = (
            self.stride if abs(self.stride - recipe.stride * factor * ratio) < 1e-6 else -1
        )
        self._channels = channels = network.n_inputs
        strides = math.ceil(CHUNK / (factor * ratio * recipe.stride)) + 3
        self._scaled = np.zeros((strides * recipe.stride, channels), np.float32)
        self._blind = np.zeros(strides, bool)
        held = np.zeros((5, channels))
        held[[kernels.WHEN, kernels.HOLE]] = -np.inf
        reach, taps = len(taps), np.pad(taps, (-len(taps) % 32 * (len(taps) > 4), 0))
        self._conditioning = (
            channel_rules(card),
            taps,
            (ratio, slack, float(gap + slack), factor, recipe.stride, blind_span(recipe), reach),
            held,
            np.zeros((channels, 2 * len(taps)), np.float32),
            np.zeros(len(self._scaled), np.uint8),
            np.array([0, 0, 0, -(2**62)]),
            self._scaled,
            self._blind,
        )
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
            self._decide(self._scaled, 0, nothing)
            self._blank = np.zeros(len(self.classes), np.float32)
            self._changes = self._tracker.changes
            tracking = (*self._tracker.arrays, self._changes)
            parts = (self._conditioning, self._decide.state, self._temperature, tracking)
            self._one_stride, self._box = bind(parts)
            self._quick_shape = (self._whole, channels)
        self._finish(nothing)

    def step(self, samples: Array) -> Array:
        """Take raw samples (time, channel), in the files' units, and return class probabilities.

        One stride of samples gives one vector. Any other number gives (decision, class), with a
        row for each stride that it completes. A decision is NaN while an input is missing.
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
        count = kernels.condition(samples, *self._conditioning)
        rows = np.empty((count, len(self.classes)), np.float32)
        if count:
            self._decide(self._scaled, self._decisions, rows)
            self._finish(rows)
        return rows

    def _finish(self, rows: Array) -> None:
        kernels.conclude(rows, self._temperature, self._blind, self._scaled, self._stride)
        early = self._early - self._decisions
        self._decisions += len(rows)
        if events := self._tracker.follow(rows[early:] if early > 0 else rows):
            self.events.extend(events)
