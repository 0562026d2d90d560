"""The tables and the state with which the stream takes raw samples to a network's inputs."""

import math

import numpy as np

from shotflow.shots.resample import GAP_STEPS, JITTER, filter_taps, oversampling
from shotflow.shots.shot import Array
from shotflow.state.realtime import kernels
from shotflow.state.realtime.kernels import Conditioning, Timing, Watching
from shotflow.state.recipe import StateRecipe

CHUNK = 8192  # raw samples that the buffers take at once
FINITE = float(np.finfo(np.float32).max)
NEVER = -(2**62)  # a sample number


def raw_conversions(recipe: StateRecipe) -> tuple[Array, Array]:
    """Each input's gain and offset from the training files' values, with its sign in them."""
    signs = [-1 if signal.sign == -1 else 1 for signal in recipe.signals.inputs.values()]
    return np.multiply(recipe.raw_gains, signs), np.multiply(recipe.raw_offsets or 0, signs)


def channel_rules(recipe: StateRecipe) -> Array:
    """The table that `kernels.condition` reads, a column a channel."""
    signals, scaler = recipe.signals.inputs, recipe.scaler
    gains, offsets = raw_conversions(recipe)
    fills, columns = max(len(signal.fill) for signal in signals.values()), []
    for number, ((name, signal), limits) in enumerate(
        zip(signals.items(), recipe.limits, strict=True)
    ):
        ceiling = signal.saturation or FINITE
        low = -FINITE if signal.range[0] is None else signal.range[0]
        high = FINITE if signal.range[1] is None else signal.range[1]
        rules = {
            kernels.GAIN: gains[number],
            kernels.OFFSET: offsets[number],
            kernels.MAGNITUDE: signal.sign == "abs",
            kernels.SATURATION: ceiling,
            kernels.LOW: low,
            kernels.HIGH: high,
            # A value that saturation brings within the limits is not wild.
            kernels.TAME_LOW: max(low, limits.low) if limits.low > -ceiling else low,
            kernels.TAME_HIGH: min(high, limits.high) if limits.high < ceiling else high,
            kernels.IDLE: signal.absent == "idle",
            kernels.EXPENDABLE: name in recipe.preprocessing.expendable,
            kernels.KNEE: scaler.knee[number],
            kernels.CENTRE: scaler.centre[number],
            kernels.SPREAD: scaler.spread[number],
        }
        columns.append([*map(rules.get, sorted(rules)), *(signal.fill + (np.nan,) * fills)[:fills]])
    return np.array(columns, np.float32).T.copy()


def channel_limits(recipe: StateRecipe) -> Array:
    """The table that `kernels.watch` reads, a column a channel."""
    samples, columns = recipe.preprocessing.samples, []
    for limits in recipe.limits:
        rules = {
            kernels.TREMOR: limits.tremor,
            kernels.TREMOR_SHARE: limits.tremor_share,
            kernels.STUCK_AFTER: samples(limits.stuck_after) if limits.stuck_after else np.inf,
            kernels.REST: limits.tremor if limits.rests_at_zero else -1,
            kernels.LEAP: limits.leap or np.inf,
            kernels.FLOOR: limits.floor,
            kernels.FLOOR_WINDOW: samples(limits.floor_window),
            kernels.INSTANT_FLOOR: limits.instant_floor,
            kernels.POLARITY: limits.polarity,
            kernels.WITNESS: -1 if limits.witness is None else limits.witness,
            kernels.WITNESS_ABOVE: limits.witness_above,
        }
        columns.append([*map(rules.get, sorted(rules))])
    return np.array(columns, np.float32).T.copy()


def timing_and_taps(recipe: StateRecipe, rate: float) -> tuple[Timing, Array]:
    """For raw samples at `rate`."""
    settings = recipe.preprocessing
    factor = oversampling(1 / rate, settings.rate)
    ratio = rate / (factor * settings.rate)
    ratio = 1.0 if abs(ratio - 1) < 1e-4 else ratio  # written times are rounded
    slack = JITTER * min(1.0, ratio)
    gap = GAP_STEPS if settings.max_gap is None else max(1.0, settings.max_gap * rate)
    taps = filter_taps(factor, True, max(1, settings.samples(settings.smooth)))
    return Timing(ratio, slack, float(gap + slack), factor, recipe.stride, len(taps)), taps


def new_state(recipe: StateRecipe, rate: float) -> tuple[Conditioning, Watching]:
    timing, taps = timing_and_taps(recipe, rate)
    if len(taps) > 4:
        taps = np.pad(taps, (-len(taps) % 32, 0))
    channels, limits = len(recipe.signals.inputs), channel_limits(recipe)
    strides = math.ceil(CHUNK / (timing.factor * timing.ratio * recipe.stride)) + 3
    values = np.zeros((strides * recipe.stride, channels), np.float32)
    marks, counts = np.zeros(len(values), np.uint8), np.zeros(8, np.int64)
    counts[[kernels.LAST_GAP, kernels.LAST_BLIND]] = NEVER
    held, watched = np.zeros((6, channels)), np.zeros((4, channels))
    held[[kernels.WHEN, kernels.HOLE]] = -np.inf
    watched[kernels.PREVIOUS] = np.nan
    history = np.zeros((channels, 2 * len(taps)), np.float32)
    levels = np.zeros((channels, int(limits[kernels.FLOOR_WINDOW].max())), np.float32)
    shared, verdicts = (marks, counts, values), np.zeros(strides, np.uint8)
    spans = (recipe.stride, recipe.blind_span, recipe.settling)
    return (
        Conditioning(channel_rules(recipe), taps, timing, held, history, *shared, values.copy()),
        Watching(limits, *spans, watched, levels, *shared, verdicts),
    )
