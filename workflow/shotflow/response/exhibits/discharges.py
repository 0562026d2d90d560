"""Draw discharges: predicted against measured, and their inputs."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from shotflow.report.exhibit import Exhibit
from shotflow.report.style import legend_below, panels
from shotflow.response.exhibits import ResponseReportData
from shotflow.response.predictions import columns
from shotflow.response.recipe import MeasuredShot
from shotflow.units import with_unit


def draw_discharges(
    results: ResponseReportData, shots: dict[str, MeasuredShot], inputs: bool = False
) -> Figure:
    """A column a shot, under its title, and a row a target. Inputs of one unit share a row."""
    card, network = results.card, results.network
    layout = results.recipe.signals
    by_unit = results.input_panels() if inputs else {}
    rows = len(layout.targets) + len(by_unit)
    figure, axes = panels(rows, len(shots), 0.8 if inputs else 0.95, sharex="col")
    for column, (title, shot) in zip(axes.T, shots.items(), strict=True):
        predicted = columns(network, card.calibration, shot)
        measured = card.recipe.target_scaler.unscale(shot.targets)
        for axis, name, values in zip(column, layout.targets, measured.T, strict=False):
            band = (predicted["time"], predicted[f"{name}_low"], predicted[f"{name}_high"])
            axis.plot(shot.target_time, values, ".", color="black", ms=2, label="measured")
            axis.plot(predicted["time"], predicted[name], label="predicted")
            axis.autoscale_view()
            axis.set_autoscaley_on(False)  # a wide band at the ends would flatten the curve
            axis.fill_between(*band, alpha=0.3, linewidth=0, rasterized=True, label="90% interval")
        if inputs:
            physical = results.physical_inputs(shot)
            flags = card.recipe.flags(shot)
            for axis, numbers in zip(column[len(layout.targets) :], by_unit.values(), strict=True):
                lines = axis.plot(shot.time, physical[:, numbers], linewidth=0.5, rasterized=True)
                names = [list(layout.inputs)[number] for number in numbers]
                if 1 < len(names) <= 5 and axis in axes[:, -1]:
                    axis.legend(lines, names, fontsize=5, handlelength=1, loc=(1, 0))
                for flag in (f for f in flags if set(names) & set(f.signal.split(" + "))):
                    span = shot.time[[flag.start, flag.end - 1]]
                    axis.axvspan(*span, color="mistyrose", zorder=0, label="outside training")
        column[0].set_title(title)
        column[-1].set_xlabel("time (s)")
    labels = [with_unit(name, signal.unit) for name, signal in layout.targets.items()]
    for axis, label in zip(axes[:, 0], [*labels, *by_unit], strict=True):
        axis.set_ylabel(label.replace(" (", "\n("), size=7)
    legend_below(figure)
    return figure


def scenario(results: ResponseReportData, shot: MeasuredShot) -> str:
    """`ohmic`, or the heating systems that are on at some time."""
    envelope, names = results.recipe.envelope, list(results.recipe.signals.inputs)
    on = np.abs(shot.inputs - envelope.zero).max(0) > envelope.on
    heating = results.study.heating
    systems = [name for name in heating if any(on[names.index(power)] for power in heating[name])]
    return " + ".join(systems) or "ohmic"


def by_scenario(results: ResponseReportData) -> dict[str, list[tuple[MeasuredShot, float]]]:
    """The test shots and their MSE in each scenario, best first."""
    groups: dict[str, list[tuple[MeasuredShot, float]]] = {}
    for shot, score in results.ranked_test_shots():
        groups.setdefault(scenario(results, shot), []).append((shot, score))
    return dict(
        sorted(groups.items(), key=lambda item: (item[0] != "ohmic", len(item[0]), item[0]))
    )


def discharge_exhibit(
    results: ResponseReportData,
    chosen: dict[str, tuple[MeasuredShot, float]],
    title: str,
    caption: str,
    inputs: bool = False,
) -> Exhibit:
    shots = {f"{label}: shot {s.name}\nMSE {score:.2g}": s for label, (s, score) in chosen.items()}
    flagged = results.metrics["flagged_test_shots"]
    table = pd.DataFrame(
        {
            "case": label,
            "shot": s.name,
            "mse": score,
            "outside training": "; ".join(flagged.get(s.name, [])),
        }
        for label, (s, score) in chosen.items()
    )
    return Exhibit(title, caption, draw_discharges(results, shots, inputs), table)
