"""A shot's scored predictions as variables for xarray."""

from shotflow.response.recipe import ResponseRecipe
from shotflow.shots.shot_arrays import Column
from shotflow.tasks import Rows


def prediction_columns(rows: Rows, recipe: ResponseRecipe) -> dict[str, Column]:
    predicted = rows["predicted"]
    scaled = {"{}": predicted, "true_{}": rows["truth"]}
    if "half_width" in rows:
        scaled["{}_low"] = predicted - rows["half_width"]
        scaled["{}_high"] = predicted + rows["half_width"]
    columns = {}
    for pattern, values in scaled.items():
        physical = recipe.target_scaler.unscale(values)
        for number, (target, signal) in enumerate(recipe.signals.targets.items()):
            column = Column(rows["time"], physical[:, number], {"units": signal.unit})
            columns[pattern.format(target)] = column
    return columns
