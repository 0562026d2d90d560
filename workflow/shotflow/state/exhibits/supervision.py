"""Supervised against semi-supervised training, for every family (the paper's figure 8)."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from shotflow.evaluation.intervals import error_bars, interval
from shotflow.report.exhibit import Exhibit
from shotflow.report.style import colour, legend_below, panels
from shotflow.shots.shot import Array
from shotflow.state.exhibits import StateReportData
from shotflow.state.exhibits.comparisons import INTERVALS, f1_of

SUPERVISED, SEMI_SUPERVISED = MODES = ("supervised", "semi-supervised")
OFFSETS = {SUPERVISED: -0.15, SEMI_SUPERVISED: 0.15}  # from a family's place on the axis


def _draw_validation(axis: Axes, place: float, ink: str, scores: Array) -> None:
    scores = scores[~np.isnan(scores)]
    lines: Any = {f"{part}props": {"color": ink} for part in ("box", "median", "whisker", "cap")}
    axis.boxplot([scores], positions=[place], widths=0.24, whis=(0, 100), **lines)
    axis.plot(np.full(len(scores), place), scores, ".", color=ink)


def make(results: StateReportData) -> Exhibit:
    figure, axes = panels(2, 1, 1.9, sharex=True)
    above, below = axes[:, 0]
    families: list[str] = []
    scored: dict[tuple[str, str], tuple[float, Array]] = {}
    records: list[dict[str, Any]] = []
    for model in results.study.models:
        fits = results.fits_of(model)
        first, *other_seeds = [results.result(fit) for fit in fits]
        family = first["family"]
        mode = SEMI_SUPERVISED if first["params"].get("semi_supervised") else SUPERVISED
        if family not in families:
            families.append(family)
        place, ink = families.index(family) + OFFSETS[mode], colour(MODES.index(mode))
        runs = results.trials(model) + other_seeds
        validation = np.array([results.score(run["validation_loss"]) for run in runs])
        _draw_validation(above, place, ink, validation)

        score, draws = scored[family, mode] = f1_of(results, fits, seed=MODES.index(mode))
        span = interval(draws)
        bars = error_bars(np.array([score]), np.array([span["low"]]), np.array([span["high"]]))
        below.errorbar(place, score, bars, fmt="o", color=ink, label=mode)
        of_seeds = [results.score(run["validation_loss"]) for run in (first, *other_seeds)]
        records.append(
            {
                "family": family,
                "training": mode,
                "weights": first["weights"],
                "seeds": len(fits),
                "validation": np.mean(of_seeds),
                results.held_out: score,
                **span,
            }
        )
    for record in records:
        if record["training"] == SEMI_SUPERVISED and (record["family"], SUPERVISED) in scored:
            plain, plain_draws = scored[record["family"], SUPERVISED]
            semi, semi_draws = scored[record["family"], SEMI_SUPERVISED]
            span = interval(semi_draws - plain_draws)
            record |= {"gain": semi - plain, "gain low": span["low"], "gain high": span["high"]}
    above.set_ylabel("validation macro F1,\ntrials and seeds")
    below.set_ylabel(f"{results.held_out} macro F1,\nchosen settings")
    below.set_xticks(range(len(families)), families)
    legend_below(figure)
    caption = (
        "Each family, trained for the same steps on its own and inside the semi-supervised VAE. "
        f"{INTERVALS} The gain is semi-supervised less supervised, paired by shot."
    )
    return Exhibit("Supervised against semi-supervised", caption, figure, pd.DataFrame(records))
