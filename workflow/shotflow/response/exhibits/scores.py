"""The model beside the baselines."""

import pandas as pd

from shotflow.report.exhibit import Exhibit
from shotflow.report.style import grouped_bars, legend_below, panels
from shotflow.response.exhibits import ResponseReportData


def make(results: ResponseReportData) -> Exhibit:
    scored = {"model": results.scores, **results.metrics["baselines"]}
    targets = results.recipe.outputs
    series = {
        n: [s["mse"], *(s["by_target"][t]["mse"] for t in targets)] for n, s in scored.items()
    }
    figure, axes = panels(1, 1, 2.0)
    grouped_bars(axes[0, 0], ["mean", *targets], series)
    axes[0, 0].set(ylabel="test MSE", yscale="log")
    legend_below(figure)
    records = []
    for name, scores in scored.items():
        overall = {key: value for key, value in scores.items() if not key.startswith("by_")}
        for target, values in {"mean": overall, **scores["by_target"]}.items():
            records.append({"model": name, "target": target, **values})
    caption = (
        "Test errors at the targets' own times, in z-scores of the training shots. The baselines "
        "see the inputs and their trailing means. Coverage is that of the 90% intervals."
    )
    return Exhibit("Scores", caption, figure, pd.DataFrame(records))
