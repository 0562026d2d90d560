"""The pattern of a signal's small ups and downs, which survives interpolation and rescaling.

The signal is averaged over about a hundred stretches, and each is marked as above or below the
mean of its neighbours. Noise and the plasma's own fluctuations decide those marks, so two repeats
of a discharge share little more than half of them, and two copies of a shot nearly all.
"""

import math

import numpy as np

from shotflow.shots.shot import Array, Trace

STRETCHES = 128
# A pattern has two views, side by side. One is fixed to the clock, and so bears a cut. The other
# runs from the first sample to the last, and so bears another zero or unit of time.
BY_CLOCK, BETWEEN_ENDS = slice(0, 192), slice(192, 192 + STRETCHES)
MARKS = np.frombuffer(b"-0+", np.uint8)
LEAST_BEND = 1e-6  # of the signal's size; anything smaller may be float32's rounding
LEAST_TURNS = 40  # from one mark to its opposite; a smooth signal has few, and noise about 90
LEAST_LIKENESS = 0.8  # repeats of a real discharge reach 0.68
MOST_COPIES = 4  # a pattern that more shots share was programmed, as a modulation is
ROWS_AT_ONCE = 512


def _running_mean(values: Array, count: int) -> Array:
    sums = np.zeros(len(values) + 1)
    values.cumsum(dtype=float, out=sums[1:])
    return (sums[count:] - sums[:-count]) / count


def _smoothed(time: Array, values: Array, width: float) -> tuple[Array, Array]:
    """The running mean over `width` seconds, with the time of each."""
    count = max(1, round(len(time) * width / (time[-1] - time[0])))
    if count >= 32:  # means of blocks cost far less than running sums, and are as good here
        block = count // 16
        whole = len(time) // block * block
        time = time[:whole].reshape(-1, block).mean(1)
        values = values[:whole].reshape(-1, block).mean(1, dtype=float)
        count = round(count / block)
    return _running_mean(time, count), _running_mean(values, count)


def _bends(means: Array) -> Array:
    """1 where a value is above the mean of its neighbours, -1 where below, and 0 where level."""
    heights = means[1:-1] - (means[:-2] + means[2:]) / 2
    heights[np.abs(heights) <= LEAST_BEND * np.abs(means[1:-1])] = 0
    return np.asarray(np.sign(heights), np.int8)


def ripples_of(trace: Trace) -> str:
    """The pattern as text, which is empty if the signal is too smooth or too short to have one."""
    time, values = trace.time, trace.values
    missing = np.isnan(values)
    if missing.any():
        time, values = time[~missing], values[~missing]
    if len(time) < LEAST_TURNS:
        return ""
    start, end = float(time[0]), float(time[-1])
    width = 2.0 ** round(math.log2((end - start) / STRETCHES))
    time, values = _smoothed(time, values, width)

    pattern = np.zeros(BETWEEN_ENDS.stop, np.int8)
    instants = start + (end - start) / (STRETCHES + 3) * np.arange(1, STRETCHES + 3)
    marks = pattern[BETWEEN_ENDS] = _bends(np.interp(instants, time, values))
    if np.count_nonzero(marks[1:] * marks[:-1] < 0) < LEAST_TURNS:
        return ""
    ticks = np.arange(math.ceil(time[0] / width), math.floor(time[-1] / width) + 1)
    pattern[ticks[1:-1] % BY_CLOCK.stop] = _bends(np.interp(ticks * width, time, values))
    return MARKS[pattern + 1].tobytes().decode()


def alike_pairs(patterns: list[str]) -> list[tuple[int, int]]:
    """The positions of the patterns that agree in either view. An empty one agrees with none."""
    present = np.flatnonzero([len(pattern) for pattern in patterns])
    text = np.frombuffer("".join(patterns).encode(), np.uint8).reshape(-1, BETWEEN_ENDS.stop)
    marks = np.zeros(text.shape, np.float32)
    marks[text == ord("+")] = 1
    marks[text == ord("-")] = -1
    pairs: set[tuple[int, int]] = set()
    for view in (BY_CLOCK, BETWEEN_ENDS):
        lengths = np.linalg.norm(marks[:, view], axis=1, keepdims=True)
        directions = marks[:, view] / np.maximum(lengths, math.sqrt(LEAST_TURNS))
        for first in range(0, len(present), ROWS_AT_ONCE):
            cosines = directions[first : first + ROWS_AT_ONCE] @ directions.T
            alike = np.abs(cosines) >= LEAST_LIKENESS  # the constant may be negative
            alike[alike.sum(1) > MOST_COPIES] = False
            rows, columns = np.nonzero(alike)
            pairs.update(
                zip(present[first + rows].tolist(), present[columns].tolist(), strict=True)
            )
    return sorted((one, other) for one, other in pairs if one < other and (other, one) in pairs)
