"""Granger causality and Pearson correlation of each input and target (the paper's figure 1)."""

import numpy as np
import pandas as pd

from shotflow.report.exhibit import Exhibit
from shotflow.report.style import annotate, heat_map, panels
from shotflow.response.causality import greatest_correlation, least_granger_p
from shotflow.response.exhibits import ResponseReportData
from shotflow.response.metrics import mean
from shotflow.response.network import dense_targets


def make(results: ResponseReportData) -> Exhibit:
    inputs, targets = list(results.recipe.signals.inputs), results.recipe.outputs
    shots = results.data.train
    values = np.full((2, len(shots), len(inputs), len(targets)), np.nan)
    for row, shot in enumerate(shots):
        for column, target in enumerate(dense_targets(shot, 0, len(shot.inputs), np.float64).T):
            known = ~np.isnan(target)
            pair = np.asfortranarray(shot.inputs[known], np.float64), target[known]
            values[:, row, :, column] = least_granger_p(*pair), greatest_correlation(*pair)
    p, r = mean(values, 1)
    used = (~np.isnan(values[0])).sum(0)
    figure, axes = panels(1, 2, 0.9 + 0.17 * len(inputs))
    for axis, means, title in zip(
        axes[0], (p, r), ("Granger p, least of 16", "greatest |r|"), strict=True
    ):
        heat_map(
            axis, means, inputs, targets, cmap="Blues_r" if means is p else "Blues", vmin=0, vmax=1
        )
        annotate(axis, means, means < 0.45 if means is p else means > 0.55)
        axis.set_title(title)
    table = pd.DataFrame(
        {"input": name, "target": target, "granger_p": p[i, t], "pearson_r": r[i, t]}
        | {"shots": used[i, t], "skipped as constant": len(shots) - used[i, t]}
        for i, name in enumerate(inputs)
        for t, target in enumerate(targets)
    )
    caption = (
        f"Means over {len(shots)} training shots, with targets interpolated to the grid. "
        "A shot in which a signal is constant is skipped, and a dash marks a pair with none left. "
        "The least of 16 tests on interpolated, drifting series is a screen, not a true p-value."
    )
    return Exhibit("Causality and correlation", caption, figure, table)
