"""Predicted against measured shot means (the paper's figure 4)."""

from typing import Any

import pandas as pd

from shotflow.report.exhibit import Exhibit
from shotflow.report.style import wrapped_panels
from shotflow.response.exhibits import ResponseReportData
from shotflow.response.metrics import shot_means
from shotflow.units import with_unit


def make(results: ResponseReportData) -> Exhibit:
    recipe, scores = results.recipe, results.scores["by_target"]
    measured, predicted = map(recipe.target_scaler.unscale, shot_means(results.rows()))
    figure, axes = wrapped_panels(len(recipe.outputs), 3, 2.0)
    table: dict[str, Any] = {"shot": [shot.name for shot in results.data.test]}
    for number, (name, signal) in enumerate(recipe.signals.targets.items()):
        axis, r2 = axes[number], scores[name]["shot_mean_r2"]
        axis.plot(measured[:, number], predicted[:, number], "o", alpha=0.7, markeredgewidth=0)
        start = axis.get_xlim()[0]
        axis.axline((start, start), slope=1, color="grey", linestyle=":")
        title = with_unit(name, signal.unit) + ("" if r2 is None else f", R² = {r2:.3f}")
        axis.set(title=title, xlabel="measured", ylabel="predicted")
        table |= {
            f"{name} measured": measured[:, number],
            f"{name} predicted": predicted[:, number],
        }
    caption = "Each test shot's mean. R2 over shot means is an easier test than R2 over samples."
    return Exhibit("Shot means", caption, figure, pd.DataFrame(table))
