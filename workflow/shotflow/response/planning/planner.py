"""Turn a schedule into a model's inputs, and predict, scan and optimise it."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from shotflow.config.base import require_known
from shotflow.datasets.limits.judge import without_faults
from shotflow.datasets.limits.refusals import refuse_unfit
from shotflow.errors import BadShotError, ShotflowError
from shotflow.models.inert import refuse_expressions
from shotflow.response.planning.schedule import Goal, Schedule
from shotflow.response.planning.waveforms import planned_shot
from shotflow.response.predictions import columns
from shotflow.shots.reading.read import shots_in_file
from shotflow.shots.shot import Array, Shot

if TYPE_CHECKING:
    from shotflow.response.model import ResponseModel

MAX_SCHEDULES = 100_000
CHECKED_TIMES = 400  # at which a goal's span is read
REFUSED = 1e6  # the doubt about a schedule that the model refuses, which is worse than any miss


@dataclass(frozen=True)
class Optimum:
    found: bool
    """Whether the schedule meets the goal. If not, it is the one that came nearest."""
    values: dict[str, float]
    """Each free parameter, in its own unit."""
    schedule: Schedule
    unmet: list[str]


@dataclass(frozen=True)
class Outcome:
    """What one schedule gives over the goal's span, or else over the whole shot."""

    curves: dict[str, Array]
    """The predictions, which are NaN where the model gives no answer, and the inputs."""
    doubts: dict[str, float]
    """Each reason not to trust them, with the share of the time that it affects."""


@dataclass(frozen=True)
class Verdict:
    """How well one schedule serves the goal."""

    cost: float
    unmet: dict[str, float]
    """Each demand that it misses, and by how much."""

    @property
    def violation(self) -> float:
        return sum(self.unmet.values())


def _mean_answer(curve: Array) -> float:
    return np.nan if np.isnan(curve).all() else float(np.nanmean(curve))


def _read_past(model: ResponseModel, schedule: Schedule) -> Shot | None:
    if not schedule.from_shot:
        return None
    if not model.trust_expressions:
        refuse_expressions(model.recipe.signals, schedule.from_shot)
    if not schedule.shot and (shots := shots_in_file(schedule.from_shot, model.recipe.signals)):
        raise ShotflowError(
            f"from_shot holds {len(shots)} shots: name one beside it, as in `shot: {shots[0]}`"
        )
    past = model.read(schedule.from_shot, schedule.shot)
    # Once it is scaled or extended, an input would pass for one that was planned.
    unused = [
        name
        for name, given in schedule.inputs.items()
        if isinstance(given, str) or not len(past.signals[name].time)
    ]
    refuse_unfit(replace(past, provenance={"scheduled": unused}), model.recipe)
    return past


