"""What each input is worth, and what a dead or drifting channel costs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shotflow.datasets.prepare import Prepared
from shotflow.report.exhibit import Exhibit
from shotflow.report.report_data import ReportData
from shotflow.report.style import grouped_bars, legend_below, panels

MOST_SHOTS = 24
FAULTS = ("swapped", "dead", "drifting")


def _faulty(shots: list[Prepared], column: int, fault: str, zero: float) -> list[Prepared]:
    changed = []
    for shot, other in zip(shots, shots[1:] + shots[:1], strict=True):
        inputs, count = shot.inputs.copy(), len(shot.inputs)
        if fault == "swapped":
            borrowed = np.linspace(0, len(other.inputs) - 1, count).astype(int)
            inputs[:, column] = other.inputs[borrowed, column]
        elif fault == "dead":
            inputs[:, column] = zero
        else:
            inputs[:, column] += np.linspace(0, 1, count)
        changed.append(replace(shot, inputs=inputs))
    return changed


def make(results: ReportData) -> Exhibit:
    network, recipe = results.network, results.recipe
    shots, names = results.data.validation[:MOST_SHOTS], list(recipe.signals.inputs)
    sound = results.score(network.validation_loss(shots))
    scores = {
        fault: [
            results.score(network.validation_loss(_faulty(shots, column, fault, zero)))
            for column, zero in enumerate(recipe.envelope.zero)
        ]
        for fault in FAULTS
    }
    figure, axes = panels(1, 1, 2.3)
    axis = axes[0, 0]
    grouped_bars(axis, names, scores)
    axis.axhline(sound, color="black", linestyle="--", label="all inputs sound")
    axis.set(
        ylabel=f"validation {results.score_name}",
        yscale=results.task.score.axis_scale,
    )
    axis.tick_params("x", rotation=90 if len(names) > 8 else 0)
    legend_below(figure)
    caption = (
        f"The {results.score_name} on {len(shots)} validation shots when one input is swapped for "
        "another shot's (its worth), reads zero, or drifts by its own spread over the shot."
    )
    table = pd.DataFrame({"input": names, "sound": sound, **scores})
    return Exhibit("What each input is worth", caption, figure, table)
