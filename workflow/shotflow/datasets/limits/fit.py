"""Learn what working inputs look like from the training shots, some of which may be faulty too."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shotflow.config.datasets import Preprocessing
from shotflow.datasets.limits.envelope import RARE
from shotflow.datasets.limits.faults import is_straight, mean_levels, still_runs
from shotflow.datasets.limits.input_limits import FLOOR_SAMPLES, InputLimits, Measured
from shotflow.datasets.limits.refusals import SAMPLES_JUDGED, active_peak, rates_of
from shotflow.datasets.limits.texture import LEAST_ROUGHNESS, Texture
from shotflow.datasets.prepare import Recipe
from shotflow.shots.shot import Array, Trace, runs

WILD_MARGIN = 3  # of the range, since ELMs and disruptions can pass all that training held
TREMOR_SHARE = 0.1  # of the usual change in the quietest shot
CALM_SHARE = 0.8  # of the fluctuation in the calmest stretches
GREATEST_CALM = 0.05  # of the level
CALMEST = 0.001  # of a shot's stretches
STILL_MARGIN = 3  # on the longest that an input stays still in most shots
LEAP_MARGIN = 1.3  # on the greatest rise in one sample
LEAP_SHOTS = 6  # with only this many, that margin is twice as wide
BEND_SHARE = 1e-4  # of the greatest magnitude; more than written numbers are rounded by
LONGEST_WAIT = 4096  # samples; an input that stays still for longer is a reference
LOST_SHARE = 0.003  # of the training rows, which each limit may call faulty
FEW_SHOTS = 20  # with only this many, the tremor and the floor are half as high
FLOOR_SHARE = 0.6  # of the darkest level
LEAST_LEVEL = 0.03  # of the usual level; an input that gets nearer zero passes through it
LONGEST_FLOOR_WINDOW = 64  # samples
WITNESS_ON = 0.25  # of the witness's usual peak
WITNESS_STEADINESS = 0.5  # while it is on, a witness's usual level is above this share of its peak
FLOOR_ROWS = 200_000  # floors take an even sample of about this many rows


@dataclass(frozen=True)
class RawFacts:
    """Of one input in one training file."""

    rates: list[float]
    least: float
    most: float
    active_peak: float | None

    @classmethod
    def of(cls, trace: Trace) -> "RawFacts | None":
        if len(trace.time) < 2:
            return None
        least, most = float(np.nanmin(trace.values)), float(np.nanmax(trace.values))
        return cls(rates_of(trace), least, most, active_peak(trace.values))


@dataclass(frozen=True)
class MeasuredFacts:
    """When one training shot starts, and when after that its targets were measured."""

    start: float
    first: float
    last: float
    step: float

    @classmethod
    def of(cls, start: float, time: Array) -> "MeasuredFacts | None":
        if not len(time):
            return None
        step = float(np.median(np.diff(time))) if len(time) > 1 else np.inf
        return cls(start, time[0] - start, time[-1] - start, step)


def _least(values: Any) -> float:
    return float(np.quantile(values, RARE, method="lower"))


def _most(values: Any) -> float:
    return float(np.quantile(values, 1 - RARE, method="higher"))


def _raw_limits(files: list[RawFacts | None]) -> dict[str, Any]:
    there = [facts for facts in files if facts]
    if not there:
        return {"low": -1e-3, "high": 1e-3, "always_there": False}
    # An actuator that few shots use must still set its own limits.
    used = [facts for facts in there if facts.least or facts.most] or there
    low, high = _least([facts.least for facts in used]), _most([facts.most for facts in used])
    rail = max(abs(low), abs(high))
    margin = WILD_MARGIN * max(high - low, rail) or 1e-3
    peaks = [facts.active_peak for facts in there if facts.active_peak]
    return {
        "low": low - margin,
        "high": high + margin,
        "rail": rail,
        "faintest": _least(peaks) if peaks else 0,
        "slowest": min(min(facts.rates) for facts in there),
        "fastest": max(max(facts.rates) for facts in there),
        "always_there": len(there) == len(files),
    }


def _margin(share: float, shots: int) -> float:
    """A share of the least that training saw, which is smaller where few shots were seen."""
    return share * shots / (shots + FEW_SHOTS)


def _tremor(shots: list[Array], rounding: float) -> float:
    """A noisy input that all but stops is stuck. A smooth one must stop to the last digits."""
    changes, roughness = [], []
    for values in shots:
        every = len(values) // SAMPLES_JUDGED + 1
        later = values[1::every]
        change = np.abs(later - values[:-1:every])
        if (moved := (change > 0) & (later != 0)).any():
            changes.append(np.median(change[moved]))
            roughness.append(changes[-1] / np.median(np.abs(later[moved])))
    if not changes or np.median(roughness) < LEAST_ROUGHNESS:
        return rounding
    return max(_margin(TREMOR_SHARE, len(shots)) * _least(changes), rounding)


def _rests_at_zero(shots: list[Array], tremor: float) -> bool:
    """Whether several shots have it at zero for a twentieth of their length, or more."""
    resting = sum(
        np.diff(runs(np.abs(values) <= tremor)).max(initial=0) > max(len(values) / 20, 8)
        for values in shots
    )
    return bool(resting >= max(2, RARE * len(shots)))


def _wait(shots: list[Array], tremor: float, rests: bool, recipe: Recipe) -> int | None:
    """The samples for which an input must stay still to count as stuck."""
    lengths = [np.diff(still_runs(values, tremor, rests)).ravel() for values in shots]
    longest = [length.max(initial=0) for length in lengths]
    state = recipe.task == "state"
    # A railed detector is common enough in a few shots that it must not set the limit.
    usual = np.quantile(longest, 0.9, method="lower") if state else _most(longest)
    wait = STILL_MARGIN * (int(usual) + 1)
    if wait > min(LONGEST_WAIT, max(recipe.typical_length / 2, FLOOR_SAMPLES)):
        return None
    if not recipe.causal:
        return wait
    # Until a fault is confirmed, a causal model judges it as plasma. So confirm within the
    # label delay, or as soon after as leaves nearly all the training rows their answers.
    sound = np.concatenate(lengths)
    sound = sound[sound >= FLOOR_SAMPLES]
    sound = sound[sound < wait]
    allowed = LOST_SHARE * sum(map(len, shots)) / len(recipe.signals.inputs)
    for shorter in range(max(recipe.delay, FLOOR_SAMPLES), wait):
        if (sound[sound >= shorter] - shorter + 1 + recipe.blind_span).sum() <= allowed:
            return shorter
    return wait


def _tremor_share(shots: list[Array], tremor: float, wait: int) -> float:
    """A detector that sticks keeps its amplifier's noise, but loses the plasma's fluctuations."""
    calmest = []
    for values in shots:
        count = (len(values) - 1) // wait * wait
        change = np.abs(np.diff(values))[:count].reshape(-1, wait).max(1, initial=0)
        level = np.abs(values[1 : count + 1]).reshape(-1, wait).max(1, initial=0)
        if (moved := (change > tremor) & (level > 0)).any():
            calmest.append(np.quantile(change[moved] / level[moved], CALMEST))
    calm = float(np.quantile(calmest, 0.1, method="lower")) if calmest else 0.0
    # A signal that swings about zero has no level for its changes to be a share of.
    return (
        _margin(CALM_SHARE, len(shots)) * min(calm, GREATEST_CALM)
        if calm > LEAST_ROUGHNESS
        else 0.0
    )


def _leap(shots: list[Array]) -> float | None:
    """A rail's first sample looks like an ELM, so it must not wait to be confirmed."""
    rise = _most([np.fmax.reduce(np.diff(np.abs(values)), initial=0) for values in shots])
    return rise * LEAP_MARGIN * (1 + LEAP_SHOTS / len(shots)) or None


