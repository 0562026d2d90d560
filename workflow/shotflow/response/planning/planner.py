"""Turn a schedule into a model's inputs, and predict, scan and optimise it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from shotflow.errors import ShotflowError
from shotflow.plugins import suggestion
from shotflow.response.network import ResponseNetwork
from shotflow.response.planning.schedule import Schedule
from shotflow.response.task import columns
from shotflow.shots.shot import Array, Shot, Trace

if TYPE_CHECKING:
    from shotflow.deploy.model import Model

MAX_SAMPLES = 10**7  # of one input
MAX_SCHEDULES = 100_000
CHECKED_TIMES = 400  # at which a goal's span is read
NOTHING = Trace(np.empty(0), np.empty(0, np.float32))


@dataclass(frozen=True)
class Optimum:
    found: bool
    """Whether the schedule meets the goal. If not, it is the one that came nearest."""
    values: dict[str, float]
    """Each free parameter, in its own unit."""
    schedule: Schedule
    unmet: list[str]


def _require_known(what: str, names: Any, known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            raise ShotflowError(f"{what}: no {name!r}: {suggestion(name, list(known))}")


class Planner:
    """Made by `model.plan(schedule)`. Parameters' values are numbers in their own units."""

    def __init__(self, model: Model, schedule: Schedule) -> None:
        self.model, self.schedule, self.signals = model, schedule, model.recipe.signals
        _require_known("the schedule's inputs", [*schedule.inputs, *schedule.scale], model.inputs)
        self.past = model.read(schedule.from_shot) if schedule.from_shot else None
        excused = {*schedule.inputs, *model.recipe.preprocessing.expendable}
        needed = [
            n for n, s in self.signals.inputs.items() if s.absent != "idle" and n not in excused
        ]
        if needed and not self.past:
            raise ShotflowError(
                f"the schedule lacks {', '.join(needed)}: give each (0 if it is off), or from_shot"
            )
        if goal := schedule.goal:
            _require_known("goal.require", goal.require, model.outputs)
            aims = [*schedule.parameters, *model.inputs, *model.outputs]
            _require_known("the goal's aim", filter(None, [goal.minimise, goal.maximise]), aims)

    def _breakpoints(self, name: str, values: dict[str, float]) -> tuple[Array, Array]:
        """A constant has no times."""
        given, unit, read = (
            self.schedule.inputs[name],
            self.signals.inputs[name].unit,
            self.schedule.value_of,
        )
        try:
            if isinstance(given, str):
                return np.empty(0), np.array([read(given, unit, values)])
            points = sorted((read(t, "s", values), read(v, unit, values)) for t, v in given.items())
        except ShotflowError as error:
            raise ShotflowError(f"the schedule's {name}: {error}") from None
        if not points:
            raise ShotflowError(f"the schedule's {name} has no breakpoints: give one, or 0")
        return np.array([t for t, _ in points]), np.array([v for _, v in points])

    def shot(self, **values: float) -> Shot:
        """The inputs. Beyond its breakpoints, each holds its end value or follows the past shot."""
        _require_known("parameters", values, list(self.schedule.parameters))
        points = {name: self._breakpoints(name, values) for name in self.schedule.inputs}
        signals = (
            dict(self.past.signals) if self.past else dict.fromkeys(self.model.inputs, NOTHING)
        )
        clocks = (
            [t.time for t in signals.values()] if self.past else [t for t, _ in points.values()]
        )
        clocks = [clock for clock in clocks if len(clock)]
        first, last = (
            min((c[0] for c in clocks), default=0),
            max((c[-1] for c in clocks), default=0),
        )
        rate = self.model.recipe.preprocessing.rate
        if not 0 < (last - first) * rate <= MAX_SAMPLES:
            raise ShotflowError(
                f"the schedule lasts {last - first:g} s: its breakpoints must span some time, "
                f"and at most {MAX_SAMPLES / rate:g} s"
            )
        clock = first + np.arange(round((last - first) * rate) + 1) / rate
        for name, factor in self.schedule.scale.items():
            factor_now = np.float32(self.schedule.value_of(factor, "", values))
            signals[name] = Trace(signals[name].time, signals[name].values * factor_now)
        for name, (times, levels) in points.items():
            old = signals[name]
            time = old.time if len(old.time) else clock
            new = np.interp(time, times if len(times) else [0], levels).astype(np.float32)
            if len(old.time) and len(times):
                new = np.where((time >= times[0]) & (time <= times[-1]), new, old.values)
            signals[name] = Trace(time, new)
        return Shot("schedule", signals, provenance={"scheduled": list(points)})

    def predict(self, **values: float) -> xr.Dataset:
        """As `model.predict`, with the inputs beside the targets."""
        shot = self.shot(**values)
        prediction, grid = self.model.predict(shot), self.model.recipe.grid(shot)
        for (name, signal), column in zip(self.signals.inputs.items(), grid.values.T, strict=True):
            prediction[name] = ("time", column, {"units": signal.unit})
        return prediction

    def _span(self, values: dict[str, float]) -> tuple[dict[str, Array], list[Any], int]:
        """Inputs and predictions over the goal's span, the flags, and the number of samples."""
        model, goal = self.model, self.schedule.goal
        shot = model.prepare(self.shot(**values))
        whole = (shot.start, shot.start + (len(shot.inputs) - 1) / shot.rate)
        first, last = goal.during if goal else whole
        slack = model.recipe.preprocessing.smooth + 1 / shot.rate
        if first < whole[0] - slack or last > whole[1] + slack:
            raise ShotflowError(f"goal.during must lie within {whole[0]:g} s to {whole[1]:g} s")
        time = np.linspace(first, last, CHECKED_TIMES)
        assert isinstance(model.network, ResponseNetwork)
        span = columns(model.network, model.card.calibration, shot, time)
        rows = np.rint((time - shot.start) * shot.rate).astype(int)
        inputs = model.recipe.scaler.unscale(shot.inputs.take(rows, 0, mode="clip"))
        flags = model.recipe.flags(shot)
        return span | dict(zip(model.inputs, inputs.T, strict=True)), flags, len(shot.inputs)

    def limits(self, name: str) -> tuple[float, float]:
        _require_known("parameters", [name], list(self.schedule.parameters))
        if limits := self.schedule.parameters[name].limits:
            return limits
        raise ShotflowError(f"parameter {name} needs low and high")

    def scan(self, ranges: Mapping[str, Sequence[float] | Array | int]) -> xr.Dataset:
        """Each target's mean over the goal's span, or the whole shot, on a grid of parameters.

        A range is a list of values, or a number of points between the parameter's limits.
        `outside` marks schedules that leave what training saw.
        """
        shape = [r if isinstance(r, int) else len(r) for r in ranges.values()]
        if not 0 < math.prod(shape) <= MAX_SCHEDULES:
            raise ShotflowError(f"a scan takes 1 to {MAX_SCHEDULES:,} schedules: use fewer points")
        axes = {
            name: np.linspace(*self.limits(name), r) if isinstance(r, int) else np.asarray(r, float)
            for name, r in ranges.items()
        }
        rows = []
        for point in product(*(axis.tolist() for axis in axes.values())):
            span, flags, _ = self._span(dict(zip(axes, point, strict=True)))
            rows.append([*(np.nanmean(span[name]) for name in self.model.outputs), bool(flags)])
        *means, outside = np.array(rows).T.reshape(-1, *shape)
        variables = {
            name: (list(axes), mean, {"units": signal.unit})
            for (name, signal), mean in zip(self.signals.targets.items(), means, strict=True)
        }
        coordinates = {
            name: (name, axis, {"units": self.schedule.parameters[name].unit})
            for name, axis in axes.items()
        }
        return xr.Dataset(variables | {"outside": (list(axes), outside > 0, {})}, coordinates)

    def _judge(self, values: dict[str, float]) -> tuple[float, dict[str, float]]:
        """The cost, and by how much each unmet demand is missed."""
        goal, scaler = self.schedule.goal, self.model.recipe.target_scaler
        assert goal and scaler
        span, flags, samples = self._span(values)
        missed: dict[str, float] = {}
        for flag in flags:
            key = f"{flag.signal}: {flag.reason}"
            missed[key] = missed.get(key, 0.0) + (flag.end - flag.start) / samples
        for name, bound in goal.require.items():
            unit, spread = (
                self.signals.targets[name].unit,
                scaler.spread[self.model.outputs.index(name)],
            )
            for word, text, sign, edge in (
                ("above", bound.above, 1, "low"),
                ("below", bound.below, -1, "high"),
            ):
                if text is not None:
                    curve = span.get(f"{name}_{edge}" if goal.cautious else name, span[name])
                    short = np.max(sign * (self.schedule.value_of(text, unit, values) - curve))
                    if not short <= 0:  # NaN, where an input is missing, is a miss too
                        reached = sign * np.min(sign * curve)
                        missed[f"{name} {word} {text}: it reaches {reached:.4g}"] = np.nan_to_num(
                            short / spread, nan=1
                        )
        aim = goal.minimise or goal.maximise
        level = (
            0.0 if aim is None else values[aim] if aim in values else np.mean(span.get(aim, 0.0))
        )
        return float(-level if goal.maximise else level), missed

    def optimise(self, seed: int = 0) -> Optimum:
        """Search the parameters that have limits, by differential evolution."""
        from scipy.optimize import NonlinearConstraint, differential_evolution

        free = [name for name, parameter in self.schedule.parameters.items() if parameter.limits]
        if not self.schedule.goal or not free:
            raise ShotflowError("optimising needs a goal, and a parameter with low and high")
        judged: dict[tuple[float, ...], tuple[float, dict[str, float]]] = {}

        def judge(point: Array) -> tuple[float, dict[str, float]]:
            # Five digits, so that the schedule that is written is the one that was judged.
            key = tuple(float(f"{value:.5g}") for value in point)
            if key not in judged:
                judged[key] = self._judge(dict(zip(free, key, strict=True)))
            return judged[key]

        judge(np.array([np.mean(self.limits(name)) for name in free]))  # SciPy would mask an error
        differential_evolution(
            lambda point: judge(point)[0],
            [self.limits(name) for name in free],
            constraints=NonlinearConstraint(
                lambda point: sum(judge(point)[1].values()), -np.inf, 0
            ),
            rng=seed,
            maxiter=60,
            tol=1e-3,
            polish=False,
        )
        best = min(judged, key=lambda key: (sum(judged[key][1].values()), judged[key][0]))
        values, parameters = dict(zip(free, best, strict=True)), dict(self.schedule.parameters)
        for name, value in values.items():
            text = f"{value:.5g} {parameters[name].unit}".strip()
            parameters[name] = parameters[name].model_copy(update={"value": text})
        schedule = self.schedule.model_copy(update={"parameters": parameters})
        return Optimum(not judged[best][1], values, schedule, list(judged[best][1]))
