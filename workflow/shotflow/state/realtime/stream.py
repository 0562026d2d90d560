"""Classify raw samples as they arrive."""

import logging
import math
from collections import deque

import numpy as np

from shotflow.datasets.limits.refusals import rate_problem
from shotflow.errors import ShotflowError
from shotflow.shots.shot import Array
from shotflow.state.card import StateCard
from shotflow.state.events.tracker import Event, decision_step, tracker_of
from shotflow.state.network import StateNetwork
from shotflow.state.realtime.joining import join
from shotflow.state.realtime.parity import require_parity
from shotflow.state.realtime.resampling import CHUNK, timing_of
from shotflow.state.realtime.stages import new_stages
from shotflow.state.recipe import StateRecipe
from shotflow.state.stepper import RepeatingStepper, Stepper

logger = logging.getLogger(__name__)

KEPT_EVENTS = 1024
ROUNDING = 1e-6  # of a raw sample; a stride that is this near a whole number of them is whole


def _checked_rate(recipe: StateRecipe, rate: float | None) -> float:
    rate = rate or max(recipe.raw_rates)
    fastest = int(np.argmax(recipe.raw_rates))
    if problem := rate_problem(rate, recipe.limits[fastest], recipe):
        raise ShotflowError(f"{list(recipe.signals.inputs)[fastest]} {problem}")
    return rate


def _checked_stepper(network: StateNetwork) -> Stepper:
    if network.recipe.offline:
        raise ShotflowError("this model sees whole shots: train one with a numeric delay")
    is_built_in = type(network).__module__.startswith("shotflow.")  # the tests check those
    if not is_built_in:
        require_parity(network)
    stepper = network.stepper()
    if isinstance(stepper, RepeatingStepper) and stepper.look_back is None:
        logger.warning(
            "%s defines neither `look_back` nor `stepper`, so its stream keeps the whole shot, "
            "and each step takes longer than the last",
            type(network).__name__,
        )
    return stepper


class Stream:
    """A real-time classifier, which `model.stream()` makes.

    Decision n describes the instant `first_time + n * interval`, one label delay before its last
    sample.

    Args:
        card: The saved model's card.
        network: Its network, which must be causal.
        rate: The raw samples a second, or None for that of the training files.
        start: The time of the first sample, in seconds.

    Attributes:
        classes: The names of the classes, in the order of the probabilities.
        rate: Raw samples a second, on every channel.
        stride: Raw samples from one decision to the next, rounded up.
        interval: Seconds from one decision to the next.
        first_time: The instant that the first decision describes. With a delay, it is before
            the first sample.
        events: Events as they are confirmed. Pop them, since only the latest 1024 are kept.
    """

    def __init__(
        self, card: StateCard, network: StateNetwork, rate: float | None, start: float
    ) -> None:
        recipe = card.recipe
        stepper = _checked_stepper(network)
        self.rate = _checked_rate(recipe, rate)
        timing = timing_of(recipe, self.rate)

        self.classes = recipe.outputs
        self.stride = math.ceil(timing.raw_stride - ROUNDING)
        self.interval = decision_step(recipe)
        first_described = recipe.stride - recipe.delay - 1 / timing.factor  # in grid samples
        self.first_time = start + first_described / recipe.preprocessing.rate
        self.events: deque[Event] = deque(maxlen=KEPT_EVENTS)

        early = recipe.delay // recipe.stride  # decisions about instants before the start
        self._tracker = tracker_of(card, self.first_time + early * self.interval)
        temperature = card.calibration.temperature
        self._stages = new_stages(recipe, timing, temperature, self._tracker.decoder)
        self._advance = join(self._stages, stepper)

        self._channels = network.n_inputs
        is_whole = abs(self.stride - timing.raw_stride) < ROUNDING
        self._stride_shape = (self.stride, self._channels) if is_whole else None
        self._no_answer = np.full(len(self.classes), np.nan, np.float32)

    def step(self, samples: Array) -> Array:
        """Take the next raw samples, and return the decisions that they complete.

        Args:
            samples: An array (time, channel) of any length, in the units of the training files
                and the order of `model.inputs`.

        Returns:
            The probability of each class. One stride of samples gives one vector. Any other
            number gives (decision, class), with a row for each stride that it completes.
            A decision is NaN while an input is missing, dead, stuck, railed or wild.
        """
        # The compiled code checks neither the type of its arrays nor their shape.
        samples = np.ascontiguousarray(samples, np.float32)
        if samples.shape == self._stride_shape:
            probabilities = self._no_answer.copy()
            changes = self._advance(samples, probabilities)
            if changes:
                self._add_events(changes)
            return probabilities
        if samples.ndim != 2 or samples.shape[1] != self._channels:
            raise ShotflowError(
                f"step takes an array of shape (time, {self._channels}), not {samples.shape}"
            )
        if len(samples) <= CHUNK:
            return self._step_chunk(samples)
        starts = range(0, len(samples), CHUNK)
        return np.concatenate([self._step_chunk(samples[at : at + CHUNK]) for at in starts])

    def _step_chunk(self, samples: Array) -> Array:
        changes = self._advance(samples, self._no_answer.copy())
        if changes:
            self._add_events(changes)
        strides = self._stages.counts["strides"][0]
        return self._stages.probabilities[:strides].copy()

    def _add_events(self, changes: int) -> None:
        self.events.extend(self._tracker.events(self._stages.changes[:changes]))
