"""F1 against the number of labelled shots."""

from shotflow.report.exhibit import Exhibit
from shotflow.state.exhibits import StateReportData
from shotflow.state.exhibits.comparisons import curves, labelled_count


def make(results: StateReportData) -> Exhibit:
    experiment = results.study.experiments.labelled_shots
    assert experiment
    cases = [(fit.model, float(labelled_count(results, fit)), fit) for fit in experiment.fits()]
    caption = "The other training shots lose their labels. Each seed keeps a different few."
    return curves(results, cases, "labelled shots", "F1 against labelled shots", caption)
