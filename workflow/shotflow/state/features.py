"""The fast network's inputs, for whole shots and for the stream alike.

For each stride: its samples; each channel's mean less its trailing means, which do not depend
on the channel's offset, nor on its gain if it is on a log scale; and trailing means of its
sample-to-sample change, which measure turbulence.
"""

from typing import Any

import numpy as np
from numba import njit

from shotflow.shots.shot import Array

MEMORIES = np.array([4, 16, 64], np.float32)
"""Time constants of the trailing means, in strides."""
CONTRAST = np.float32(3)


def kernel(**options: Any) -> Any:
    """Compile a loop that allocates nothing, and so need not count references."""
    chosen: dict[str, Any] = {"cache": True, "error_model": "numpy", "_nrt": False} | options
    return njit(**chosen)


def feature_count(stride: int, channels: int) -> int:
    return (stride + 2 * len(MEMORIES)) * channels


def new_memory(channels: int) -> Array:
    """For each channel: strides seen, the last sample, and the two sets of trailing means."""
    return np.zeros((channels, 2 + 2 * len(MEMORIES)), np.float32)


@njit(cache=True, inline="always", error_model="numpy")
def squash(value: np.float32) -> np.float32:
    """Linear near zero and a square root far out, so that a saturated burst cannot swamp all."""
    return value / np.sqrt(np.float32(1) + abs(value))


@kernel(fastmath=True)
def stride_features(inputs: Array, first: int, stride: int, memory: Array, out: Array) -> None:
    """Write the features of `inputs[first : first + stride]` to `out`, and update `memory`."""
    count, at = len(MEMORIES), 0
    for channel in range(inputs.shape[1]):
        if memory[channel, 0] == 0:
            memory[channel, 1] = inputs[first, channel]
        level, change, last = np.float32(0), np.float32(0), memory[channel, 1]
        for sample in range(stride):
            value = inputs[first + sample, channel]
            level += value
            change += abs(value - last)
            out[at + sample] = last = value
        level, change, at = level / np.float32(stride), change / np.float32(stride), at + stride
        seen = min(memory[channel, 0] + np.float32(1), MEMORIES[-1])
        memory[channel, 0], memory[channel, 1] = seen, last
        for k in range(count):
            # A plain mean until a time constant has passed, so the first sample counts for little.
            share = np.float32(1) / min(seen, MEMORIES[k])
            memory[channel, 2 + k] += share * (level - memory[channel, 2 + k])
            memory[channel, 2 + count + k] += share * (change - memory[channel, 2 + count + k])
            out[at + k] = CONTRAST * (level - memory[channel, 2 + k])
            out[at + count + k] = CONTRAST * memory[channel, 2 + count + k]
        at += 2 * count
    for feature in range(len(out)):
        out[feature] = squash(out[feature])


@njit(cache=True)
def _all_strides(inputs: Array, stride: int, memory: Array, out: Array) -> None:
    for row in range(len(out)):
        stride_features(inputs, row * stride, stride, memory, out[row])


def shot_features(inputs: Array, stride: int, offline: bool = False) -> Array:
    """(stride, feature). Offline, the features of the shot played backwards are added."""
    rows, channels = len(inputs) // stride, inputs.shape[1]
    inputs = np.require(inputs[: rows * stride], np.float32, ["C", "W"])
    out = np.empty((rows, feature_count(stride, channels)), np.float32)
    _all_strides(inputs, stride, new_memory(channels), out)
    return np.hstack([out, shot_features(inputs[::-1], stride)[::-1]]) if offline else out