def _bend(shots: list[Array], rail: float, recipe: Recipe) -> float | None:
    """None if the training shots are nearly straight too, as a slow or smooth signal's are."""
    bend = BEND_SHARE * rail
    moving = (values for values in shots if np.nanmax(values) > np.nanmin(values))
    straight = [is_straight(values, 10 * bend, recipe) for values in moving]
    return bend if straight and np.mean(straight) < 0.5 else None


def _polarity(grids: list[Array], column: int) -> int:
    values = np.concatenate([grid[:, column] for grid in grids])
    low, high = np.nanquantile(values, [LOST_SHARE, 1 - LOST_SHARE])
    return 1 if low > -0.05 * high else -1 if high < -0.05 * low else 0


def _floor(levels: list[Array], every: int) -> float:
    """Well under all but the darkest rows, and under the faintest shot's usual level."""
    shots = [known for level in levels if len(known := level[~np.isnan(level)])]
    if not shots:
        return 0.0
    shots = sorted(shots, key=np.min)[int(RARE * len(shots)) :]
    darkest, usual = np.quantile(np.concatenate([s[::every] for s in shots]), [LOST_SHARE, 0.5])
    faintest = min(np.median(level[::every]) for level in shots)
    # A moment of darkness that many shots have, as at the start of a ramp, is no fault.
    common = np.quantile([level.min() for level in shots], 0.1, method="lower")
    least = float(min(darkest, common, faintest / 2))
    return _margin(FLOOR_SHARE, len(shots)) * least if least > LEAST_LEVEL * usual else 0.0


