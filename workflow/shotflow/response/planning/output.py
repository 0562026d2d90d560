"""What `shotflow plan` writes: tables, pictures and the optimised schedule.

Each writer returns the lines that tell the user of its result.
"""

from pathlib import Path

import matplotlib as mpl
import numpy as np
import xarray as xr
import yaml
from matplotlib.figure import Figure

from shotflow.errors import ShotflowError
from shotflow.files import write_text
from shotflow.models.predict_files import write_columns
from shotflow.owned import require_replaceable, writing
from shotflow.report.style import STYLE, colour, legend_below, mark_simulated, wrapped_panels
from shotflow.response.model import ResponseModel
from shotflow.response.planning.planner import Planner
from shotflow.response.planning.schedule import Schedule
from shotflow.shots.shot import Array, runs
from shotflow.spreadsheets import write_csv
from shotflow.units import with_unit


def _label(array: xr.DataArray) -> str:
    return with_unit(str(array.name), array.attrs.get("units", ""))


def _claim(stem: Path, *endings: str) -> list[Path]:
    """The paths to write. One that cannot be replaced is refused before any work is done."""
    paths = [Path(f"{stem}.{ending}") for ending in endings]
    for path in paths:
        require_replaceable(path)
    return paths


def _save(figure: Figure, model: ResponseModel, path: Path) -> None:
    legend_below(figure)
    if model.recipe.simulated:
        mark_simulated(figure, "Model trained on simulated shots")
    with writing(path) as partial:
        figure.savefig(partial)


@mpl.rc_context(STYLE)
def write_prediction(planner: Planner, stem: Path) -> list[str]:
    table, picture = _claim(stem, "prediction.csv", "png")
    model, prediction = planner.model, planner.predict()
    columns = {str(name): prediction[name].values for name in ["time", *prediction.data_vars]}
    with writing(table) as partial:
        write_columns(partial, columns)
    names = [*model.outputs, *model.inputs]
    across = 3 if len(names) < 13 else 4
    figure, axes = wrapped_panels(len(names), across, 1.3)
    time, flags = columns["time"], model.flags(planner.shot())
    for axis, name in zip(axes, names, strict=True):
        role = "predicted" if name in model.outputs else "scheduled"
        axis.plot(time, columns[name], color=colour(0 if role == "predicted" else 1), label=role)
        if f"{name}_low" in columns:
            band = (columns[f"{name}_low"], columns[f"{name}_high"])
            axis.fill_between(time, *band, alpha=0.3, linewidth=0, label="90% interval")
        concern = name if role == "scheduled" else "time"
        for flag in (flag for flag in flags if concern in flag["signal"].split(" + ")):
            span = (flag["start"], flag["end"])
            axis.axvspan(*span, color="mistyrose", zorder=0, label="outside training")
        for first, stop in runs(np.isnan(columns[name])):
            axis.axvspan(time[first], time[stop - 1], color="0.9", zorder=0, label="no answer")
        axis.set_title(_label(prediction[name]))
    for axis in axes[-across:]:
        axis.set_xlabel("time (s)")
    _save(figure, model, picture)
    doubts = [f"outside what training saw: {line}" for line in prediction.attrs["flags"][:10]]
    return [str(picture), *doubts]


@mpl.rc_context(STYLE)
def write_scan(planner: Planner, names: list[str], points: int, stem: Path) -> list[str]:
    """A map over the first two parameters, averaged over any others."""
    table, picture = _claim(stem, "scan.csv", "scan.png")
    scan = planner.scan(dict.fromkeys(names, points))
    with writing(table) as partial:
        write_csv(partial, scan.to_dataframe().reset_index().to_dict("list"))
    shown = scan.mean(names[2:], keep_attrs=True) if len(names) > 2 else scan
    figure, axes = wrapped_panels(len(planner.model.outputs), 3, 1.9)
    across, outside = shown[names[0]], shown["outside"].values > 0
    for axis, target in zip(axes, planner.model.outputs, strict=True):
        values = shown[target].values
        if len(names) == 1:
            axis.plot(across, values)
            for position in across.values[np.isnan(values)]:
                axis.axvline(position, color="0.8", zorder=0, label="no answer")
            marked: tuple[Array, ...] = (across.values[outside], values[outside])
        else:
            up = shown[names[1]]
            figure.colorbar(axis.pcolormesh(across, up, values.T))
            axis.set_ylabel(_label(up))
            marked = tuple(grid[outside] for grid in np.meshgrid(across, up, indexing="ij"))
        if outside.any():
            axis.plot(*marked, "x", color="red", ms=2, label="outside training")
        axis.set(title=_label(shown[target]), xlabel=_label(across))
    _save(figure, planner.model, picture)
    return [str(picture)]


def as_yaml(schedule: Schedule) -> str:
    """Keys stay in their order, which says which way a step goes."""
    values = schedule.model_dump(mode="json", exclude_unset=True)
    return yaml.safe_dump(values, sort_keys=False, default_flow_style=None)


def write_optimum(planner: Planner, stem: Path) -> list[str]:
    path, *_ = _claim(stem, "optimised.yaml", "optimised.prediction.csv", "optimised.png")
    optimum = planner.optimise()
    chosen = ", ".join(f"{n} = {optimum.schedule.parameters[n].value}" for n in optimum.values)
    if not optimum.found:
        raise ShotflowError(
            "no schedule was found that meets the goal within the limits and inside what training "
            f"saw. The nearest, {chosen}, misses:\n  " + "\n  ".join(optimum.unmet)
        )
    with writing(path) as partial:
        write_text(partial, as_yaml(optimum.schedule))
    lines = write_prediction(Planner(planner.model, optimum.schedule), Path(f"{stem}.optimised"))
    return [f"found {chosen}", str(path), *lines]
