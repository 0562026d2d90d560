"""The data behind the report's shot viewer: Plotly figures of some test shots."""

import base64
from typing import Any

import numpy as np

from shotflow.datasets.prepare import Prepared
from shotflow.report.results import Results
from shotflow.report.style import colour, with_unit
from shotflow.shots.shot import Array
from shotflow.tasks import task_module

MOST_SHOTS = 12
MOST_POINTS = 1_600_000  # over all shots; as float32 in base64, about 9 MB


def _typed(values: Array) -> dict[str, str]:
    """Plotly's typed-array form, which is a third the size of JSON numbers and far quicker."""
    return {"dtype": "f4", "bdata": base64.b64encode(np.asarray(values, "<f4").tobytes()).decode()}


def _line(
    name: str, time: Array, values: Array, panel: int, most: int, **style: Any
) -> dict[str, Any]:
    """An evenly sampled line. Past `most` points it keeps each bin's extremes, so ELMs show."""
    step = float(time[1] - time[0]) if len(time) > 1 else 1.0
    if len(values) > most:
        size = -(-2 * len(values) // most)
        bins = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
        values = np.column_stack([np.fmin.reduce(bins, 1), np.fmax.reduce(bins, 1)]).ravel()
        step *= size / 2
    place = {"x0": float(time[0]), "dx": step, "y": _typed(values), "yaxis": f"y{panel + 1}"}
    return {"name": name, "mode": "lines", "line": {"width": 1}, **place, **style}


def _figure(results: Results, shot: Prepared, points: int) -> dict[str, Any]:
    card, network = results.model
    recipe, layout = card.recipe, card.recipe.signals
    said = task_module(recipe.task).columns(network, card.calibration, shot)
    most, time = points // (len(layout.inputs) + len(said)), said["time"]
    titles: list[str] = []
    traces, extra = [], {}

    def panel(title: str) -> int:
        titles.extend([title] * (title not in titles))
        return titles.index(title)

    if recipe.task == "state":
        names = recipe.outputs
        truth = shot.labels[np.rint((time - shot.start) * shot.rate).astype(int)]
        predicted = np.argmax([said[f"p_{name}"] for name in names], 0)
        for label, values, ink in (("true", truth, "black"), ("predicted", predicted, colour(4))):
            line = {"color": ink, "shape": "hvh", "width": 2 if label == "true" else 1}
            known = np.where((values >= 0) & (said["state"] != ""), values, np.nan)
            traces.append(_line(label, time, known, panel("state"), most, line=line))
        extra["state"] = {"tickvals": list(range(len(names))), "ticktext": names}
        for number, name in enumerate(names):
            line = {"color": colour(number), "width": 1}
            traces.append(_line(f"p_{name}", time, said[f"p_{name}"], panel("p"), most, line=line))
    else:
        measured = recipe.target_scaler.unscale(shot.targets)
        for (name, signal), values in zip(layout.targets.items(), measured.T, strict=True):
            at, every = (
                panel(with_unit(name, signal.unit)),
                slice(None, None, -(-len(time) // most)),
            )
            band = {"line": {"width": 0}, "fillcolor": "rgba(0,114,178,0.25)", "hoverinfo": "skip"}
            for key, label, style in (
                (f"{name}_low", "", band),
                (f"{name}_high", "90% interval", band | {"fill": "tonexty"}),
                (name, "predicted", {"line": {"color": colour(0), "width": 1.5}}),
            ):
                legend = {
                    "legendgroup": label or "90% interval",
                    "showlegend": bool(label) and not at,
                }
                traces.append(
                    _line(label, time[every], said[key][every], at, most, **style, **legend)
                )
            every = slice(None, None, -(-len(values) // most))
            traces.append(
                {
                    "name": "measured",
                    "x": _typed(shot.target_time[every]),
                    "y": _typed(values[every]),
                }
                | {
                    "mode": "markers",
                    "marker": {"color": "black", "size": 3},
                    "yaxis": f"y{at + 1}",
                }
                | {"legendgroup": "measured", "showlegend": not at}
            )
    physical, names = results.physical_inputs(shot), tuple(layout.inputs)
    for title, numbers in results.input_panels().items():
        traces += [_line(names[n], shot.time, physical[:, n], panel(title), most) for n in numbers]
    height = 1 / len(titles)
    axes = {
        f"yaxis{at + 1}": {"title": {"text": title}, "fixedrange": False, "exponentformat": "e"}
        | {"domain": [max(0, 1 - (at + 0.92) * height), 1 - at * height], "automargin": True}
        | extra.get(title, {})
        for at, title in enumerate(titles)
    }
    frame = {"height": 90 + 120 * len(titles), "margin": {"t": 30, "b": 50}, "hovermode": "x"}
    return {
        "data": traces,
        "layout": axes
        | frame
        | {"xaxis": {"title": {"text": "time (s)"}, "anchor": f"y{len(titles)}"}},
    }


def viewer_shots(results: Results) -> list[dict[str, Any]]:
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
