"""Each test shot's score."""

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from shotflow.report.exhibit import Exhibit
from shotflow.report.report_data import ReportData
from shotflow.report.style import colour, legend_below, panels


def make(results: ReportData) -> Exhibit:
    ranked, metrics = results.ranked_test_shots(), results.metrics
    flags = [metrics["flagged_test_shots"].get(shot.name, []) for shot, _ in ranked]
    records = [
        {"shot": shot.name}
        | {key: v for key, v in results.scores["by_shot"][shot.name].items() if key != "confusion"}
        | {"outside training": "; ".join(found)}
        for (shot, _), found in zip(ranked, flags, strict=True)
    ]
    scores, flagged = np.array([score for _, score in ranked]), np.array([bool(f) for f in flags])
    figure, axes = panels(1, 1, 1.8)
    axis, rank = axes[0, 0], np.arange(1, len(scores) + 1)
    axis.plot(rank[~flagged], scores[~flagged], "o", label="ordinary")
    axis.plot(
        rank[flagged], scores[flagged], "X", color=colour(2), ms=6, label="input outside training"
    )
    axis.set(xlabel="test shots, best first", ylabel=results.score_name)
    axis.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axis.set_yscale(results.task.score.axis_scale)
    legend_below(figure)
    caption = (
        f"Each test shot's score. {flagged.sum()} of {len(flagged)} have input that lies outside "
        "what training saw."
    )
    return Exhibit("Scores by shot", caption, figure, pd.DataFrame(records))
