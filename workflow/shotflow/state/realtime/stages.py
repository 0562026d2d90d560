"""All that the stream does before its network and after it, as two compiled loops."""

from typing import NamedTuple

import numpy as np

from shotflow.shots.shot import Array
from shotflow.state.compiling import KEEP_NAN, kernel, record_type
from shotflow.state.events.decoding import Decoder, decode, room_for_changes
from shotflow.state.realtime.cleaning import Cleaning, cleaning_of
from shotflow.state.realtime.resampling import (
    Resampler,
    Timing,
    decimate,
    discard,
    hold,
    new_resampler,
)
from shotflow.state.realtime.watching import ANSWERED, SKIPPED, Watcher, new_watcher, watch
from shotflow.state.recipe import StateRecipe

SCALE = record_type(knee=np.float32, centre=np.float32, spread=np.float32)
"""One channel of a `Scaler`."""
COUNTS = record_type(
    strides=np.int64,  # that the latest samples completed
    early=np.int64,  # decisions still to come that describe instants before the start
)


class Stages(NamedTuple):
    """A stream's rules and state. The arrays from `values` on hold only the latest strides."""

    cleaning: Cleaning
    resampler: Resampler
    watcher: Watcher
    scales: Array
    """A `SCALE` for each channel."""
    temperature: float
    decoder: Decoder
    counts: Array
    """One `COUNTS`."""
    values: Array
    """(row, channel): physical values on the grid, with NaN for a gap."""
    verdicts: Array
    """One for each stride."""
    inputs: Array
    """(row, channel): the strides that are not skipped, scaled for the network."""
    logits: Array
    """(decision, class): the network's answers to `inputs`."""
    probabilities: Array
    """(decision, class), for every stride."""
    changes: Array
    """The changes of state that those settled."""


def new_stages(recipe: StateRecipe, timing: Timing, temperature: float, decoder: Decoder) -> Stages:
    channels, classes = len(recipe.signals.inputs), len(recipe.outputs)
    strides = timing.most_strides
    rows = strides * recipe.stride
    scales = np.zeros(channels, SCALE)
    scales["knee"] = recipe.scaler.knee
    scales["centre"] = recipe.scaler.centre
    scales["spread"] = recipe.scaler.spread
    counts = np.zeros(1, COUNTS)
    counts["early"] = recipe.delay // recipe.stride
    return Stages(
        cleaning=cleaning_of(recipe),
        resampler=new_resampler(timing, channels),
        watcher=new_watcher(recipe, rows),
        scales=scales,
        temperature=temperature,
        decoder=decoder,
        counts=counts,
        values=np.zeros((rows, channels), np.float32),
        verdicts=np.zeros(strides, np.uint8),
        inputs=np.zeros((rows, channels), np.float32),
        logits=np.zeros((strides, classes), np.float32),
        probabilities=np.zeros((strides, classes), np.float32),
        changes=room_for_changes(decoder, strides),
    )


@kernel(fastmath=KEEP_NAN)
def _scale(values: Array, scales: Array, out: Array) -> None:
    """As `Scaler.scale`. An expendable input that has not begun becomes zero."""
    for channel in range(values.shape[1]):
        scale = scales[channel]
        for row in range(len(values)):
            value = values[row, channel]
            if scale.knee:
                value = np.arcsinh(value / scale.knee)
            out[row, channel] = 0 if np.isnan(value) else (value - scale.centre) / scale.spread


@kernel()
def _softmax(logits: Array, temperature: float, out: Array) -> None:
    top, total = logits[0], np.float32(0)
    for number in range(len(logits)):
        top = max(top, logits[number])
    for number in range(len(logits)):
        out[number] = np.exp((logits[number] - top) / np.float32(temperature))
        total += out[number]
    for number in range(len(logits)):
        out[number] /= total


@kernel(inline="always")
def before_network(stages: Stages, samples: Array) -> int:
    """Take up to a `CHUNK` or a stride of raw samples, and return the rows of `inputs` made."""
    resampler, stride = stages.resampler, stages.resampler.timing.stride
    strides = hold(samples, stages.cleaning, resampler)
    stages.counts[0].strides = strides
    if not strides:
        return 0
    values, verdicts = stages.values[: strides * stride], stages.verdicts[:strides]
    decimate(resampler, values)
    watch(stages.watcher, values, resampler.wild, verdicts)
    discard(resampler, len(values))
    rows = 0
    for number in range(strides):
        if verdicts[number] != SKIPPED:
            first = number * stride
            _scale(values[first : first + stride], stages.scales, stages.inputs[rows:])
            rows += stride
    return rows


@kernel(inline="always")
def after_network(stages: Stages, latest: Array) -> int:
    """Turn `logits` into `probabilities`, and return how many `changes` those settle.

    The last decision is copied to `latest`, which is quicker than a copy made in Python.
    """
    counts, answers = stages.counts[0], 0
    for number in range(counts.strides):
        probabilities = stages.probabilities[number]
        if stages.verdicts[number] == ANSWERED:
            _softmax(stages.logits[answers], stages.temperature, probabilities)
        else:
            for column in range(len(probabilities)):
                probabilities[column] = np.nan
        if stages.verdicts[number] != SKIPPED:
            answers += 1
        for column in range(len(latest)):
            latest[column] = probabilities[column]
    early = min(counts.early, counts.strides)
    counts.early -= early
    return decode(stages.probabilities[early : counts.strides], stages.decoder, stages.changes)
