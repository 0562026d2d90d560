"""A quick look at a raw file's signals."""

import math
from pathlib import Path

from matplotlib.figure import Figure

from shotflow.errors import ShotflowError
from shotflow.onboard.contents import Contents
from shotflow.owned import writing

MOST_PANELS = 48


def plot(found: Contents, image: Path) -> str:
    if image.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ShotflowError(f"{image} must end in .png, .pdf or .svg")
    signals = [(item, item.outline) for item in found.items if item.outline and item.ends]
    if not signals:
        raise ShotflowError("there is nothing to plot: no array of numbers has a clock")
    drawn = signals[:MOST_PANELS]
    columns = math.ceil(len(drawn) / 12)
    rows = math.ceil(len(drawn) / columns)
    figure = Figure((6 * columns, 0.6 + 1.3 * rows), layout="constrained")
    axes = figure.subplots(rows, columns, sharex=True, squeeze=False)
    for axis, (item, trace) in zip(axes.T.flat, drawn, strict=False):
        axis.plot(trace.time, trace.values, linewidth=0.7)
        title = item.title + (f" ({item.unit})" if item.unit else "")
        axis.set_title(title, fontsize=9, loc="right", parse_math=False)
    in_seconds = all(item.time_unit for item, _ in drawn)
    figure.supxlabel("time (s)" if in_seconds else "time (the file gives no unit)", fontsize=9)
    with writing(image) as partial:
        figure.savefig(partial, dpi=110)
    return f"Plotted {len(drawn)} of {len(signals)} signals in {image}"
