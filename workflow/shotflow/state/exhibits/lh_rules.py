"""L-H scores against the transition length and the smoothing (the paper's figures 11 and 12)."""

import pandas as pd

from shotflow.report.exhibit import Exhibit
from shotflow.report.style import legend_below, panels
from shotflow.state.events.transitions import TOLERANCES, candidate_rules
from shotflow.state.exhibits import StateReportData
from shotflow.state.exhibits.transition_tables import TransitionScores, microseconds


def make(results: StateReportData) -> Exhibit:
    scores, window = TransitionScores(results, "L-H"), TOLERANCES["L-H"]
    table = pd.DataFrame(
        {
            "smoothing (us)": microseconds(rule.smoothing * scores.step),
            "length (us)": microseconds(rule.length * scores.step),
        }
        | scores.scores(scores.by_paper(rule, window, window))
        for rule in candidate_rules("L-H", scores.step)
    ).sort_values(["smoothing (us)", "length (us)"])
    figure, axes = panels(1, 3, 2.1, sharey=True)
    for axis, key in zip(axes[0], ("precision", "recall", "f1"), strict=True):
        for smoothing, line in table.groupby("smoothing (us)"):
            axis.plot(line["length (us)"], line[key], "o-", label=f"smoothing {smoothing:g} us")
        axis.update_datalim([(length, 0) for length in table["length (us)"]])  # if all are NaN
        axis.set(
            xlabel="transition length (us)",
            title=key.replace("f1", "F1"),
            xscale="log",
            ylim=(0, 1.02),
        )
    legend_below(figure)
    caption = (
        "L-H scores by the paper's rule on the test shots, within "
        f"{microseconds(window):g} us either side. The saved rule is not chosen from these."
    )
    return Exhibit("L-H post-processing", caption + scores.remark, figure, table)
