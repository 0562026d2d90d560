"""F1 against label delay (the paper's figure 10)."""

from shotflow.report.exhibit import Exhibit
from shotflow.state.exhibits import StateReportData
from shotflow.state.exhibits.comparisons import curves


def make(results: StateReportData) -> Exhibit:
    experiment, recipe = results.study.experiments.label_delay, results.recipe
    assert experiment
    own = recipe.delay / recipe.preprocessing.rate
    cases = [
        (fit.model, round(1e6 * (own if fit.delay is None else fit.delay), 3), fit)
        for fit in experiment.fits()
    ]
    caption = (
        "Each model is trained again at each delay, with the settings chosen at the study's own."
    )
    return curves(results, cases, "label delay (us)", "F1 against label delay", caption)
