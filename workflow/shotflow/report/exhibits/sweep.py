"""The history of each model's search."""

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from shotflow.report.exhibit import Exhibit
from shotflow.report.report_data import ReportData
from shotflow.report.style import legend_below, wrapped_panels


def make(results: ReportData) -> Exhibit:
    figure, axes = wrapped_panels(len(results.study.models), 4, 1.6)
    records = []
    for axis, model in zip(axes, results.study.models, strict=True):
        trials = results.trials(model)
        scores = np.array([results.score(trial["validation_loss"]) for trial in trials])
        best = (np.fmax if results.task.score.higher_is_better else np.fmin).accumulate(scores)
        axis.plot(scores, "o", label="trial")
        axis.step(range(len(best)), best, where="post", label="best so far")
        axis.set(
            title=model,
            xlabel="trial",
            yscale=results.task.score.axis_scale,
        )
        axis.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        for number, trial in enumerate(trials):
            changes = [
                f"{key} {value:.3g}" if isinstance(value, float) else f"{key} {value}"
                for key, value in trial["proposed"].items()
            ]
            records.append(
                {
                    "model": model,
                    "trial": number,
                    f"validation {results.score_name}": scores[number],
                    "outcome": trial["failure"] or "finished",
                    "settings": ", ".join(changes) or "as configured",
                }
            )
    figure.supylabel(f"validation {results.score_name}", size=8)
    legend_below(figure)
    caption = "Each trial of the Bayesian search, scored on the validation shots."
    return Exhibit("Search", caption, figure, pd.DataFrame(records))
