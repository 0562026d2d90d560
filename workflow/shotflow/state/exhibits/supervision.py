"""Supervised against semi-supervised training, for every family (the paper's figure 8)."""

from typing import Any

import numpy as np
import pandas as pd

from shotflow.evaluation.intervals import error_bars, interval
from shotflow.report.exhibit import Exhibit
from shotflow.report.style import colour, legend_below, panels
from shotflow.shots.shot import Array
from shotflow.state.exhibits import StateReportData
from shotflow.state.exhibits.comparisons import INTERVALS, f1_of

MODES = ("supervised", "semi-supervised")


def make(results: StateReportData) -> Exhibit:
    figure, axes = panels(2, 1, 1.9, sharex=True)
    families: list[str] = []
    scored: dict[tuple[str, int], tuple[float, Array]] = {}
    records: list[dict[str, Any]] = []
    for model in results.study.models:
        fits = results.fits_of(model)
        result = results.result(fits[0])
        family, mode = result["family"], int(result["params"].get("semi_supervised", False))
        if family not in families:
            families.append(family)
        place, ink = families.index(family) + 0.3 * mode - 0.15, colour(mode)
        runs = results.trials(model) + [results.result(fit) for fit in fits if fit.seed]
        validation = np.array([results.score(run["validation_loss"]) for run in runs])
        validation = validation[~np.isnan(validation)]
        lines = {f"{part}props": {"color": ink} for part in ("box", "median", "whisker", "cap")}
        axes[0, 0].boxplot([validation], positions=[place], widths=0.24, whis=(0, 100), **lines)
        axes[0, 0].plot(np.full(len(validation), place), validation, ".", color=ink)
        score, draws = scored[family, mode] = f1_of(results, fits, mode)
        span = interval(draws)
        bars = error_bars(np.array([score]), np.array([span["low"]]), np.array([span["high"]]))
        axes[1, 0].errorbar(place, score, bars, fmt="o", color=ink, label=MODES[mode])
        records.append(
            {
                "family": family,
                "training": MODES[mode],
                "weights": result["weights"],
                "seeds": len(fits),
            }
            | {
                "validation": np.mean(
                    [results.score(results.result(f)["validation_loss"]) for f in fits]
                )
            }
            | {results.held_out: score, **span}
        )
    for record in records:
        if record["training"] == MODES[1] and (record["family"], 0) in scored:
            (plain, plain_draws), (semi, semi_draws) = (scored[record["family"], m] for m in (0, 1))
            span = interval(semi_draws - plain_draws)
            record |= {"gain": semi - plain, "gain low": span["low"], "gain high": span["high"]}
    axes[0, 0].set_ylabel("validation macro F1,\ntrials and seeds")
    axes[1, 0].set_ylabel(f"{results.held_out} macro F1,\nchosen settings")
    axes[1, 0].set_xticks(range(len(families)), families)
    legend_below(figure)
    caption = (
        "Each family, trained for the same steps on its own and inside the semi-supervised VAE. "
        f"{INTERVALS} The gain is semi-supervised less supervised, paired by shot."
    )
    return Exhibit("Supervised against semi-supervised", caption, figure, pd.DataFrame(records))
