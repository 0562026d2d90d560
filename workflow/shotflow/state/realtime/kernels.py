"""The stream's compiled loops. Each advances explicit state by whatever samples have come.

They repeat, a sample at a time, what `clean_values`, `prepare_judged` and `FastNetwork.forward`
do to whole shots. The tests hold the two to the same answers.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from shotflow.shots.shot import Array
from shotflow.state.features import kernel, stride_features
from shotflow.state.recipe import LONG_GAP

F = np.float32
# Every fast-math licence but those that would break the tests for NaN.
KEEP_NAN = {"reassoc", "contract", "arcp", "nsz"}
# Rows of `rules`, which has a column a channel. Fill values follow the last.
GAIN, OFFSET, MAGNITUDE, SATURATION, LOW, HIGH, TAME_LOW, TAME_HIGH = range(8)
IDLE, EXPENDABLE, KNEE, CENTRE, SPREAD, FILLS = range(8, 14)
# Rows of `limits`, likewise: the fields of `InputLimits`, with times in samples of the grid.
TREMOR, TREMOR_SHARE, STUCK_AFTER, REST, LEAP = range(5)
FLOOR, FLOOR_WINDOW, INSTANT_FLOOR, POLARITY, WITNESS, WITNESS_ABOVE = range(5, 11)
# Rows of `held`: the latest valid raw value and its sample number, the latest scaled value,
# whether there has been one, the latest fine-grid sample that no value was near enough to,
# and whether a wild sample has come since the last grid sample.
VALUE, WHEN, SCALED, BEGUN, HOLE, WILD_SINCE = range(6)
# Rows of `watched`: the last grid value, the samples that it has stayed still for, the samples
# since a gap, and the sum of the levels in the floor's window.
PREVIOUS, STILL, UNBROKEN, LEVEL_SUM = range(4)
# Entries of `counts`: raw, fine-grid and grid samples so far, the grid samples that `watch` has
# seen, the last one with a gap, the last one that gets no answer, the strides skipped in a row,
# and the decisions that are still to be withheld after a long gap.
RAW, FINE, GRID, WATCHED, LAST_GAP, LAST_BLIND, SKIPS, UNSETTLED = range(8)
# Bits of `marks`, which has an entry a grid sample: some channel is there; some channel is not;
# some channel had a wild sample.
PRESENT, GAP, WILD = 1, 2, 4
# Values of `verdicts`, which has an entry a stride. The network never sees a skipped one.
ANSWERED, WITHHELD, SKIPPED = range(3)
NONE, ONE = np.uint64(0), np.uint64(1)  # unsigned indices need no check for a negative one


class Timing(NamedTuple):
    ratio: float
    """Raw samples in one of the fine grid."""
    slack: float
    longest_gap: float
    """In raw samples, as the slack is."""
    factor: int
    """Samples of the fine grid in one of the grid."""
    stride: int
    reach: int
    """The filter's length."""


class Conditioning(NamedTuple):
    """What `condition` reads and advances."""

    rules: Array
    taps: Array
    timing: Timing
    held: Array
    history: Array
    marks: Array
    counts: Array
    values: Array
    scaled: Array


class Watching(NamedTuple):
    """What `watch` does. It shares `marks`, `counts` and `values` with conditioning."""

    limits: Array
    stride: int
    span: int
    settling: int
    watched: Array
    levels: Array
    marks: Array
    counts: Array
    values: Array
    verdicts: Array


