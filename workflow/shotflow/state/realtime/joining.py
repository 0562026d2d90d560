"""Put a network's stepper between the stream's stages."""

from collections.abc import Callable
from typing import Protocol, runtime_checkable

import numpy as np
import torch

from shotflow.shots.shot import Array
from shotflow.state.realtime.compiled import Box, bind, boxed, entry
from shotflow.state.realtime.stages import Stages, after_network, before_network
from shotflow.state.stepper import Stepper

Advance = Callable[[Array, Array], int]
"""Runs `before_network` on raw samples, then the network, then `after_network` on `latest`."""
EXAMPLE_SAMPLES = np.empty((1, 1), np.float32)
EXAMPLE_LATEST = np.empty(1, np.float32)


@runtime_checkable
class CompiledStepper(Protocol):
    """A stepper that is itself a compiled loop, so that a whole step can be one call."""

    def joined(self, stages: Stages) -> Advance: ...


@entry
def _before_network(box: Box, samples: Array) -> int:
    return before_network(box.contents, samples)


@entry
def _after_network(box: Box, latest: Array) -> int:
    return after_network(box.contents, latest)


def join(stages: Stages, stepper: Stepper) -> Advance:
    """Everything is compiled here, and not at the first sample."""
    if isinstance(stepper, CompiledStepper):
        return stepper.joined(stages)
    box, stride = boxed(stages), stages.resampler.timing.stride
    before = bind(_before_network, box, EXAMPLE_SAMPLES)
    after = bind(_after_network, box, EXAMPLE_LATEST)

    def advance(samples: Array, latest: Array) -> int:
        rows = before(samples)
        if rows:
            with torch.no_grad():
                logits = stepper(stages.inputs[:rows].copy())  # a stepper may keep its inputs
            stages.logits[: rows // stride] = logits.cpu().numpy()
        return after(latest)

    return advance
