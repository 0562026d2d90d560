"""The distribution of transitions' timing errors."""

import math

import numpy as np
import pandas as pd

from shotflow.report.exhibit import Exhibit
from shotflow.report.style import panels
from shotflow.state.events.transitions import Kind, rows_within
from shotflow.state.exhibits import StateReportData
from shotflow.state.exhibits.transition_tables import WINDOWS, TransitionScores, microseconds

REACH: dict[Kind, float] = {"L-H": 4e-3, "H-ELM": WINDOWS["H-ELM"][-1]}  # seconds
MOST_BINS = 25


def make(results: StateReportData) -> Exhibit:
    figure, axes = panels(1, 2, 2.0)
    records, remarks = [], ""
    for axis, (kind, window) in zip(axes[0], REACH.items(), strict=True):
        scores = TransitionScores(results, kind)
        remarks += scores.remark
        tally, seconds = scores.one_to_one(window)
        errors = pd.Series([microseconds(error) for error in seconds], dtype=float)
        # Errors are whole decisions, so each bin holds the same number of them.
        rows = rows_within(window, scores.step)
        width = math.ceil((2 * rows + 1) / MOST_BINS)
        axis.hist(errors, np.arange(-rows - 0.5, rows + width, width) * microseconds(scores.step))
        axis.locator_params(nbins=5)
        axis.set(title=kind, xlabel="predicted less true time (us)", ylabel="transitions")
        counts = {"true": tally.true, "predicted": tally.predicted, "matched": tally.right}
        spread = {f"{share:.0%} (us)": errors.quantile(share) for share in (0.05, 0.5, 0.95)}
        records.append(
            {"transition": kind, "window (us)": microseconds(window), **counts, **spread}
        )
    caption = "Timing errors of transitions that match one to one. Below zero, the model is early."
    return Exhibit("Timing of transitions", caption + remarks, figure, pd.DataFrame(records))
