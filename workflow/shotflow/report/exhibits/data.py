"""The shots of the study, and how well each signal covers them."""

import numpy as np
import pandas as pd

from shotflow.report.exhibit import Exhibit
from shotflow.report.report_data import ReportData
from shotflow.report.style import heat_map, legend_below, panels

MOST_SHOTS = 1000  # in the figure; more would be narrower than a pixel


def make(results: ReportData) -> Exhibit:
    summary = results.data.summary
    shots = pd.DataFrame(summary["shots"])
    coverage = pd.DataFrame(list(shots["coverage"]))
    table = shots.groupby("split", sort=False)["duration"].agg(
        **{"shots": "size", "total (s)": "sum", "shortest (s)": "min", "longest (s)": "max"}
    )
    table = table.join(coverage.mean(axis=1).groupby(shots["split"]).mean().rename("coverage"))
    figure, axes = panels(1, 2, max(1.7, 0.13 * coverage.shape[1] + 0.6), width_ratios=[1, 2.2])
    groups = shots.groupby("split", sort=False)["duration"]
    axes[0, 0].hist([g for _, g in groups], 15, stacked=True, label=[name for name, _ in groups])
    axes[0, 0].set(xlabel="duration (s)", ylabel="shots")
    shown = shots.index[:: -(-len(shots) // MOST_SHOTS)]
    image = heat_map(
        axes[0, 1], coverage.loc[shown].to_numpy().T, coverage.columns, [], vmin=0, vmax=1
    )
    ticks = np.unique(np.linspace(0, len(shown) - 1, 6).astype(int))
    axes[0, 1].set_xticks(ticks, list(shots["shot"][shown[ticks]]))
    axes[0, 1].set_xlabel("shot")
    figure.colorbar(image, label="share of the shot covered")
    legend_below(figure)
    caption = (
        f"The lengths of the {len(shots)} usable shots, and how much of each shot each signal "
        f"covers. {len(summary['rejected'])} more were set aside."
    )
    return Exhibit("Data", caption, figure, table.sort_index().reset_index())
