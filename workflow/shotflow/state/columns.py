"""A shot's scored decisions as variables for xarray."""

import numpy as np

from shotflow.shots.shot_arrays import Column, class_attrs
from shotflow.state.recipe import StateRecipe
from shotflow.tasks import Rows


def prediction_columns(rows: Rows, recipe: StateRecipe) -> dict[str, Column]:
    time, probabilities, classes = rows["time"], rows["predicted"], class_attrs(recipe.outputs)
    columns = {
        "state": Column(time, probabilities.argmax(1).astype(np.int8), classes),
        "true_state": Column(time, rows["truth"], classes),
    }
    for name, probability in zip(recipe.outputs, probabilities.T, strict=True):
        columns[f"p_{name}"] = Column(time, probability)
    return columns
