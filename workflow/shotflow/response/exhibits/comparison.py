"""The models compared in accuracy, weights and inference time (the paper's table 2)."""

import timeit
from functools import partial

import numpy as np
import pandas as pd
import torch

from shotflow.evaluation.intervals import error_bars, interval, resampled
from shotflow.evaluation.rows import per_shot
from shotflow.report.exhibit import Exhibit
from shotflow.report.style import panels
from shotflow.response.exhibits import ResponseReportData
from shotflow.response.metrics import mean, mse_and_r2
from shotflow.shots.shot import Array


def _totals(truth: Array, predicted: Array) -> Array:
    """One shot's sum of squared errors and its number of measurements, for each target."""
    return np.array([np.nansum((predicted - truth) ** 2, 0), np.isfinite(truth).sum(0)])


def _mse(totals: Array) -> Array:
    squared_errors, counts = totals[..., 0, :], totals[..., 1, :]
    return np.asarray((squared_errors / np.maximum(counts, 1)).mean(-1))


def _accuracy(runs: list[dict[str, Array]]) -> dict[str, float]:
    """Means over seeds, with an interval over shots and seeds."""
    totals = [[_totals(*shot) for shot in per_shot(rows)] for rows in runs]
    scores = [mse_and_r2(rows["truth"], rows["predicted"]) for rows in runs]
    means = {key: float(np.mean([mean(score[key]) for score in scores])) for key in ("mse", "r2")}
    return {
        "test MSE": means["mse"],
        **interval(resampled(np.array(totals), _mse)),
        "test R2": means["r2"],
    }


def make(results: ResponseReportData) -> Exhibit:
    torch.set_num_threads(1)
    shot = sorted(results.data.test, key=lambda s: len(s.inputs))[len(results.data.test) // 2]
    records = []
    for model in results.study.models:
        fits = results.fits_of(model)
        network = results.network_of(fits[0])
        seconds = min(timeit.repeat(partial(network.at, shot), number=1, repeat=5))
        losses = [results.score(results.result(fit)["validation_loss"]) for fit in fits]
        records.append(
            {"model": model, "validation MSE": np.mean(losses)}
            | _accuracy([results.rows(fit.name) for fit in fits])
            | {"weights": network.count_weights(), "inference (ms)": float(f"{1e3 * seconds:.2g}")}
        )
    records += [{"model": name} | _accuracy([rows]) for name, rows in results.baselines.items()]
    table = pd.DataFrame(records).sort_values("test MSE", ignore_index=True)
    figure, axes = panels(1, 3, 0.6 + 0.2 * len(table), sharey=True, width_ratios=[2, 1, 1])
    bars = error_bars(table["test MSE"], table["low"], table["high"])
    for axis, key in zip(axes[0], ("test MSE", "weights", "inference (ms)"), strict=True):
        axis.errorbar(table[key], table["model"], xerr=bars if key == "test MSE" else None, fmt="o")
        axis.set(xlabel=key, xscale="log")
        least, most = np.log10(axis.get_xlim())
        axis.set_xlim(10 ** np.floor(least), 10 ** np.ceil(most))
        axis.tick_params("x", which="minor", labelbottom=False)
        axis.grid(axis="y", linewidth=0.3)
    axes[0, 0].invert_yaxis()
    caption = (
        "Each model after its own search. Bars are 95% bootstrap intervals over test shots and "
        f"seeds. Times are for a {len(shot.inputs) / shot.rate:.3g} s discharge on one core, "
        "and vary from run to run."
    )
    table["weights"] = ["" if np.isnan(count) else str(int(count)) for count in table["weights"]]
    return Exhibit("The models compared", caption, figure, table)
