"""What building a dataset asks of a task."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from shotflow.config.datasets import Preprocessing
from shotflow.config.signals import Layout
from shotflow.datasets.limits.fit import TrainingInput
from shotflow.datasets.limits.input_limits import InputLimits
from shotflow.datasets.prepare import Prepared
from shotflow.datasets.recipe import Recipe
from shotflow.shots.resample import Gridded, to_grid
from shotflow.shots.shot import Array, Shot
from shotflow.shots.shot_arrays import Column

RecipeT = TypeVar("RecipeT", bound=Recipe)

MOST_BY_MODEL = 0.75  # of the truth of a shot that can be tested


def is_model_labelled(model_share: float) -> bool:
    """A few corrections are no test: they lie just where a model errs."""
    return model_share > MOST_BY_MODEL


@dataclass(frozen=True)
class Truth:
    """How much of what a model should predict is known for one shot."""

    present: bool
    coverage: dict[str, float]
    """The share of the shot that each predicted quantity covers."""
    model_share: float | None = None
    """The share of it that a model made. That part can teach, and cannot test."""


class Preparer(ABC, Generic[RecipeT]):
    """Joins a study's shots to their truth, and fits the task's own part of the recipe."""

    recipe_type: type[RecipeT]
    SHOTS_ARE_EXCERPTS: ClassVar[bool] = False
    """Whether a record may begin at any time in its discharge."""

    def __init__(self, layout: Layout, settings: Preprocessing) -> None:
        self.layout = layout
        self.settings = settings

    def grid(self, shot: Shot) -> Gridded:
        return to_grid(shot, self.layout.inputs, self.settings, self.settings.TRAILING_FILTERS)

    @abstractmethod
    def describe_truth(self, shot: Shot, grid: Gridded, valid: Array) -> Truth:
        """`valid` marks the rows that have their inputs. `BadShotError` sets the shot aside."""

    @abstractmethod
    def truth_arrays(
        self, recipe: RecipeT, shot: Shot, grid: Gridded, valid: Array, people_only: bool
    ) -> dict[str, Array]:
        """The fields that `recipe.SHOT` adds. `people_only` leaves out what a model made."""

    def truth_facts(self, shot: Shot, grid: Gridded) -> Any:
        """What `fit_truth` needs of one training shot."""
        return None

    def fit_truth(self, facts: list[Any]) -> dict[str, Any]:
        """The fields that the task's recipe adds, from each training shot's `truth_facts`."""
        return {}

    def more_limits(self, seen: TrainingInput, limits: InputLimits, recipe: RecipeT) -> InputLimits:
        """Add the tests for faults that suit the task's inputs."""
        return limits

    def truth_columns(self, recipe: RecipeT, shot: Any) -> dict[str, Column]:
        """A prepared shot's truth in physical units, for xarray. An unlabelled shot has none."""
        return {}

    def prepare(
        self, recipe: RecipeT, shot: Shot, grid: Gridded, truth: bool, people_only: bool
    ) -> Prepared:
        inputs = recipe.prepare(shot.name, grid)
        fields = dict(vars(inputs))
        if truth:
            fields |= self.truth_arrays(recipe, shot, grid, inputs.valid, people_only)
        return recipe.SHOT(**fields)

    def input_columns(self, grid: Gridded) -> dict[str, Column]:
        """A shot's inputs on the grid, in physical units, for xarray."""
        time = grid.time
        return {
            name: Column(time, grid.values[:, number].astype("f4"), {"units": signal.unit}, "time")
            for number, (name, signal) in enumerate(self.layout.inputs.items())
        }
