"""The best, median and worst test discharges."""

from shotflow.report.exhibit import Exhibit
from shotflow.report.results import Results
from shotflow.response.exhibits.discharges import discharge_exhibit


def make(results: Results) -> Exhibit:
    caption = "The best, median and worst test discharges, predicted from their inputs alone."
    return discharge_exhibit(results, results.typical_test_shots(), "Predicted discharges", caption)
