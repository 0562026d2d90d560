"""Learn what working inputs look like from the training shots, some of which may be faulty too."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from shotflow.datasets.limits.envelope import RARE
from shotflow.datasets.limits.faults import mean_levels, still_runs
from shotflow.datasets.limits.input_limits import FLOOR_SAMPLES, InputLimits
from shotflow.datasets.limits.refusals import SAMPLES_JUDGED, active_peak, rates_of
from shotflow.datasets.limits.texture import LEAST_ROUGHNESS
from shotflow.datasets.recipe import Recipe
from shotflow.shots.shot import Array, Trace, runs

WILD_MARGIN = 3  # of the range, since ELMs and disruptions can pass all that training held
TREMOR_SHARE = 0.1  # of the usual change in the quietest shot
STILL_MARGIN = 3  # on the longest that an input stays still in most shots
LONGEST_WAIT = 4096  # samples; an input that stays still for longer is a reference
LOST_SHARE = 0.003  # of the training rows, which each limit may call faulty
FEW_SHOTS = 20  # with only this many, the tremor and the floor are half as high
FLOOR_SHARE = 0.6  # of the darkest level
LEAST_LEVEL = 0.03  # of the usual level; an input that gets nearer zero passes through it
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


def usual_least(values: Any) -> float:
    """The least of a value a shot, passing over the rarest shots."""
    return float(np.quantile(values, RARE, method="lower"))


def usual_most(values: Any) -> float:
    return float(np.quantile(values, 1 - RARE, method="higher"))


def _raw_limits(files: list[RawFacts | None]) -> dict[str, Any]:
    there = [facts for facts in files if facts]
    if not there:
        return {"low": -1e-3, "high": 1e-3, "always_there": False}
    # An actuator that few shots use must still set its own limits.
    used = [facts for facts in there if facts.least or facts.most] or there
    low = usual_least([facts.least for facts in used])
    high = usual_most([facts.most for facts in used])
    rail = max(abs(low), abs(high))
    margin = WILD_MARGIN * max(high - low, rail) or 1e-3
    peaks = [facts.active_peak for facts in there if facts.active_peak]
    return {
        "low": low - margin,
        "high": high + margin,
        "rail": rail,
        "faintest": usual_least(peaks) if peaks else 0,
        "slowest": min(min(facts.rates) for facts in there),
        "fastest": max(max(facts.rates) for facts in there),
        "always_there": len(there) == len(files),
    }


def share_for_few_shots(share: float, shots: int) -> float:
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
    return max(share_for_few_shots(TREMOR_SHARE, len(shots)) * usual_least(changes), rounding)


def _rests_at_zero(shots: list[Array], tremor: float) -> bool:
    """Whether several shots have it at zero for a twentieth of their length, or more."""
    resting = sum(
        np.diff(runs(np.abs(values) <= tremor)).max(initial=0) > max(len(values) / 20, 8)
        for values in shots
    )
    return bool(resting >= max(2, RARE * len(shots)))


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
    if least <= LEAST_LEVEL * usual:
        return 0.0
    return share_for_few_shots(FLOOR_SHARE, len(shots)) * least


@dataclass(frozen=True)
class TrainingInput:
    """One input in a sample of the training shots."""

    name: str
    column: int
    grids: list[Array]
    """Each shot's (time, input), in physical units."""

    @cached_property
    def shots(self) -> list[Array]:
        """Its values in each shot that has it."""
        columns = (grid[:, self.column] for grid in self.grids)
        return [values for values in columns if not np.isnan(values).all()]

    @property
    def thinning(self) -> int:
        """Taking every so many rows leaves enough for a floor."""
        return sum(map(len, self.grids)) // FLOOR_ROWS + 1

    def still_lengths(self, limits: InputLimits) -> list[Array]:
        """For each shot, the lengths of the runs in which the input does not move."""
        still = (still_runs(values, limits.tremor, limits.rests_at_zero) for values in self.shots)
        return [np.diff(edges).ravel() for edges in still]

    def floor(
        self, window: int, polarity: int = 0, witness: int | None = None, above: float = 0
    ) -> float:
        """The floor of its mean over `window` samples, while the `witness` is `above` a level."""
        levels = []
        for grid in self.grids:
            level = mean_levels(grid[:, self.column], polarity, window)
            levels.append(level if witness is None else level[np.abs(grid[:, witness]) > above])
        return _floor(levels, self.thinning)


def stuck_wait(usual_stillness: float, recipe: Recipe) -> int | None:
    """The samples for which an input must stay still to count as stuck. A reference has none."""
    wait = STILL_MARGIN * (int(usual_stillness) + 1)
    longest = min(LONGEST_WAIT, max(recipe.typical_length / 2, FLOOR_SAMPLES))
    return wait if wait <= longest else None


def fit_limits(files: list[RawFacts | None], seen: TrainingInput, recipe: Recipe) -> InputLimits:
    """The limits that an input has in every task, from its facts in each training file."""
    limits, settings = InputLimits(**_raw_limits(files)), recipe.preprocessing
    if not seen.shots:
        return limits
    # A filter can move the last digits of a constant.
    filtered = limits.fastest > 1.01 * settings.rate or settings.smooth
    tremor = _tremor(seen.shots, 1e-6 * (limits.rail or 0) if filtered else 0)
    is_actuator = recipe.signals.inputs[seen.name].absent == "idle"
    rests = is_actuator or _rests_at_zero(seen.shots, tremor)
    return limits.changed(tremor=tremor, rests_at_zero=rests)
