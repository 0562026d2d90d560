"""Whether the probabilities mean what they say."""

import pandas as pd

from shotflow.report.exhibit import Exhibit
from shotflow.report.style import panels
from shotflow.state.exhibits import StateReportData
from shotflow.state.metrics import reliability


def make(results: StateReportData) -> Exhibit:
    rows = results.rows()
    table = pd.DataFrame(reliability(rows["truth"], rows["predicted"]))
    figure, axes = panels(1, 2, 2.2)
    axes[0, 0].plot([0, 1], [0, 1], ":", color="grey")
    axes[0, 0].plot(table["confidence"], table["accuracy"], "o-")
    axes[0, 0].set(xlabel="probability of the predicted class", ylabel="share that is right")
    axes[0, 1].bar(table["confidence"], table["samples"], 0.04, log=True)
    axes[0, 1].set(xlabel="probability of the predicted class", ylabel="samples", xlim=(0, 1.03))
    error = results.scores["calibration_error"]
    caption = (
        "Reliability on the test shots, with a temperature fitted on the validation shots. The "
        f"expected calibration error, over 15 bins, is {error:.3f}."
    )
    return Exhibit("Calibration", caption, figure, table)