@kernel(fastmath=KEEP_NAN)
def condition(samples: Array, state: Conditioning) -> None:
    """Clean and resample raw samples into `values`, with NaN for a gap, and scale them too.

    `history` (channel, 2 x taps) is a ring written twice, so that the filter reads one run.
    Only the last `reach` taps count; zeros before them fill whole vector registers.
    """
    rules, taps, timing, held, history, marks, counts, values, scaled = state
    ratio, slack, limit, factor, stride, reach = timing
    length, first = np.uint64(len(taps)), counts[GRID] // stride
    begin = end = counts[GRID] - first * stride  # rows of `scaled`
    fine = counts[FINE]
    # A channel at a time, so that its rules and its state stay in registers.
    for channel in range(samples.shape[1]):
        gain, offset = rules[GAIN, channel], rules[OFFSET, channel]
        low, high = rules[TAME_LOW, channel], rules[TAME_HIGH, channel]
        ceiling, magnitude = rules[SATURATION, channel], rules[MAGNITUDE, channel] != 0
        latest, when, raw = F(held[VALUE, channel]), held[WHEN, channel], float(counts[RAW])
        fine, end = counts[FINE], begin
        at, phase, due = np.uint64(fine) % length, fine % factor, fine * ratio
        for row in range(len(samples)):
            given = samples[row, channel]
            value = abs(given * gain + offset) if magnitude else given * gain + offset
            measured = True
            for fill in range(FILLS, len(rules)):
                measured &= given != rules[fill, channel]
            if measured & (low <= value) & (value <= high):
                latest, when = max(-ceiling, min(value, ceiling)), raw
            elif given != given and rules[IDLE, channel]:
                latest, when = F(0), raw
            elif measured and rules[LOW, channel] <= value <= rules[HIGH, channel]:
                held[WILD_SINCE, channel] = 1
            raw += 1
            while due + slack < raw:
                if due - when > limit:
                    held[HOLE, channel] = fine
                history[channel, at] = history[channel, at + length] = latest
                if fine == 0:
                    for tap in range(history.shape[1]):
                        history[channel, tap] = latest
                fine, phase, at = fine + 1, phase + 1, at + ONE if at + ONE < length else NONE
                due = fine * ratio
                if phase < factor:
                    continue
                value = F(0)
                for tap in range(length):
                    value += taps[tap] * history[channel, at + tap]
                if channel == 0:
                    marks[end] = 0
                if held[WILD_SINCE, channel]:
                    marks[end] |= WILD
                    held[WILD_SINCE, channel] = 0
                values[end, channel] = np.nan
                if fine - held[HOLE, channel] > reach:
                    values[end, channel] = value
                    if rules[KNEE, channel]:
                        value = np.arcsinh(value / rules[KNEE, channel])
                    value = (value - rules[CENTRE, channel]) / rules[SPREAD, channel]
                    held[SCALED, channel], held[BEGUN, channel] = value, 1
                    marks[end] |= PRESENT
                elif held[BEGUN, channel] or not rules[EXPENDABLE, channel]:
                    marks[end] |= GAP
                scaled[end, channel] = held[SCALED, channel]
                phase, end = 0, end + 1
        held[VALUE, channel], held[WHEN, channel] = latest, when
    counts[RAW], counts[FINE], counts[GRID] = counts[RAW] + len(samples), fine, first * stride + end


@kernel()
def watch(state: Watching) -> int:
    """Look for stuck and dead channels in the new `values`, and return how many strides are whole.

    `levels` (channel, sample) is a ring that holds the floor's window.
    """
    limits, stride, span, settling, watched, levels, marks, counts, values, verdicts = state
    first = counts[WATCHED] // stride * stride  # the grid sample in row 0
    begin, end = counts[WATCHED] - first, counts[GRID] - first
    for channel in range(values.shape[1]):
        tremor, stuck_after = limits[TREMOR, channel], limits[STUCK_AFTER, channel]
        share, rest = limits[TREMOR_SHARE, channel], limits[REST, channel]
        leap = limits[LEAP, channel]
        previous, still = F(watched[PREVIOUS, channel]), watched[STILL, channel]
        for row in range(begin, end):
            value = values[row, channel]
            change, size = abs(value - previous), abs(value)
            repeats = ((change <= tremor) | (change <= share * size)) & (size > rest)
            still = still + 1 if repeats else 0.0
            if size - abs(previous) > leap:
                still = stuck_after
            previous = value
            if still >= stuck_after:
                marks[row] |= GAP
        watched[PREVIOUS, channel], watched[STILL, channel] = previous, still
        if not limits[FLOOR, channel]:
            continue
        window, witness = int(limits[FLOOR_WINDOW, channel]), int(limits[WITNESS, channel])
        polarity, least = limits[POLARITY, channel], limits[FLOOR, channel] * float(window)
        unbroken, total = int(watched[UNBROKEN, channel]), watched[LEVEL_SUM, channel]
        at = unbroken % window
        for row in range(begin, end):
            value = values[row, channel]
            if value != value:
                unbroken, total, at = 0, 0.0, 0
                continue
            level = max(polarity * value, F(0)) if polarity else abs(value)
            total += float(level) - (levels[channel, at] if unbroken >= window else 0.0)
            levels[channel, at] = level
            unbroken, at = unbroken + 1, at + 1 if at + 1 < window else 0
            if level >= limits[INSTANT_FLOOR, channel] and (total >= least or unbroken < window):
                continue
            if witness < 0 or abs(values[row, witness]) > limits[WITNESS_ABOVE, channel]:
                marks[row] |= GAP
        watched[UNBROKEN, channel], watched[LEVEL_SUM, channel] = unbroken, total
    whole = 0
    for row in range(begin, end):
        if marks[row] != PRESENT:
            counts[LAST_BLIND] = first + row
            if marks[row] != PRESENT | WILD:
                counts[LAST_GAP] = first + row
        if row + 1 < (whole + 1) * stride:
            continue
        if first + row - counts[LAST_GAP] < stride:
            verdicts[whole], counts[SKIPS] = SKIPPED, counts[SKIPS] + 1
        elif first + row - counts[LAST_BLIND] <= span or counts[UNSETTLED]:
            verdicts[whole], counts[SKIPS] = WITHHELD, 0
        else:
            verdicts[whole], counts[SKIPS] = ANSWERED, 0
        counts[UNSETTLED] = settling if counts[SKIPS] >= LONG_GAP else max(counts[UNSETTLED] - 1, 0)
        whole += 1
    counts[WATCHED] = counts[GRID]
    return whole


