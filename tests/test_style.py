"""Figures show the user's text as it was typed."""

import io
import re

import matplotlib as mpl

from shotflow.report.style import STYLE, grouped_bars, legend_below, panels
from shotflow.units import with_unit

ODD = r"$\bad_{x$"


def drawn_texts(figure):
    svg = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    return re.findall(r">([^<>]+)</text>", svg.getvalue())


@mpl.rc_context(STYLE)
def test_dollar_signs_start_no_formula():
    figure, axes = panels(1, 1, 2)
    grouped_bars(axes[0, 0], [ODD], {ODD: [1.0]})
    axes[0, 0].set(title=ODD, ylabel=with_unit("cost", "$"))
    legend_below(figure)
    texts = drawn_texts(figure)
    assert texts.count(ODD) == 3 and "cost ($)" in texts


@mpl.rc_context(STYLE)
def test_log_axes_show_powers_of_ten():
    figure, axes = panels(1, 1, 2)
    axes[0, 0].set(xscale="log", yscale="log", xlim=(1e-2, 1e1), ylim=(190, 410))
    narrow = [f"{factor}\N{MULTIPLICATION SIGN}10²" for factor in (2, 3, 4)]
    assert drawn_texts(figure) == ["10⁻²", "10⁻¹", "10⁰", "10¹", *narrow]
