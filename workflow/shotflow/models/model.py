"""A saved model, ready to predict."""

from __future__ import annotations

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from shotflow.config.base import check
from shotflow.datasets.limits.judge import UNLIKE, prepare_judged
from shotflow.datasets.prepare import Judged
from shotflow.errors import BadShotError, ShotflowError
from shotflow.models.card import Card
from shotflow.models.inert import refuse_expressions
from shotflow.models.network import Network
from shotflow.models.weights import load_model
from shotflow.shots.reading.read import from_dataset, read_shot
from shotflow.shots.shot import Array, Shot
from shotflow.tasks import task_module

if TYPE_CHECKING:
    import xarray as xr

    from shotflow.response.planning.planner import Planner
    from shotflow.state.events.tracker import Event
    from shotflow.state.realtime.stream import Stream


@dataclass(frozen=True)
class Prediction:
    shot: str
    columns: dict[str, Array]
    flags: list[dict[str, Any]]
    """Input that is faulty or outside training: `signal`, `reason`, `start` and `end`."""
    unlike_training: tuple[str, ...] = ()
    """Inputs that as a whole are unlike the training shots', as another machine's are."""


class Model:
    def __init__(self, card: Card, network: Network, trust_expressions: bool = False) -> None:
        self.card, self.network, self.recipe = card, network, card.recipe
        self.trust_expressions = trust_expressions
        self.inputs, self.outputs = tuple(card.recipe.signals.inputs), card.recipe.outputs

    @classmethod
    def open(cls, path: str | PathLike[str], trust_expressions: bool = False) -> Model:
        return cls(*load_model(path), trust_expressions)

    def __repr__(self) -> str:
        return f"<{self.recipe.task} model, {self.card.family}: {self.inputs} -> {self.outputs}>"

    def require(self, task: str, use: str) -> None:
        if self.recipe.task != task:
            raise ShotflowError(f"{use} needs a {task} model; this is a {self.recipe.task} model")

    def read(
        self, source: str | PathLike[str] | xr.Dataset | Shot, name: str | None = None
    ) -> Shot:
        """A shot's inputs. `name` picks one from a file that holds many."""
        layout, optional = self.recipe.signals, self.recipe.preprocessing.expendable
        if isinstance(source, Shot):
            return source
        if isinstance(source, str | PathLike):
            location = source if isinstance(source, str) else Path(source)
            if not self.trust_expressions:
                refuse_expressions(layout, str(location))
            return read_shot(location, layout, name, truth=False, optional=optional)
        return from_dataset(source, layout, optional=optional)

    def prepare(self, shot: Shot) -> Judged:
        return prepare_judged(shot, self.recipe)

    def run(self, shot: Shot) -> Prediction:
        """`predict` without xarray, which is slow to load."""
        recipe, prepared = self.recipe, self.prepare(shot)
        columns = task_module(recipe.task).columns(self.network, self.card.calibration, prepared)
        if not len(columns["time"]):
            raise BadShotError(
                f"shot {shot.name} lasts only {len(prepared.inputs) / prepared.rate:.3g} s, which "
                "is too short for one decision: check the unit of its time"
            )
        first_answer = self.outputs[0] if recipe.task == "response" else f"p_{self.outputs[0]}"
        unanswered = (
            columns["time"][np.isnan(columns[first_answer])] - prepared.start
        ) * prepared.rate
        reach = recipe.blind_span + 1 if recipe.task == "state" else 1
        # A gap at the very start may cost no answer, and then needs no flag.
        gaps = [
            gap
            for gap in prepared.gaps
            if unanswered.searchsorted(gap.start - reach) < unanswered.searchsorted(gap.end + reach)
        ]
        found = recipe.flags(prepared) + gaps + recipe.too_early(prepared)
        flags = [
            vars(flag)
            | {
                "start": prepared.start + flag.start / prepared.rate,
                "end": prepared.start + (flag.end - 1) / prepared.rate,
            }
            for flag in found
        ]
        unlike = tuple(flag.signal for flag in found if flag.reason == UNLIKE)
        return Prediction(shot.name, columns, flags, unlike)

    def predict(
        self, shot: str | PathLike[str] | xr.Dataset | Shot, name: str | None = None
    ) -> xr.Dataset:
        """Predict a raw file or an xarray Dataset. `name` picks a shot from a long table.

        The result's `time` is in seconds. Its attribute `flags` lists input that is faulty or
        outside what training saw. Where the model cannot answer, the values are NaN.
        """
        import xarray as xr

        prediction = self.run(self.read(shot, name))
        columns = dict(prediction.columns)
        time = xr.Variable("time", columns.pop("time"), {"units": "s"})
        units = {
            target + ending: {"units": signal.unit}
            for target, signal in self.recipe.signals.targets.items()
            for ending in ("", "_low", "_high")
        }
        return xr.Dataset(
            {key: ("time", values, units.get(key)) for key, values in columns.items()},
            {"time": time},
            {
                "shot": prediction.shot,
                "trained_on": "simulated shots" if self.recipe.simulated else "measured shots",
                "flags": [describe_flag(flag) for flag in prediction.flags],
            },
        )

    def flags(
        self, shot: str | PathLike[str] | xr.Dataset | Shot, name: str | None = None
    ) -> list[dict[str, Any]]:
        """Where a shot's inputs lie outside what training saw, by signal and time."""
        return self.run(self.read(shot, name)).flags

    def events(self, prediction: xr.Dataset | dict[str, Array]) -> list[Event]:
        """A state prediction's L-H and H-L transitions, and each ELM's start, peak and end."""
        from shotflow.state.events.tracker import events_of

        self.require("state", "finding events")
        return events_of(self.card, prediction)

    def stream(self, rate: float | None = None, start: float = 0.0) -> Stream:
        """A fresh real-time classifier for raw samples at `rate` Hz, the first at `start` s.

        The default rate is that of the training files.
        """
        from shotflow.state.realtime.stream import Stream

        self.require("state", "a stream")
        return Stream(self.card, self.network, rate, start)

    def plan(self, schedule: str | PathLike[str] | dict[str, Any]) -> Planner:
        """A planner for a schedule: a YAML or CSV file, or what a YAML file would hold."""
        from shotflow.response.planning.planner import Planner
        from shotflow.response.planning.schedule import Schedule, read_schedule

        self.require("response", "planning")
        if isinstance(schedule, dict):
            given = check(Schedule, schedule, "the schedule")
        else:
            given = read_schedule(Path(schedule), list(self.inputs))
        return Planner(self, given)

    def export(self, out: str | PathLike[str], c: bool = False) -> dict[Path, float]:
        """Write ONNX, and C if asked. Returns each file's greatest difference from the model."""
        try:
            from shotflow.models.export.write import export
        except ModuleNotFoundError as error:
            raise ShotflowError(f"{error}: install shotflow with its `export` extra") from None
        return export(self, Path(out), c)


def describe_flag(flag: dict[str, Any]) -> str:
    return "{signal}: {reason}, from {start:.6g} s to {end:.6g} s".format(**flag)
