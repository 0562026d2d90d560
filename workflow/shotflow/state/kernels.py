"""The stream's compiled loops. Each advances explicit state by whatever samples have come.

They repeat, a sample at a time, what `clean_values`, `to_grid`, `Recipe.prepare` and
`FastNetwork.forward` do to whole shots. The tests hold the two to the same answers.
"""

import numpy as np
from numba import njit

from shotflow.shots.shot import Array
from shotflow.state.features import kernel, stride_features

F = np.float32
# Every fast-math licence but those that would break the tests for NaN.
KEEP_NAN = {"reassoc", "contract", "arcp", "nsz"}
# Rows of `rules`, which has a column a channel. Fill values follow the last.
GAIN, MAGNITUDE, SATURATION, LOW, HIGH, IDLE, EXPENDABLE, KNEE, CENTRE, SPREAD, FILLS = range(11)
# Rows of `held`: the latest valid raw value and its sample number, the latest scaled value,
# whether there has been one, and the latest fine-grid sample that no value was near enough to.
VALUE, WHEN, SCALED, BEGUN, HOLE = range(5)
# Entries of `counts`: raw, fine-grid and grid samples so far, and the last grid sample with a gap.
RAW, FINE, GRID, LAST_GAP = range(4)
# Bits of `marks`, which has an entry a grid sample: some channel is there; some channel is not.
PRESENT, GAP = 1, 2
NONE, ONE = np.uint64(0), np.uint64(1)  # unsigned indices need no check for a negative one


@kernel(fastmath=KEEP_NAN)
def condition(
    samples: Array,
    rules: Array,
    taps: Array,
    timing: tuple[float, float, float, int, int, int, int],
    held: Array,
    history: Array,
    marks: Array,
    counts: Array,
    scaled: Array,
    blind: Array,
) -> int:
    """Clean, resample and scale raw samples into `scaled`, and return how many strides are whole.

    `history` (channel, 2 x taps) is a ring written twice, so that the filter reads one run.
    Only the last `reach` taps count; zeros before them fill whole vector registers.
    """
    ratio, slack, limit, factor, stride, span, reach = timing
    length, first = np.uint64(len(taps)), counts[GRID] // stride
    begin = end = counts[GRID] - first * stride  # rows of `scaled`
    fine = counts[FINE]
    # A channel at a time, so that its rules and its state stay in registers.
    for channel in range(samples.shape[1]):
        gain, low, high = rules[GAIN, channel], rules[LOW, channel], rules[HIGH, channel]
        ceiling, magnitude = rules[SATURATION, channel], rules[MAGNITUDE, channel] != 0
        latest, when, raw = F(held[VALUE, channel]), held[WHEN, channel], float(counts[RAW])
        fine, end = counts[FINE], begin
        at, phase, due = np.uint64(fine) % length, fine % factor, fine * ratio
        for row in range(len(samples)):
            given = samples[row, channel]
            value = abs(given * gain) if magnitude else given * gain
            good = (low <= value) & (value <= high)
            for fill in range(FILLS, len(rules)):
                good &= given != rules[fill, channel]
            if good:
                latest, when = max(-ceiling, min(value, ceiling)), raw
            elif given != given and rules[IDLE, channel]:
                latest, when = F(0), raw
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
                if fine - held[HOLE, channel] > reach:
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
    for row in range(begin, end):
        if marks[row] != PRESENT:
            counts[LAST_GAP] = first * stride + row
        blind[row // stride] = first * stride + row - counts[LAST_GAP] <= span
    counts[RAW], counts[FINE], counts[GRID] = counts[RAW] + len(samples), fine, first * stride + end
    return end // stride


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
    done: int,
    sizes: tuple[int, int, int, int, int, float],
    weights: Array,
    means: Array,
    rings: Array,
    lstm: Array,
    work: Array,
    logits: Array,
) -> None:
    """One new column of each layer for each whole stride of `scaled`, after `done` earlier ones.

    Layer d's last 2**d inputs are a ring at rows 2**d - 1 onward of `rings`.
    """
    stride, features, width, layers, memory, residual = sizes
    inputs, out, feature_row = work[0], work[1], work[2, :features]
    w, m = np.uint64(width), np.uint64(memory)
    for row in range(len(logits)):
        stride_features(scaled, row * stride, stride, means, feature_row)
        at = _dense(weights, 0, feature_row, features, inputs, width)
        for depth in range(layers):
            slot = (1 << depth) - 1 + ((done + row) & ((1 << depth) - 1))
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


@kernel()
def conclude(logits: Array, temperature: float, blind: Array, scaled: Array, stride: int) -> None:
    """Turn logits into probabilities in place, and move the unfinished stride to the front."""
    for row in range(len(logits)):
        top, total = logits[row, 0], F(0)
        for number in range(logits.shape[1]):
            top = max(top, logits[row, number])
        for number in range(logits.shape[1]):
            logits[row, number] = np.exp((logits[row, number] - top) / F(temperature))
            total += logits[row, number]
        for number in range(logits.shape[1]):
            logits[row, number] = np.nan if blind[row] else logits[row, number] / total
    for sample in range(stride - 1):
        for channel in range(scaled.shape[1]):
            scaled[sample, channel] = scaled[len(logits) * stride + sample, channel]
