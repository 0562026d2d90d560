"""The data behind the report's shot viewer: Plotly figures of some test shots."""

import base64
import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from shotflow.datasets.prepare import Prepared
from shotflow.report import style
from shotflow.report.report_data import ReportData
from shotflow.shots.shot import Array

MOST_SHOTS = 12
MOST_POINTS = 1_600_000  # over all shots; as float32 in base64, about 9 MB


def _typed(values: Array) -> dict[str, str]:
    """Plotly's typed-array form, which is a third the size of JSON numbers and far quicker."""
    return {"dtype": "f4", "bdata": base64.b64encode(np.asarray(values, "<f4").tobytes()).decode()}


@dataclass(frozen=True)
class _Series:
    name: str
    panel: str
    time: Array
    values: Array
    style: dict[str, Any]
    thinning: Literal["extremes", "even", "points"] = "extremes"

    def places(self, most: int) -> dict[str, Any]:
        """Plotly's x and y, with `most` points at most."""
        time, values = self.time, self.values
        if self.thinning != "extremes":
            every = math.ceil(len(values) / most)
            time, values = time[::every], values[::every]
        if self.thinning == "points":
            return {"x": _typed(time), "y": _typed(values)}
        step = float(time[1] - time[0]) if len(time) > 1 else 1.0
        if len(values) > most:  # each bin keeps its extremes, so that ELMs show
            size = math.ceil(2 * len(values) / most)
            bins = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
            values = np.column_stack([np.fmin.reduce(bins, 1), np.fmax.reduce(bins, 1)]).ravel()
            step *= size / 2
        return {"x0": float(time[0]), "dx": step, "y": _typed(values)}


class PlotlyShot:
    """The `ShotPlot` that a task draws on."""

    def __init__(self) -> None:
        self.series: list[_Series] = []
        self.level_names: dict[str, tuple[str, ...]] = {}

    def line(
        self, panel: str, name: str, time: Array, values: Array, colour: int | None = None
    ) -> None:
        line = {"width": 1} if colour is None else {"width": 1, "color": style.colour(colour)}
        self.series.append(_Series(name, panel, time, values, {"line": line}))

    def levels(
        self, panel: str, names: tuple[str, ...], time: Array, true: Array, predicted: Array
    ) -> None:
        self.level_names[panel] = names
        thick = {"line": {"shape": "hvh", "color": "black", "width": 2}}
        thin = {"line": {"shape": "hvh", "color": style.colour(4), "width": 1}}
        self.series.append(_Series("true", panel, time, true, thick))
        self.series.append(_Series("predicted", panel, time, predicted, thin))

    def band(self, panel: str, time: Array, predicted: Array, low: Array, high: Array) -> None:
        edge = {"line": {"width": 0}, "fillcolor": "rgba(0,114,178,0.25)", "hoverinfo": "skip"}
        curve = {"line": {"color": style.colour(0), "width": 1.5}}
        self.series += [
            _Series("90% interval", panel, time, low, edge | {"showlegend": False}, "even"),
            _Series("90% interval", panel, time, high, edge | {"fill": "tonexty"}, "even"),
            _Series("predicted", panel, time, predicted, curve, "even"),
        ]

    def points(self, panel: str, time: Array, measured: Array) -> None:
        dots = {"mode": "markers", "marker": {"color": "black", "size": 3}}
        self.series.append(_Series("measured", panel, time, measured, dots, "points"))

    def _layout(self, panels: list[str]) -> dict[str, Any]:
        layout: dict[str, Any] = {
            "height": 90 + 120 * len(panels),
            "margin": {"t": 30, "b": 50},
            "hovermode": "x",
            "xaxis": {"title": {"text": "time (s)"}, "anchor": f"y{len(panels)}"},
        }
        height = 1 / len(panels)
        for at, panel in enumerate(panels):
            axis = layout[f"yaxis{at + 1}"] = {
                "title": {"text": panel},
                "domain": [max(0, 1 - (at + 0.92) * height), 1 - at * height],
                "fixedrange": False,
                "exponentformat": "e",
                "automargin": True,
            }
            if names := self.level_names.get(panel):
                axis |= {"tickvals": list(range(len(names))), "ticktext": names}
        return layout

    def figure(self, points: int) -> dict[str, Any]:
        """Series of one name share an entry in the legend."""
        panels = list(dict.fromkeys(series.panel for series in self.series))
        lines = sum(series.thinning != "points" for series in self.series)
        traces, in_legend = [], set[str]()
        for series in self.series:
            trace = {
                "name": series.name,
                "mode": "lines",
                "yaxis": f"y{panels.index(series.panel) + 1}",
                "legendgroup": series.name,
                "showlegend": series.name not in in_legend,
            }
            trace |= series.places(points // lines) | series.style
            if trace["showlegend"]:
                in_legend.add(series.name)
            traces.append(trace)
        return {"data": traces, "layout": self._layout(panels)}


def _figure(results: ReportData, shot: Prepared, points: int) -> dict[str, Any]:
    plot = PlotlyShot()
    results.task.plot_answers(plot, results.network, results.card.calibration, shot)
    physical, names = results.physical_inputs(shot), list(results.recipe.signals.inputs)
    for panel, numbers in results.input_panels().items():
        for number in numbers:
            plot.line(panel, names[number], shot.time, physical[:, number])
    return plot.figure(points)


def viewer_shots(results: ReportData) -> list[dict[str, Any]]:
    """Test shots spread evenly from the best to the worst."""
    ranked = results.ranked_test_shots()
    places = np.unique(np.linspace(0, len(ranked) - 1, MOST_SHOTS).round().astype(int))
    return [
        {
            "label": f"shot {ranked[at][0].name}: {results.score_name} {ranked[at][1]:.3g}",
            "figure": _figure(results, ranked[at][0], MOST_POINTS // len(places)),
        }
        for at in places
    ]
