"""The task's settings, and its truth."""

from dataclasses import dataclass, field

import numpy as np

from shotflow.config.base import Duration
from shotflow.config.datasets import Preprocessing
from shotflow.config.study import Study
from shotflow.datasets.prepare import Prepared
from shotflow.datasets.preparer import Preparer, Truth
from shotflow.datasets.recipe import Recipe
from shotflow.models.card import Card


class ForecastPreprocessing(Preprocessing):
    horizon: Duration


class ForecastStudy(Study):
    preprocessing: ForecastPreprocessing


@dataclass(frozen=True)
class ForecastShot(Prepared):
    ARRAYS = Prepared.ARRAYS | {"later": "f4"}

    later: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))
    """The first input, scaled, a horizon after each sample. The last one holds."""


class ForecastRecipe(Recipe):
    SHOT = ForecastShot

    task: str = "forecast"
    preprocessing: ForecastPreprocessing

    @property
    def outputs(self):
        return ("forecast",)

    def physical(self, scaled):
        return scaled * self.scaler.spread[0] + self.scaler.centre[0]


class ForecastCard(Card):
    recipe: ForecastRecipe


class ForecastPreparer(Preparer):
    recipe_type = ForecastRecipe

    def describe_truth(self, shot, grid, valid):
        return Truth(present=True, coverage={})

    def truth_arrays(self, recipe, shot, grid, valid, people_only):
        ahead = np.arange(len(valid)) + self.settings.samples(self.settings.horizon)
        return {"later": recipe.prepare(shot.name, grid).inputs[:, 0].take(ahead, mode="clip")}
