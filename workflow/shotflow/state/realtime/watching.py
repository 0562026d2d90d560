"""Which strides get an answer: what `prepare_judged` decides for a whole shot, as samples come."""

from typing import NamedTuple

import numpy as np

from shotflow.shots.shot import Array
from shotflow.state.compiling import kernel, record_type
from shotflow.state.recipe import LONG_GAP, StateRecipe

ANSWERED, WITHHELD, SKIPPED = range(3)
"""A stride's verdict. The network runs on through a withheld one, and never sees a skipped one."""
NO_WITNESS = -1

# The fields of `InputLimits`, which describes them, with times in samples of the grid.
LIMITS = record_type(
    expendable=np.bool_,
    tremor=np.float32,
    tremor_share=np.float32,
    rest=np.float32,  # a magnitude up to which the input may stay still
    stuck_after=np.float32,
    leap=np.float32,
    floor=np.float32,
    floor_window=np.int64,
    instant_floor=np.float32,
    polarity=np.float32,
    witness=np.int64,
    witness_above=np.float32,
)
CHANNEL_STATE = record_type(
    begun=np.bool_,  # whether it has had a value
    previous=np.float32,  # its last value
    still=np.float64,  # the samples for which it has not changed
    unbroken=np.int64,  # the samples since its last gap
    level_sum=np.float64,  # over the floor's window
)
COUNTS = record_type(
    blind_for=np.int64,  # a decision within so many more samples is withheld
    skips=np.int64,  # strides skipped in a row
    unsettled=np.int64,  # decisions that are still to be withheld after a long gap
)


class Watcher(NamedTuple):
    limits: Array
    """The `LIMITS` of each channel."""
    stride: int
    blind_span: int
    settling: int
    """These three are the recipe's."""
    channels: Array
    """A `CHANNEL_STATE` for each channel."""
    levels: Array
    """(channel, sample): a ring that holds the floor's window."""
    gaps: Array
    """For each row in hand, whether an input is missing, stuck or dead."""
    counts: Array
    """One `COUNTS`."""


def limits_of(recipe: StateRecipe) -> Array:
    settings = recipe.preprocessing
    table = np.zeros(len(recipe.limits), LIMITS)
    for row, name, limits in zip(table, recipe.signals.inputs, recipe.limits, strict=True):
        row.expendable = name in settings.expendable
        row.tremor = limits.tremor
        row.tremor_share = limits.tremor_share
        row.rest = limits.tremor if limits.rests_at_zero else -1
        row.stuck_after = settings.samples(limits.stuck_after) if limits.stuck_after else np.inf
        row.leap = limits.leap or np.inf
        row.floor = limits.floor
        row.floor_window = settings.samples(limits.floor_window)
        row.instant_floor = limits.instant_floor
        row.polarity = limits.polarity
        row.witness = NO_WITNESS if limits.witness is None else limits.witness
        row.witness_above = limits.witness_above
    return table


def new_watcher(recipe: StateRecipe, most_rows: int) -> Watcher:
    limits = limits_of(recipe)
    channels = np.zeros(len(limits), CHANNEL_STATE)
    channels["previous"] = np.nan
    return Watcher(
        limits=limits,
        stride=recipe.stride,
        blind_span=recipe.blind_span,
        settling=recipe.settling,
        channels=channels,
        levels=np.zeros((len(limits), limits["floor_window"].max()), np.float32),
        gaps=np.zeros(most_rows, np.bool_),
        counts=np.zeros(1, COUNTS),
    )


@kernel()
def _find_missing(watcher: Watcher, values: Array) -> None:
    """An expendable input is missing only once it has begun, or if no other is there."""
    for row in range(len(values)):
        any_there, any_missing = False, False
        for channel in range(values.shape[1]):
            state = watcher.channels[channel]
            if not np.isnan(values[row, channel]):
                state.begun = any_there = True
            elif state.begun or not watcher.limits[channel].expendable:
                any_missing = True
        watcher.gaps[row] = any_missing or not any_there


@kernel()
def _find_stuck(watcher: Watcher, values: Array, channel: int) -> None:
    limits, state = watcher.limits[channel], watcher.channels[channel]
    previous, still = state.previous, state.still
    for row in range(len(values)):
        value = values[row, channel]
        change, size = abs(value - previous), abs(value)
        if size - abs(previous) > limits.leap:
            still = limits.stuck_after
        elif change <= max(limits.tremor, limits.tremor_share * size) and size > limits.rest:
            still += 1
        else:
            still = 0.0
        if still >= limits.stuck_after:
            watcher.gaps[row] = True
        previous = value
    state.previous, state.still = previous, still


@kernel()
def _find_dead(watcher: Watcher, values: Array, channel: int) -> None:
    limits, state = watcher.limits[channel], watcher.channels[channel]
    levels, window = watcher.levels[channel], limits.floor_window
    least_sum = limits.floor * float(window)
    unbroken, level_sum = state.unbroken, state.level_sum
    oldest = unbroken % window
    for row in range(len(values)):
        value = values[row, channel]
        if np.isnan(value):
            unbroken, level_sum, oldest = 0, 0.0, 0
            continue
        level = max(limits.polarity * value, np.float32(0)) if limits.polarity else abs(value)
        leaving = levels[oldest] if unbroken >= window else 0.0
        level_sum += level - leaving
        levels[oldest] = level
        oldest = oldest + 1 if oldest + 1 < window else 0
        unbroken += 1
        if level >= limits.instant_floor and (level_sum >= least_sum or unbroken < window):
            continue
        if limits.witness == NO_WITNESS or abs(values[row, limits.witness]) > limits.witness_above:
            watcher.gaps[row] = True
    state.unbroken, state.level_sum = unbroken, level_sum


@kernel()
def _verdict(watcher: Watcher, wild: Array, first: int) -> int:
    """The verdict on the stride that begins at the row `first`."""
    counts, has_gap = watcher.counts[0], False
    for row in range(first, first + watcher.stride):
        has_gap = has_gap or watcher.gaps[row]
        if watcher.gaps[row] or wild[row]:
            counts.blind_for = watcher.blind_span + 1
        elif counts.blind_for:
            counts.blind_for -= 1
    is_withheld = counts.blind_for > 0 or counts.unsettled > 0
    counts.skips = counts.skips + 1 if has_gap else 0
    if counts.skips >= LONG_GAP:
        counts.unsettled = watcher.settling
    elif counts.unsettled:
        counts.unsettled -= 1
    if has_gap:
        return SKIPPED
    return WITHHELD if is_withheld else ANSWERED


@kernel()
def watch(watcher: Watcher, values: Array, wild: Array, verdicts: Array) -> None:
    """Judge whole strides of physical `values` (row, channel), and write a verdict for each."""
    _find_missing(watcher, values)
    for channel in range(values.shape[1]):
        _find_stuck(watcher, values, channel)
        if watcher.limits[channel].floor:
            _find_dead(watcher, values, channel)
    for number in range(len(verdicts)):
        verdicts[number] = _verdict(watcher, wild, number * watcher.stride)
