"""Test F1 of groups of fits, with intervals, for the experiments' exhibits."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from shotflow.config.experiments import Fit
from shotflow.evaluation.intervals import error_bars, interval, resampled
from shotflow.report.exhibit import Exhibit
from shotflow.report.style import legend_below, panels
from shotflow.shots.shot import Array
from shotflow.state.exhibits import StateReportData
from shotflow.state.experiments import StateFit
from shotflow.state.metrics import by_class, by_shot, macro_f1

INTERVALS = "Bars are 95% bootstrap intervals over test shots and seeds."


def f1_of(results: StateReportData, fits: Sequence[Fit], seed: int = 0) -> tuple[float, Array]:
    """The mean test macro F1 of the fits, and its bootstrap draws."""
    matrices = np.array([by_shot(results.rows(fit.name)) for fit in fits])
    present = ~np.isnan(by_class(matrices.sum((0, 1)))["f1"])

    def score(drawn: Array) -> Array:
        # A draw that lacks a rare class must not gain by leaving it out of the mean.
        return np.asarray(np.nan_to_num(by_class(drawn)["f1"][..., present]).mean(-1))

    return float(macro_f1(matrices.sum(1)).mean()), resampled(matrices, score, seed)


def curves(
    results: StateReportData,
    cases: list[tuple[str, float, StateFit]],
    across: str,
    title: str,
    caption: str,
) -> Exhibit:
    """Test F1 against a number, a line a label. A case is a label, a number and a fit."""
    groups: dict[tuple[str, float], dict[str, Fit]] = {}
    for label, number, fit in cases:
        groups.setdefault((label, number), {})[fit.name] = fit
    records = []
    for (label, number), fits in groups.items():
        score, draws = f1_of(results, list(fits.values()))
        records.append(
            {
                "model": label,
                across: number,
                "macro_f1": score,
                **interval(draws),
                "seeds": len(fits),
            }
        )
    table = pd.DataFrame(records).sort_values(["model", across], ignore_index=True)
    figure, axes = panels(1, 1, 2.4)
    nudge = 0.006 * np.ptp(table[across])  # keeps the bars apart
    for number, (label, line) in enumerate(table.groupby("model")):
        bars = error_bars(line["macro_f1"], line["low"], line["high"])
        axes[0, 0].errorbar(
            line[across] + number * nudge, line["macro_f1"], bars, fmt="o-", label=label
        )
    axes[0, 0].set(
        xlabel=across, ylabel=f"{results.held_out} macro F1", xticks=table[across].unique()
    )
    legend_below(figure)
    return Exhibit(title, f"{caption} {INTERVALS}", figure, table)


def labelled_count(results: StateReportData, fit: StateFit) -> int:
    return min(fit.labelled or len(results.data.train), len(results.data.train))
