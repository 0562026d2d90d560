"""The confusion matrix (the paper's figure 7)."""

import numpy as np
import pandas as pd

from shotflow.report.exhibit import Exhibit
from shotflow.report.style import annotate, heat_map, panels
from shotflow.state.exhibits import StateReportData


def make(results: StateReportData) -> Exhibit:
    test, classes = results.scores, results.recipe.outputs
    counts = np.array(test["confusion"], float)
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    figure, axes = panels(1, 2, 2.3)
    for axis, values, form in zip(axes[0], (counts, shares), ("{:.0f}", "{:.2f}"), strict=True):
        heat_map(
            axis,
            shares,
            classes,
            [c.replace("_", "\n") for c in classes],
            cmap="Blues",
            vmin=0,
            vmax=1,
        )
        annotate(axis, values, shares > 0.55, form)
        axis.set(
            xlabel="predicted", title="samples" if values is counts else "share of the true class"
        )
    axes[0, 0].set_ylabel("true")
    table = pd.DataFrame([{"class": name} | test["by_class"][name] for name in classes])
    table[[f"as {name}" for name in classes]] = counts.astype(int)
    return Exhibit(
        "Confusion matrix", "True against predicted class on the test shots.", figure, table
    )
