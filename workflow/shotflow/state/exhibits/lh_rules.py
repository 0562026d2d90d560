"""L-H scores against the transition length and the smoothing (the paper's figures 11 and 12)."""

import pandas as pd

from shotflow.deploy.calibration import EventRule
from shotflow.report.exhibit import Exhibit
from shotflow.report.results import Results
from shotflow.report.style import (
    legend_below,
    panels,
)
from shotflow.state.transition_tables import TransitionScores
from shotflow.state.transitions import LENGTHS, SMOOTHINGS, TOLERANCES


def make(results: Results) -> Exhibit:
    scores, window = TransitionScores(results, "L-H"), TOLERANCES["L-H"]
    table = pd.DataFrame(
        {
            "smoothing (us)": smoothing * scores.microseconds,
            "length (us)": length * scores.microseconds,
        }
        | scores.by_paper(EventRule(smoothing=smoothing, length=length), window, window).scores
        for smoothing in SMOOTHINGS["L-H"]
        for length in LENGTHS["L-H"]
    )
    figure, axes = panels(1, 3, 2.1, sharey=True)
    for axis, key in zip(axes[0], ("precision", "recall", "f1"), strict=True):
        for smoothing, line in table.groupby("smoothing (us)"):
            axis.plot(line["length (us)"], line[key], "o-", label=f"smoothing {smoothing:g} us")
        axis.set(
            xlabel="transition length (us)",
            title=key.replace("f1", "F1"),
            xscale="log",
            ylim=(0, 1.02),
        )
    legend_below(figure)
    caption = (
        "L-H scores by the paper's rule on the test shots, within "
        f"{window * scores.microseconds:g} us either side. The saved rule is not chosen from these."
    )
    return Exhibit("L-H post-processing", caption, figure, table)
