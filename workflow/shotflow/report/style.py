"""The look of every figure: a journal's two-column width, and colour-blind-safe colours."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import LogFormatterSciNotation
from matplotlib.typing import RcKeyType

from shotflow.shots.shot import Array

WIDTH = 7.0  # inches
COLOURS = ("#0072B2", "#E69F00", "#7A1F5C", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#666666")
STYLE: dict[RcKeyType, Any] = {
    # Names and units are the user's text, in which a dollar sign does not start a formula.
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.formatter.limits": (-3, 4),
    "lines.linewidth": 1.0,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,  # journals refuse Type 3 fonts
    "savefig.dpi": 200,
}
SUPERSCRIPT = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class _PowersOfTen(LogFormatterSciNotation):
    """Matplotlib's own labels for a log axis, in plain characters."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        if not super().__call__(x, pos):
            return ""
        factor, exponent = f"{x:.3e}".split("e")
        power = "10" + str(int(exponent)).translate(SUPERSCRIPT)
        return power if float(factor) == 1 else f"{float(factor):g}\N{MULTIPLICATION SIGN}{power}"


class _PlainFigure(Figure):
    """A log axis labels itself with formulas, which `STYLE` would show as they are typed."""

    def draw(self, renderer: RendererBase) -> None:
        for axis in (axis for panel in self.axes for axis in (panel.xaxis, panel.yaxis)):
            if type(axis.get_major_formatter()) is LogFormatterSciNotation:
                axis.set_major_formatter(_PowersOfTen())
            if type(axis.get_minor_formatter()) is LogFormatterSciNotation:
                axis.set_minor_formatter(_PowersOfTen())
        super().draw(renderer)


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def panels(rows: int, columns: int, height: float, **options: Any) -> tuple[Figure, Any]:
    """A figure with a 2-D array of axes. `height` is a row's, in inches."""
    figure = _PlainFigure((WIDTH, 0.45 + rows * height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def wrapped_panels(count: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    figure, axes = panels(-(-count // columns), columns, height)
    for spare in axes.flat[count:]:
        spare.remove()
    return figure, list(axes.flat[:count])


def legend_below(figure: Figure, *axes: Axes) -> None:
    """One legend for the figure, with each label once."""
    entries = {
        label: handle
        for axis in axes or figure.axes
        for handle, label in zip(*axis.get_legend_handles_labels(), strict=True)
    }
    if entries:
        rows = -(-len(entries) // 5)
        columns = -(-len(entries) // rows)
        figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)


def mark_simulated(figure: Figure, text: str = "Simulated shots") -> None:
    figure.suptitle(text, x=0.99, ha="right", size=7, color="#666666")


def heat_map(axis: Axes, values: Array, rows: Any, columns: Any, **options: Any) -> Any:
    image = axis.imshow(values, aspect="auto", interpolation="nearest", **options)
    axis.set_yticks(range(len(rows)), rows)
    axis.set_xticks(range(len(columns)), columns)
    return image


def annotate(axis: Axes, values: Array, dark: Array, form: str = "{:.2f}") -> None:
    """Write each value in its cell of a heat map, in white where the cell is dark."""
    for (row, column), value in np.ndenumerate(values):
        text = "-" if np.isnan(value) else form.format(value)
        ink = "white" if dark[row, column] else "black"
        axis.text(column, row, text, ha="center", va="center", color=ink, fontsize=6.5)


def grouped_bars(axis: Axes, groups: Any, series: dict[str, Any]) -> None:
    width = 0.8 / len(series)
    for number, (label, values) in enumerate(series.items()):
        places = np.arange(len(groups)) + (number + 0.5) * width - 0.4
        heights = np.array(values, float)
        axis.bar(places, heights, width, label=label, color=colour(number))
    axis.set_xticks(range(len(groups)), groups)
