"""L-H transition scores against the evaluation window (the paper's figure 11)."""

from shotflow.report.exhibit import Exhibit
from shotflow.report.results import Results
from shotflow.state.exhibits.transition_tables import TransitionScores


def make(results: Results) -> Exhibit:
    return TransitionScores(results, "L-H").exhibit()
