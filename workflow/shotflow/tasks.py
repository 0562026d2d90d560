"""The typed `Task`, which is all that shared code may ask of a task, and how one is found."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, Literal, Protocol, TypeVar

from pydantic import BeforeValidator, SerializeAsAny, ValidationError

from shotflow.config.experiments import Fit
from shotflow.config.study import Study
from shotflow.datasets.dataset import Dataset
from shotflow.datasets.prepare import Prepared
from shotflow.datasets.recipe import Recipe
from shotflow.errors import ShotflowError
from shotflow.files import read_json
from shotflow.locations import PACKAGE
from shotflow.models.card import Calibration, Card, parse_card
from shotflow.plugins import installed
from shotflow.shots.shot import Array

if TYPE_CHECKING:  # these are slow to load, and planning a run does without them
    from shotflow.datasets.preparer import Preparer
    from shotflow.models.model import Model
    from shotflow.models.network import Network
    from shotflow.shots.shot_arrays import Column

RecipeT = TypeVar("RecipeT", bound=Recipe)
ShotT = TypeVar("ShotT", bound=Prepared)
NetworkT = TypeVar("NetworkT", bound="Network")
CalibrationT = TypeVar("CalibrationT", bound=Calibration)

Rows = dict[str, Array]
"""Several shots' `time`, `truth` and `predicted`, end to end, with each shot's `counts`."""


@dataclass(frozen=True)
class Score:
    """The one score that a task's models are judged by."""

    key: str
    """In `Task.metrics`, both for all shots and under `by_shot`."""
    name: str
    higher_is_better: bool
    axis_scale: Literal["linear", "log"]

    def from_loss(self, loss: float | None) -> float:
        """A validation loss is the score itself, or one less it where higher is better."""
        if loss is None:
            return math.nan
        return 1 - loss if self.higher_is_better else loss


@dataclass(frozen=True)
class FitData(Generic[RecipeT, ShotT]):
    """What one fit trains on, and what chooses its weights."""

    recipe: RecipeT
    train: list[ShotT]
    unlabelled: list[ShotT]
    validation: list[ShotT]


class ShotPlot(Protocol):
    """One shot in the report's viewer. Naming a panel adds it."""

    def line(self, panel: str, name: str, time: Array, values: Array, colour: int) -> None:
        """Evenly sampled values, in the colour of this number."""

    def levels(
        self, panel: str, names: tuple[str, ...], time: Array, true: Array, predicted: Array
    ) -> None:
        """Numbered levels, with NaN where there is none."""

    def band(self, panel: str, time: Array, predicted: Array, low: Array, high: Array) -> None:
        """A prediction inside its 90% interval."""

    def points(self, panel: str, time: Array, measured: Array) -> None:
        """Measurements at their own times."""


class Task(ABC, Generic[RecipeT, ShotT, NetworkT, CalibrationT]):
    """A question to ask of shots. The module `task` of its package defines one as `TASK`.

    Every run imports that module as it plans its jobs, so the methods import what they need.
    """

    package: ClassVar[str]
    """Holds `models`, with a module for each family, and `exhibits`, with one for each figure."""
    exhibits: ClassVar[tuple[str, ...]]
    """The figures of every study, before the shared ones."""
    score: ClassVar[Score]
    study_type: ClassVar[type[Study]]
    card_type: ClassVar[type[Card]]
    fit_type: ClassVar[type[Fit]] = Fit
    recipe_type: type[RecipeT]

    @abstractmethod
    def preparer(self, study: Study) -> Preparer[RecipeT]:
        """What joins the study's shots to their truth."""

    @abstractmethod
    def network_type(self) -> type[NetworkT]:
        """The class that the task's families build on."""

    @abstractmethod
    def model_type(self) -> type[Model]:
        """What `shotflow.load` gives."""

    def fit_data(
        self, data: Dataset[RecipeT, ShotT], fit: Fit, seed: int
    ) -> FitData[RecipeT, ShotT]:
        """The dataset under the conditions of a fit."""
        return FitData(data.recipe, data.train, data.unlabelled, data.validation)

    @abstractmethod
    def window_truth(self, shot: ShotT, start: int, length: int) -> Array:
        """What is to be predicted at each sample of a window, for a user's own training loop."""

    @abstractmethod
    def calibrate(self, network: NetworkT, shots: list[ShotT]) -> CalibrationT:
        """Fit what turns the network's outputs into answers, on the validation shots."""

    @abstractmethod
    def score_rows(self, network: NetworkT, calibration: CalibrationT, shots: list[ShotT]) -> Rows:
        """The network's prediction wherever the shots are scored."""

    @abstractmethod
    def baseline_rows(self, data: Dataset[RecipeT, ShotT], seed: int) -> dict[str, Rows]:
        """Fit each simple peer, and predict the test shots with it."""

    @abstractmethod
    def metrics(self, rows: Rows, recipe: RecipeT, shots: list[str]) -> dict[str, Any]:
        """The scores of rows, with those of each of the named shots under `by_shot`."""

    @abstractmethod
    def prediction_columns(self, rows: Rows, recipe: RecipeT) -> dict[str, Column]:
        """One shot's rows as named variables in physical units, for xarray."""

    @abstractmethod
    def plot_answers(
        self, plot: ShotPlot, network: NetworkT, calibration: CalibrationT, shot: ShotT
    ) -> None:
        """Draw a test shot's truth and prediction. The viewer adds its inputs."""


def own_tasks() -> list[str]:
    return sorted(file.parent.name for file in PACKAGE.glob("*/task.py"))


def find_task(name: str) -> Task:
    """One of ours, or the entry point of this name in the group `shotflow.tasks`."""
    own = own_tasks()
    task: Task
    if name in own:
        task = import_module(f"shotflow.{name}.task").TASK
    else:
        task = installed("shotflow.tasks", name, own)
    return task


def _as_its_tasks_study(values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    if not isinstance(values.get("task"), str):
        raise ShotflowError(f"task is missing: choose from {', '.join(own_tasks())}")
    name = values["task"].lower()
    return find_task(name).study_type.model_validate(values | {"task": name})


AnyStudy = Annotated[SerializeAsAny[Study], BeforeValidator(_as_its_tasks_study)]
"""As a type for Pydantic, it checks a study's settings by the class of its own task."""


def read_card(path: str | PathLike[str]) -> Card:
    """The card of the saved model in a folder, or in its `model` folder."""
    return parse_card(path, lambda task: find_task(task).card_type)


def open_dataset(folder: str | PathLike[str]) -> Dataset:
    values = read_json(Path(folder, "recipe.json"))
    try:
        recipe = find_task(values["task"]).recipe_type.model_validate(values)
    except ValidationError as error:
        cure = "run the study again"
        raise ShotflowError(f"{folder} was built by another version of shotflow: {cure}") from error
    return Dataset(Path(folder), recipe)