@njit(cache=True, inline="always", fastmath=True, error_model="numpy")
def _tanh(value: np.float32) -> np.float32:
    """Lambert's continued fraction to float32's precision. Unlike libm's, it vectorises."""
    x = max(F(-8), min(value, F(8)))
    s = x * x
    top = F(13749310575) + s * (
        F(1964187225) + s * (F(64324260) + s * (F(675675) + s * (F(2145) + s)))
    )
    low = F(13749310575) + s * (
        F(6547290750) + s * (F(413513100) + s * (F(7567560) + s * (F(45045) + s * F(66))))
    )
    return x * top / low


@njit(cache=True, inline="always", fastmath=True, error_model="numpy")
def _sigmoid(value: np.float32) -> np.float32:
    return F(0.5) + F(0.5) * _tanh(F(0.5) * value)


@kernel(fastmath=True)
def _dense(weights: Array, at: int, inputs: Array, rows: int, out: Array, columns: int) -> int:
    """Apply the layer at `at`, a bias row and then (input, output); return where it ends."""
    n, start = np.uint64(columns), np.uint64(at)
    for j in range(n):
        out[j] = weights[start + j]
    for i in range(0, rows - 3, 4):  # four rows a pass, so that `out` is written less
        a, b, c, d = inputs[i], inputs[i + 1], inputs[i + 2], inputs[i + 3]
        one = start + np.uint64(i + 1) * n
        two, three, four = one + n, one + n + n, one + n + n + n
        for j in range(n):
            out[j] += (
                a * weights[one + j]
                + b * weights[two + j]
                + c * weights[three + j]
                + d * weights[four + j]
            )
    for i in range(rows - rows % 4, rows):
        one = start + np.uint64(i + 1) * n
        for j in range(n):
            out[j] += inputs[i] * weights[one + j]
    return at + (rows + 1) * columns


@kernel(fastmath=True, cache=False)  # `compiled` caches it
def decide(
    scaled: Array,
    verdicts: Array,
    sizes: tuple[int, int, int, int, int, float],
    done: Array,
    weights: Array,
    means: Array,
    rings: Array,
    lstm: Array,
    work: Array,
    logits: Array,
) -> None:
    """One new column of each layer for each whole stride of `scaled`, after `done[0]` others.

    Layer d's last 2**d inputs are a ring at rows 2**d - 1 onward of `rings`.
    """
    stride, features, width, layers, memory, residual = sizes
    inputs, out, feature_row = work[0], work[1], work[2, :features]
    w, m = np.uint64(width), np.uint64(memory)
    for row in range(len(logits)):
        if verdicts[row] == SKIPPED:
            continue
        stride_features(scaled, row * stride, stride, means, feature_row)
        at = _dense(weights, 0, feature_row, features, inputs, width)
        for depth in range(layers):
            slot = (1 << depth) - 1 + (done[0] & ((1 << depth) - 1))
            for j in range(w):
                inputs[w + j] = rings[slot, j]
                rings[slot, j] = inputs[j]
            at = _dense(weights, at, inputs, 2 * width, out, 2 * width)
            for j in range(w):
                inputs[j] += F(residual) * out[j] * _sigmoid(out[w + j])
        for j in range(m):
            inputs[w + j] = lstm[0, j]
        at = _dense(weights, at, inputs, width + memory, out, 4 * memory)
        for j in range(m):  # torch's order of gates: input, forget, cell, output
            lstm[1, j] = _sigmoid(out[m + j]) * lstm[1, j] + _sigmoid(out[j]) * _tanh(
                out[m + m + j]
            )
        for j in range(m):
            lstm[0, j] = inputs[w + j] = _sigmoid(out[m + m + m + j]) * _tanh(lstm[1, j])
        _dense(weights, at, inputs, width + memory, logits[row], logits.shape[1])
        done[0] += 1


@kernel()
def conclude(
    logits: Array, temperature: float, verdicts: Array, scaled: Array, stride: int
) -> None:
    """Turn logits into probabilities in place, and move the unfinished stride to the front."""
    for row in range(len(logits)):
        if verdicts[row] != ANSWERED:
            for number in range(logits.shape[1]):
                logits[row, number] = np.nan
            continue
        top, total = logits[row, 0], F(0)
        for number in range(logits.shape[1]):
            top = max(top, logits[row, number])
        for number in range(logits.shape[1]):
            logits[row, number] = np.exp((logits[row, number] - top) / F(temperature))
            total += logits[row, number]
        for number in range(logits.shape[1]):
            logits[row, number] /= total
    for sample in range(stride - 1):
        for channel in range(scaled.shape[1]):
            scaled[sample, channel] = scaled[len(logits) * stride + sample, channel]
