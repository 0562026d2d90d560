"""What `clean_values` and the limits on wild values do to a whole signal, for one raw sample."""

from typing import NamedTuple

import numpy as np

from shotflow.shots.shot import Array
from shotflow.state.compiling import Record, kernel, record_type
from shotflow.state.recipe import StateRecipe

FINITE = float(np.finfo(np.float32).max)
GOOD, MISSING, WILD = range(3)
"""What a raw sample can be. A wild one was measured, but lies far outside training."""

CLEANING_RULE = record_type(
    gain=np.float32,
    offset=np.float32,
    magnitude=np.bool_,  # whether to drop the sign
    idle=np.bool_,  # whether NaN means zero
    saturation=np.float32,
    low=np.float32,  # a value outside these two was not measured
    high=np.float32,
    tame_low=np.float32,  # and one outside these two is wild
    tame_high=np.float32,
)


class Cleaning(NamedTuple):
    rules: Array
    """A `CLEANING_RULE` for each channel."""
    fills: Array
    """(channel, fill): the raw values that stand for no measurement, padded with NaN."""


def raw_conversions(recipe: StateRecipe) -> tuple[Array, Array]:
    """Each input's gain and offset from the training files' values, with its sign in them."""
    signs = [-1 if signal.sign == -1 else 1 for signal in recipe.signals.inputs.values()]
    return np.multiply(recipe.raw_gains, signs), np.multiply(recipe.raw_offsets or 0, signs)


def cleaning_of(recipe: StateRecipe) -> Cleaning:
    signals = list(recipe.signals.inputs.values())
    rules = np.zeros(len(signals), CLEANING_RULE)
    rules["gain"], rules["offset"] = raw_conversions(recipe)
    most_fills = max(len(signal.fill) for signal in signals)
    fills = np.full((len(signals), most_fills), np.nan, np.float32)
    for channel, (signal, limits) in enumerate(zip(signals, recipe.limits, strict=True)):
        saturation = signal.saturation or FINITE
        low = -FINITE if signal.range[0] is None else signal.range[0]
        high = FINITE if signal.range[1] is None else signal.range[1]
        rule = rules[channel]
        rule.magnitude = signal.sign == "abs"
        rule.idle = signal.absent == "idle"
        rule.saturation, rule.low, rule.high = saturation, low, high
        # A value that saturation brings within the limits is not wild.
        rule.tame_low = max(low, limits.low) if limits.low > -saturation else low
        rule.tame_high = min(high, limits.high) if limits.high < saturation else high
        fills[channel, : len(signal.fill)] = signal.fill
    return Cleaning(rules=rules, fills=fills)


@kernel()
def clean(raw: np.float32, rule: Record, fills: Array) -> tuple[int, np.float32]:
    """Whether a raw sample is GOOD, MISSING or WILD, and its physical value if it is good."""
    value = raw * rule.gain + rule.offset
    if rule.magnitude:
        value = abs(value)
    for number in range(len(fills)):
        if raw == fills[number]:
            return MISSING, value
    if rule.tame_low <= value <= rule.tame_high:
        return GOOD, max(-rule.saturation, min(value, rule.saturation))
    if rule.idle and np.isnan(raw):
        return GOOD, np.float32(0)
    if rule.low <= value <= rule.high:
        return WILD, value
    return MISSING, value
