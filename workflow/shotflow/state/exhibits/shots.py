"""Classified shots with their probabilities (the paper's figures 1 and 9)."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap

from shotflow.evaluation.rows import per_shot
from shotflow.report.exhibit import Exhibit
from shotflow.report.style import colour, heat_map, legend_below, panels
from shotflow.shots.shot import Array
from shotflow.state.exhibits import StateReportData
from shotflow.state.network import described
from shotflow.units import with_unit

ZOOM = 200  # decisions


def _draw(
    axes: Any, time: Array, signal: tuple[Array, Array], truth: Array, p: Array, classes: Any
) -> None:
    palette = ListedColormap(["white", *(colour(n) for n in range(len(classes)))])
    inside = (signal[0] >= time[0]) & (signal[0] <= time[-1])
    axes[0].plot(
        signal[0][inside], signal[1][inside], color="black", linewidth=0.4, rasterized=True
    )
    # A saturated spike at the end of a shot would flatten all else.
    low, usual, high = np.nanpercentile(
        np.append(signal[1][inside], np.nanmedian(signal[1])), [0, 96, 100]
    )
    axes[0].set_ylim(
        top=min(high, low + 3 * (usual - low)) + 0.05 * (usual - low) + 1e-9, bottom=low
    )
    strips = np.stack([truth, p.argmax(1)]) + 1
    extent = (time[0], time[-1] + 1e-9, 1.5, -0.5)
    heat_map(
        axes[1],
        strips,
        ["true", "model"],
        [],
        cmap=palette,
        vmin=0,
        vmax=len(classes),
        extent=extent,
    )
    colours = [colour(number) for number in range(len(classes))]
    axes[2].stackplot(time, p.T, labels=classes, colors=colours, linewidth=0, rasterized=True)
    axes[2].set(ylim=(0, 1), yticks=[0, 1])
    for axis in axes:
        axis.set_xlim(*extent[:2])
    axes[0].set_xticks([])
    axes[2].ticklabel_format(axis="x", useOffset=False, style="plain")


def make(results: StateReportData) -> Exhibit:
    recipe, chosen = results.recipe, results.typical_test_shots()
    rows = dict(zip((s.name for s in results.data.test), per_shot(results.rows()), strict=True))
    name, signal = next(iter(recipe.signals.inputs.items()))
    ratios = {"height_ratios": [3, 1.2, 1.5] * len(chosen), "width_ratios": [2.2, 1]}
    figure, axes = panels(3 * len(chosen), 2, 0.7, **ratios)
    for block, (label, (shot, score)) in zip(
        np.split(axes, len(chosen)), chosen.items(), strict=True
    ):
        truth, p = rows[shot.name]
        milliseconds = 1e3 * shot.time
        time = milliseconds[described(recipe, len(shot.inputs))]
        trace = (milliseconds, results.physical_inputs(shot)[:, 0])
        changes = np.flatnonzero(np.diff(truth))
        middle = changes[len(changes) // 2] if len(changes) else len(truth) // 2
        zoom = slice(max(0, middle - ZOOM // 2), middle + ZOOM // 2)
        _draw(block[:, 0], time, trace, truth, p, recipe.outputs)
        _draw(block[:, 1], time[zoom], trace, truth[zoom], p[zoom], recipe.outputs)
        block[0, 0].axvspan(time[zoom][0], time[zoom][-1], color="grey", alpha=0.2, linewidth=0)
        title = f"{label}: shot {shot.name}, macro F1 {score:.2f}"
        block[0, 0].set(title=title, ylabel=with_unit(name, signal.unit))
        block[1, 1].set_yticks([])
        block[2, 0].set_ylabel("p")
    for axis in axes[-1]:
        axis.set_xlabel("time (ms)")
    legend_below(figure)
    table = pd.DataFrame(
        [{"rank": k, "shot": s.name, "macro_f1": v} for k, (s, v) in chosen.items()]
    )
    caption = (
        "The best, median and worst test shots: the first input, the true and predicted state, "
        "and the probabilities. The shaded stretch is enlarged on the right."
    )
    return Exhibit("Classified shots", caption, figure, table)
