"""The distribution of transitions' timing errors."""

import numpy as np
import pandas as pd

from shotflow.report.exhibit import Exhibit
from shotflow.report.results import Results
from shotflow.report.style import (
    panels,
)
from shotflow.state.transition_tables import WINDOWS, TransitionScores
from shotflow.state.transitions import Kind


def make(results: Results) -> Exhibit:
    figure, axes = panels(1, 2, 2.0)
    kinds: list[tuple[Kind, int]] = [("L-H", 80), ("H-ELM", WINDOWS["H-ELM"][-1])]
    records = []
    for axis, (kind, window) in zip(axes[0], kinds, strict=True):
        scores = TransitionScores(results, kind)
        tally, errors = scores.one_to_one(window)
        errors = pd.Series(errors * scores.microseconds)
        edges = np.arange(-window - 0.5, window + 1, 1 if window < 20 else 7) * scores.microseconds
        axis.hist(errors, edges)
        axis.locator_params(nbins=5)
        axis.set(title=kind, xlabel="predicted less true time (us)", ylabel="transitions")
        counts = {"true": tally.true, "predicted": tally.predicted, "matched": tally.right}
        spread = {f"{share:.0%} (us)": errors.quantile(share) for share in (0.05, 0.5, 0.95)}
        records.append(
            {"transition": kind, "window (us)": window * scores.microseconds, **counts, **spread}
        )
    caption = "Timing errors of transitions that match one to one. Below zero, the model is early."
    return Exhibit("Timing of transitions", caption, figure, pd.DataFrame(records))
