"""The model beside the baselines."""

import pandas as pd

from shotflow.report.exhibit import Exhibit
from shotflow.report.style import grouped_bars, legend_below, panels
from shotflow.state.exhibits import StateReportData


def make(results: StateReportData) -> Exhibit:
    scored = {"model": results.scores, **results.metrics["baselines"]}
    classes = results.recipe.outputs
    series = {
        name: [scores["macro_f1"], *(scores["by_class"][c]["f1"] for c in classes)]
        for name, scores in scored.items()
    }
    figure, axes = panels(1, 1, 2.0)
    grouped_bars(axes[0, 0], ["macro", *classes], series)
    axes[0, 0].set(ylabel=f"{results.held_out} F1", ylim=(0, 1))
    legend_below(figure)
    keys = ("macro_f1", "precision", "recall", "kappa", "accuracy")
    table = pd.DataFrame([{"model": n} | {k: s[k] for k in keys} for n, s in scored.items()])
    caption = (
        "Scores over the pooled samples of the test shots. Boosted trees see the fast network's "
        "features under the same delay; thresholds are a small tree on the inputs' levels."
    )
    return Exhibit("Scores", caption, figure, table)
