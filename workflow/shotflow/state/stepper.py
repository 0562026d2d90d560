"""How a stream runs a network: through a stepper, which remembers the strides that it has had."""

import math
from collections.abc import Callable

import numpy as np
from torch import Tensor

from shotflow.shots.shot import Array

Stepper = Callable[[Array], Tensor]
"""From the next scaled inputs (time, input), in whole strides, to logits (decision, class)."""


class RepeatingStepper:
    """Keeps the last `look_back` samples, or else all, and runs `decide` on them again."""

    def __init__(
        self, decide: Callable[[Array, Array], Tensor], stride: int, look_back: int | None
    ) -> None:
        self.decide, self.stride, self.look_back = decide, stride, look_back
        self.past: Array | None = None

    def __call__(self, inputs: Array) -> Tensor:
        new_strides = len(inputs) // self.stride
        if self.past is not None:
            inputs = np.concatenate([self.past, inputs])
        strides = len(inputs) // self.stride
        if self.look_back is None:
            self.past = inputs
        else:
            # Whole strides are kept, since `decide` counts its decisions from the first sample.
            dropped = max(0, strides - math.ceil(self.look_back / self.stride))
            self.past = inputs[dropped * self.stride :]
        return self.decide(inputs, np.arange(strides - new_strides, strides))
