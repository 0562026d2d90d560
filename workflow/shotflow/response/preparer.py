"""Take a shot's targets at their own times, and fit their scalers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shotflow.config.datasets import Preprocessing
from shotflow.datasets.limits.fit import TrainingInput
from shotflow.datasets.limits.input_limits import InputLimits
from shotflow.datasets.prepare import has_inputs
from shotflow.datasets.preparer import Preparer, Truth
from shotflow.datasets.scaler import Scaler
from shotflow.errors import ShotflowError
from shotflow.response.limits import actuator_limits
from shotflow.response.recipe import Measured, MeasuredShot, ResponseRecipe
from shotflow.shots.resample import Gridded
from shotflow.shots.shot import Array, Shot
from shotflow.shots.shot_arrays import Column

TARGET_CLOCK = "time_targets"


@dataclass(frozen=True)
class Measurements:
    """The measurements of one shot's targets that its inputs cover."""

    shot_start: float
    time: Array
    values: Array
    """(measurement, target), with NaN where a target was not measured."""


def _when_measured(facts: list[Measurements], settings: Preprocessing) -> Measured | None:
    shots = [shot for shot in facts if len(shot.time)]
    if not shots:
        return None
    first = min(shot.time[0] - shot.shot_start for shot in shots)
    last = max(shot.time[-1] - shot.shot_start for shot in shots)
    steps = [np.median(np.diff(shot.time)) for shot in shots if len(shot.time) > 1]
    # The wait for a slow diagnostic's first sample is no more unknown than that between samples.
    if first <= 1.01 * min(steps, default=np.inf):
        first = 0.0
    starts = [shot.shot_start for shot in shots]
    clocks_agree = settings.start is None and np.ptp(starts) < last / 4
    on_clock = min(starts) + first if clocks_agree else None
    return Measured(first=first, last=last, first_on_clock=on_clock)


class ResponsePreparer(Preparer[ResponseRecipe]):
    recipe_type = ResponseRecipe

    def _measurements(self, shot: Shot, grid: Gridded, valid: Array) -> Measurements:
        traces = [shot.signals[name] for name in self.layout.targets]
        time = np.unique(np.concatenate([trace.time for trace in traces]))
        values = np.full((len(time), len(traces)), np.nan, np.float32)
        for column, trace in enumerate(traces):
            values[np.searchsorted(time, trace.time), column] = trace.values
        index = np.rint((time - grid.start) * grid.rate).astype(int)
        keep = (index >= 0) & (index < len(valid)) & ~np.isnan(values).all(1)
        keep[keep] = valid[index[keep]]
        return Measurements(grid.start, time[keep], values[keep])

    def describe_truth(self, shot: Shot, grid: Gridded, valid: Array) -> Truth:
        coverage = {}
        for name in self.layout.targets:
            trace = shot.signals[name]
            covered = np.isfinite(trace.values).sum() * trace.step if len(trace.time) > 1 else 0
            coverage[name] = min(1.0, covered * grid.rate / len(valid))
        return Truth(len(self._measurements(shot, grid, valid).time) > 0, coverage)

    def truth_arrays(
        self, recipe: ResponseRecipe, shot: Shot, grid: Gridded, valid: Array, people_only: bool
    ) -> dict[str, Array]:
        measured = self._measurements(shot, grid, valid)
        scaled = recipe.target_scaler.scale(measured.values)
        return {"target_time": measured.time, "targets": scaled}

    def truth_columns(self, recipe: ResponseRecipe, shot: MeasuredShot) -> dict[str, Column]:
        values = recipe.target_scaler.unscale(shot.targets).astype(np.float32)
        return {
            name: Column(shot.target_time, values[:, number], {"units": signal.unit}, TARGET_CLOCK)
            for number, (name, signal) in enumerate(self.layout.targets.items())
        }

    def truth_facts(self, shot: Shot, grid: Gridded) -> Measurements:
        valid = has_inputs(np.isnan(grid.values), self.layout, self.settings)
        return self._measurements(shot, grid, valid)

    def fit_truth(self, facts: list[Measurements]) -> dict[str, Any]:
        values = np.concatenate([shot.values for shot in facts]).astype(np.float64)
        log_targets: list[tuple[float, float] | None] = []
        for name, column in zip(self.layout.targets, values.T, strict=True):
            if np.isnan(column).all():
                raise ShotflowError(f"no training shot measures {name}: leave that target out")
            if np.nanmin(column) > 0:
                log_targets.append((np.nanmean(np.log(column)), np.nanstd(np.log(column))))
            else:
                log_targets.append(None)
        return {
            "target_scaler": Scaler.fit(values, "standard"),
            "log_targets": log_targets,
            "measured": _when_measured(facts, self.settings),
        }

    def more_limits(
        self, seen: TrainingInput, limits: InputLimits, recipe: ResponseRecipe
    ) -> InputLimits:
        return actuator_limits(seen, limits, recipe)