def _witnesses(grids: list[Array], column: int) -> list[tuple[int, float]]:
    """Other inputs that mark a plasma as the current does, steadiest first, and when each is on."""
    found = []
    for witness in (other for other in range(grids[0].shape[1]) if other != column):
        sizes = [np.nan_to_num(np.abs(grid[:, witness])) for grid in grids]
        above = WITNESS_ON * float(np.median([size.max() for size in sizes]))
        if all(size.max() > above for size in sizes):
            steadiness = min(np.median(size[size > above]) / size.max() for size in sizes)
            found.append((steadiness, witness, above))
    found.sort(reverse=True)
    return [(witness, above) for steady, witness, above in found if steady > WITNESS_STEADINESS]


def _floor_limits(grids: list[Array], column: int, recipe: Recipe) -> dict[str, Any]:
    window = int(np.clip(recipe.delay, FLOOR_SAMPLES, LONGEST_FLOOR_WINDOW))
    every = sum(map(len, grids)) // FLOOR_ROWS + 1
    thinned = [grid[::every] for grid in grids]
    # An actuator that swings past zero is outside training, but it is not dead.
    polarity = _polarity(thinned, column) if recipe.task == "state" else 0

    def floor(length: int, witness: int | None = None, above: float = 0) -> float:
        levels = [mean_levels(grid[:, column], polarity, length) for grid in grids]
        if witness is not None:
            on = [np.abs(grid[:, witness]) > above for grid in grids]
            levels = [level[rows] for level, rows in zip(levels, on, strict=True)]
        return _floor(levels, every)

    found: dict[str, Any] = {"floor": floor(window), "witness": None, "witness_above": 0}
    if not found["floor"] and recipe.task == "state":
        # A record that outlasts its plasma is dark by rights, but not while the current flows.
        for witness, above in _witnesses(thinned, column):
            if witnessed := floor(window, witness, above):
                found = {"floor": witnessed, "witness": witness, "witness_above": above}
                break
    if found["floor"] and polarity and recipe.causal:
        found["instant_floor"] = floor(1, found["witness"], found["witness_above"])
    return found | {"floor_window": window / recipe.preprocessing.rate, "polarity": polarity}


def fit_limits(
    recipe: Recipe, files: list[list[RawFacts | None]], grids: list[Array]
) -> tuple[InputLimits, ...]:
    """From the facts of every training file's inputs, and some of the shots (time, input)."""
    fitted, settings = [], recipe.preprocessing
    for column, (name, signal) in enumerate(recipe.signals.inputs.items()):
        found = _raw_limits([facts[column] for facts in files])
        shots = [grid[:, column] for grid in grids if not np.isnan(grid[:, column]).all()]
        if shots:
            # A filter can move the last digits of a constant.
            filtered = found.get("fastest", 0) > 1.01 * settings.rate or settings.smooth
            tremor = _tremor(shots, 1e-6 * found.get("rail", 0) if filtered else 0)
            rests = signal.absent == "idle" or _rests_at_zero(shots, tremor)
            found |= {"tremor": tremor, "rests_at_zero": rests}
            if wait := _wait(shots, tremor, rests, recipe):
                found["stuck_after"] = wait / settings.rate
            # A detector may read zero outside the plasma, and still be dead inside it.
            if signal.absent != "idle" and (recipe.task == "state" or not rests):
                found |= _floor_limits(grids, column, recipe)
            # A response model averages its inputs, and an actuator has no texture of its own.
            if recipe.task == "state" and wait and (found.get("floor") or not rests):
                found["texture"] = Texture.fit(shots, RARE)
                found["tremor_share"] = _tremor_share(shots, tremor, wait)
            # The bursts of a probe that swings about zero vary too much in size to have a limit.
            if found.get("tremor_share") and found["polarity"]:
                found["leap"] = _leap(shots)
            if recipe.task == "response" and wait:
                found["bend"] = _bend(shots, found.get("rail", 0), recipe)
            if recipe.task == "response" and not rests and name not in settings.expendable:
                found["least_peak"] = _least([np.nanmax(np.abs(values)) for values in shots])
        fitted.append(InputLimits(**found))
    return tuple(fitted)


def fit_measured(facts: list[MeasuredFacts | None], settings: Preprocessing) -> Measured | None:
    if not (shots := [shot for shot in facts if shot]):
        return None
    first, last = min(shot.first for shot in shots), max(shot.last for shot in shots)
    # The wait for a slow diagnostic's first sample is no more unknown than that between samples.
    if first <= 1.01 * min(shot.step for shot in shots):
        first = 0.0
    starts = [shot.start for shot in shots]
    clocks_agree = settings.start is None and np.ptp(starts) < last / 4
    on_clock = min(starts) + first if clocks_agree else None
    return Measured(first=first, last=last, first_on_clock=on_clock)
