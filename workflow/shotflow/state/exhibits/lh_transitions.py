"""L-H transition scores against the evaluation window (the paper's figure 11)."""

from shotflow.report.exhibit import Exhibit
from shotflow.state.exhibits import StateReportData
from shotflow.state.exhibits.transition_tables import TransitionScores


def make(results: StateReportData) -> Exhibit:
    return TransitionScores(results, "L-H").exhibit()