class Planner:
    """Made by `model.plan(schedule)`. Parameters' values are numbers in their own units."""

    def __init__(self, model: ResponseModel, schedule: Schedule) -> None:
        self.model, self.schedule, self.signals = model, schedule, model.recipe.signals
        require_known("the schedule's inputs", [*schedule.inputs, *schedule.scale], model.inputs)
        self.past = _read_past(model, schedule)
        self._sound_past, self._past_is_faulty = None, False
        if self.past:
            self._sound_past, self._past_is_faulty = without_faults(self.past, model.recipe)
        excused = {*schedule.inputs, *model.recipe.preprocessing.expendable}
        needed = [
            n for n, s in self.signals.inputs.items() if s.absent != "idle" and n not in excused
        ]
        if needed and not self.past:
            raise ShotflowError(
                f"the schedule lacks {', '.join(needed)}: give each (0 if it is off), or from_shot"
            )
        if goal := schedule.goal:
            require_known("goal.require", goal.require, model.outputs)
            aims = [*schedule.parameters, *model.inputs, *model.outputs]
            require_known("the goal's aim", filter(None, [goal.minimise, goal.maximise]), aims)

    def shot(self, **values: float) -> Shot:
        """The inputs. Beyond its breakpoints, each holds its end value or follows the past shot."""
        require_known("parameters", values, list(self.schedule.parameters))
        return planned_shot(self.model.recipe, self.schedule, self.past, self._sound_past, values)

    def predict(self, **values: float) -> xr.Dataset:
        """Predict the schedule.

        Args:
            **values: Values for some of its parameters, in place of the schedule's own.

        Returns:
            What `model.predict` gives, with the inputs beside the targets.
        """
        shot = self.shot(**values)
        prediction, grid = self.model.predict(shot), self.model.recipe.grid(shot)
        for (name, signal), column in zip(self.signals.inputs.items(), grid.values.T, strict=True):
            prediction[name] = ("time", column, {"units": signal.unit})
        return prediction

    def _outcome(self, values: dict[str, float]) -> Outcome:
        model, goal = self.model, self.schedule.goal
        planned = self.shot(**values)
        if not self._past_is_faulty:  # so a search need not look for faults in each schedule
            planned = replace(planned, provenance={"scheduled": model.inputs})
        shot = model.prepare(planned)
        whole = (shot.start, shot.start + (len(shot.inputs) - 1) / shot.rate)
        first, last = goal.during if goal else whole
        slack = model.recipe.preprocessing.smooth + 1 / shot.rate
        if first < whole[0] - slack or last > whole[1] + slack:
            raise ShotflowError(f"goal.during must lie within {whole[0]:g} s to {whole[1]:g} s")
        time = np.linspace(first, last, CHECKED_TIMES)
        span = columns(model.network, model.card.calibration, shot, time)
        rows = np.rint((time - shot.start) * shot.rate).astype(int)
        inputs = model.recipe.scaler.unscale(shot.inputs.take(rows, 0, mode="clip"))
        doubts: dict[str, float] = defaultdict(float)
        early = model.recipe.too_early(shot) if goal else []  # a whole shot always has that part
        for flag in model.recipe.flags(shot) + early:
            # An odd input affects all that follows it, but an unseen time affects only itself.
            if flag.signal != "time" or (flag.start <= rows[-1] and flag.end > rows[0]):
                share = (flag.end - flag.start) / len(shot.inputs)
                doubts[f"{flag.signal}: {flag.reason}"] += share
        unanswered = np.isnan([span[name] for name in model.outputs]).any(0)
        if unanswered.all() or (goal and unanswered.any()):
            doubts["the model gives no answer for some or all of the span"] = unanswered.mean()
        return Outcome(span | dict(zip(model.inputs, inputs.T, strict=True)), dict(doubts))

    def _try(self, values: dict[str, float]) -> Outcome:
        """A search goes on past a schedule that the model refuses."""
        try:
            return self._outcome(values)
        except BadShotError as error:
            names = (*self.model.outputs, *self.model.inputs)
            return Outcome(dict.fromkeys(names, np.array([np.nan])), {str(error): REFUSED})

    def limits(self, name: str) -> tuple[float, float]:
        require_known("parameters", [name], list(self.schedule.parameters))
        if limits := self.schedule.parameters[name].limits:
            return limits
        raise ShotflowError(f"parameter {name} needs low and high")

    def scan(self, ranges: Mapping[str, Sequence[float] | Array | int]) -> xr.Dataset:
        """Predict the schedule on a grid of its parameters.

        Args:
            ranges: For each parameter, a list of values or a number of points between its limits.

        Returns:
            Each target's mean over the goal's span, or else over the whole shot. `outside` marks
            the schedules that leave what training saw, or that the model cannot judge.
        """
        shape = [r if isinstance(r, int) else len(r) for r in ranges.values()]
        if not 0 < math.prod(shape) <= MAX_SCHEDULES:
            raise ShotflowError(f"a scan takes 1 to {MAX_SCHEDULES:,} schedules: use fewer points")
        axes = {
            name: np.linspace(*self.limits(name), r) if isinstance(r, int) else np.asarray(r, float)
            for name, r in ranges.items()
        }
        means: dict[str, list[float]] = {name: [] for name in self.model.outputs}
        outside = []
        for point in product(*(axis.tolist() for axis in axes.values())):
            outcome = self._try(dict(zip(axes, point, strict=True)))
            for name, values in means.items():
                values.append(_mean_answer(outcome.curves[name]))
            outside.append(bool(outcome.doubts))
        if np.isnan(list(means.values())).all():
            raise ShotflowError(
                "the model can judge none of the scan's schedules:\n  "
                + "\n  ".join(outcome.doubts)
            )
        variables = {
            name: (list(axes), np.reshape(means[name], shape), {"units": signal.unit})
            for name, signal in self.signals.targets.items()
        }
        variables["outside"] = (list(axes), np.reshape(outside, shape), {})
        coordinates = {
            name: (name, axis, {"units": self.schedule.parameters[name].unit})
            for name, axis in axes.items()
        }
        return xr.Dataset(variables, coordinates)

    def _misses(self, goal: Goal, outcome: Outcome, values: dict[str, float]) -> dict[str, float]:
        """Each bound that is broken, and by how many of its target's standard deviations."""
        curves, misses = outcome.curves, {}
        for name, bound in goal.require.items():
            unit = self.signals.targets[name].unit
            spread = self.model.recipe.target_scaler.spread[self.model.outputs.index(name)]
            low = high = curves[name]
            if goal.cautious:
                low, high = curves.get(f"{name}_low", low), curves.get(f"{name}_high", high)
            if np.isnan(curves[name]).all():  # this is among the outcome's doubts
                continue
            if bound.above is not None:
                least = np.nanmin(low)
                if (short := self.schedule.value_of(bound.above, unit, values) - least) > 0:
                    misses[f"{name} above {bound.above}: it reaches {least:.4g}"] = short / spread
            if bound.below is not None:
                most = np.nanmax(high)
                if (over := most - self.schedule.value_of(bound.below, unit, values)) > 0:
                    misses[f"{name} below {bound.below}: it reaches {most:.4g}"] = over / spread
        return misses

    def _judge(self, goal: Goal, values: dict[str, float]) -> Verdict:
        outcome = self._try(values)
        unmet = outcome.doubts | self._misses(goal, outcome, values)
        aim = goal.minimise or goal.maximise
        if aim is None:
            return Verdict(0.0, unmet)
        if aim in self.schedule.parameters:
            level = values.get(aim, self.schedule.parameters[aim].number)
        else:
            level = float(np.nan_to_num(_mean_answer(outcome.curves[aim])))
        return Verdict(-level if goal.maximise else level, unmet)

    def optimise(self, seed: int = 0) -> Optimum:
        """Seek the schedule's goal, by moving the parameters that have limits.

        Args:
            seed: The seed of the search, which is by differential evolution.

        Returns:
            The best schedule, and whether it meets the goal.
        """
        from scipy.optimize import NonlinearConstraint, differential_evolution

        free = [name for name, parameter in self.schedule.parameters.items() if parameter.limits]
        goal = self.schedule.goal
        if not goal or not free:
            raise ShotflowError("optimising needs a goal, and a parameter with low and high")
        judged: dict[tuple[float, ...], Verdict] = {}

        def judge(point: Array) -> Verdict:
            # Five digits, so that the schedule that is written is the one that was judged.
            key = tuple(float(f"{value:.5g}") for value in point)
            if key not in judged:
                judged[key] = self._judge(goal, dict(zip(free, key, strict=True)))
            return judged[key]

        judge(np.array([np.mean(self.limits(name)) for name in free]))  # SciPy would mask an error
        differential_evolution(
            lambda point: judge(point).cost,
            [self.limits(name) for name in free],
            constraints=NonlinearConstraint(lambda point: judge(point).violation, -np.inf, 0),
            rng=seed,
            maxiter=60,
            tol=1e-3,
            polish=False,
        )
        best = min(judged, key=lambda key: (judged[key].violation, judged[key].cost))
        values, parameters = dict(zip(free, best, strict=True)), dict(self.schedule.parameters)
        for name, value in values.items():
            text = f"{value:.5g} {parameters[name].unit}".strip()
            parameters[name] = parameters[name].model_copy(update={"value": text})
        schedule = self.schedule.model_copy(update={"parameters": parameters})
        unmet = list(judged[best].unmet)
        return Optimum(not unmet, values, schedule, unmet)
