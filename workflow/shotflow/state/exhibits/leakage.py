"""How much a random split of overlapping windows flatters the validation score."""

import numpy as np
import pandas as pd

from shotflow.report.exhibit import Exhibit
from shotflow.report.style import grouped_bars, legend_below, panels
from shotflow.state.exhibits import StateReportData
from shotflow.state.exhibits.comparisons import f1_of


def make(results: StateReportData) -> Exhibit:
    experiment = results.study.experiments.leakage
    assert experiment
    records = []
    for model in experiment.models:
        for leaky in (False, True):
            fits = [fit for fit in experiment.fits() if (fit.model, fit.leaky) == (model, leaky)]
            losses = [results.result(fit)["validation_loss"] for fit in fits]
            validation, test = np.mean([*map(results.score, losses)]), f1_of(results, fits)[0]
            split = "by window (leaks)" if leaky else "by shot"
            scores = {
                "validation": validation,
                results.held_out: test,
                f"validation - {results.held_out}": validation - test,
            }
            records.append({"model": model, "split": split, **scores})
    table = pd.DataFrame(records)
    figure, axes = panels(1, 1, 2.2)
    series = {key: table[key] for key in ("validation", results.held_out)}
    grouped_bars(axes[0, 0], table["model"] + "\n" + table["split"], series)
    axes[0, 0].set(ylabel="macro F1", ylim=(0, 1))
    legend_below(figure)
    caption = (
        "Validation on shots of its own, against validation on a random fifth of the training "
        "shots' overlapping windows, as in the paper. The second leaks; the test shots do not."
    )
    return Exhibit("Leakage from overlapping windows", caption, figure, table)
