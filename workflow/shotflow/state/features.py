"""The fast network's inputs, for whole shots and for the stream alike.

For each stride: its samples; each channel's mean less its trailing means, which do not depend
on the channel's offset, nor on its gain if it is on a log scale; and trailing means of its
sample-to-sample change, which measure turbulence.
"""

import numpy as np
from numba import njit

from shotflow.shots.shot import Array
from shotflow.state.compiling import kernel, record_type

MEMORIES = np.array([4, 16, 64], np.float32)
"""Time constants of the trailing means, in strides."""
CONTRAST = np.float32(3)
CHANNEL_MEMORY = record_type(
    seen=np.float32,  # strides, up to the longest time constant
    last=np.float32,  # the latest sample
    levels=(np.float32, len(MEMORIES)),  # trailing means of the samples
    changes=(np.float32, len(MEMORIES)),  # and of the change from one sample to the next
)


def feature_count(stride: int, channels: int) -> int:
    return (stride + 2 * len(MEMORIES)) * channels


@kernel()
def squash(value: np.float32) -> np.float32:
    """Linear near zero and a square root far out, so that a saturated burst cannot swamp all."""
    return value / np.sqrt(np.float32(1) + abs(value))


@kernel(fastmath=True)
def stride_features(inputs: Array, first: int, stride: int, memories: Array, out: Array) -> None:
    """Write the features of `inputs[first : first + stride]` to `out`, and update `memories`."""
    count, at = len(MEMORIES), 0
    for channel in range(inputs.shape[1]):
        memory = memories[channel]
        last = memory.last if memory.seen else inputs[first, channel]
        level, change = np.float32(0), np.float32(0)
        for sample in range(stride):
            value = inputs[first + sample, channel]
            level += value
            change += abs(value - last)
            out[at + sample] = last = value
        at += stride
        level /= np.float32(stride)
        change /= np.float32(stride)
        seen = min(memory.seen + np.float32(1), MEMORIES[-1])
        memory.seen, memory.last = seen, last
        for k in range(count):
            # A plain mean until a time constant has passed, so the first sample counts for little.
            share = np.float32(1) / min(seen, MEMORIES[k])
            memory.levels[k] += share * (level - memory.levels[k])
            memory.changes[k] += share * (change - memory.changes[k])
            out[at + k] = CONTRAST * (level - memory.levels[k])
            out[at + count + k] = CONTRAST * memory.changes[k]
        at += 2 * count
    for feature in range(len(out)):
        out[feature] = squash(out[feature])


@njit(cache=True)
def _features_of_strides(inputs: Array, stride: int, memories: Array, out: Array) -> None:
    for row in range(len(out)):
        stride_features(inputs, row * stride, stride, memories, out[row])


def shot_features(inputs: Array, stride: int, offline: bool = False) -> Array:
    """(stride, feature). Offline, the features of the shot played backwards are added."""
    rows, channels = len(inputs) // stride, inputs.shape[1]
    inputs = np.require(inputs[: rows * stride], np.float32, ["C", "W"])
    forwards = np.empty((rows, feature_count(stride, channels)), np.float32)
    _features_of_strides(inputs, stride, np.zeros(channels, CHANNEL_MEMORY), forwards)
    if not offline:
        return forwards
    backwards = shot_features(inputs[::-1], stride)[::-1]
    return np.hstack([forwards, backwards])
