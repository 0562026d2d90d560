"""Starting from a saved model against starting from nothing."""

from shotflow.report.exhibit import Exhibit
from shotflow.state.exhibits import StateReportData
from shotflow.state.exhibits.comparisons import curves, labelled_count


def make(results: StateReportData) -> Exhibit:
    experiment = results.study.experiments.transfer
    assert experiment
    origins = {True: "from nothing", False: "from the saved model"}
    cases = [
        (f"{fit.model}, {origins[fit.scratch]}", float(labelled_count(results, fit)), fit)
        for fit in experiment.fits()
    ]
    caption = "Both starts get the same labelled shots and the same training."
    return curves(results, cases, "labelled shots", "Starting from a saved model", caption)
