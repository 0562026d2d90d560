"""Scores by heating scenario."""

import numpy as np
import pandas as pd

from shotflow.evaluation.rows import per_shot
from shotflow.report.exhibit import Exhibit
from shotflow.report.style import grouped_bars, legend_below, panels
from shotflow.response.exhibits import ResponseReportData
from shotflow.response.exhibits.discharges import by_scenario
from shotflow.response.metrics import mean, mse_and_r2


def make(results: ResponseReportData) -> Exhibit:
    rows = dict(zip((s.name for s in results.data.test), per_shot(results.rows()), strict=True))
    targets, records, series = results.recipe.outputs, [], {}
    for name, shots in by_scenario(results).items():
        truth, predicted = zip(*(rows[shot.name] for shot, _ in shots), strict=True)
        scores = mse_and_r2(np.concatenate(truth), np.concatenate(predicted))
        series[f"{name} ({len(shots)})"] = scores["mse"]
        records.append(
            {
                "scenario": name,
                "shots": len(shots),
                **{k: float(mean(v)) for k, v in scores.items()},
            }
            | {f"mse {target}": value for target, value in zip(targets, scores["mse"], strict=True)}
        )
    figure, axes = panels(1, 1, 2.0)
    grouped_bars(axes[0, 0], targets, series)
    axes[0, 0].set(ylabel="test MSE", yscale="log")
    legend_below(figure)
    caption = "Test errors in each heating scenario, with its number of shots in brackets."
    return Exhibit("Scores by heating scenario", caption, figure, pd.DataFrame(records))
