"""The best, median and worst test discharges."""

from shotflow.report.exhibit import Exhibit
from shotflow.response.exhibits import ResponseReportData
from shotflow.response.exhibits.discharges import discharge_exhibit


def make(results: ResponseReportData) -> Exhibit:
    caption = "The best, median and worst test discharges, predicted from their inputs alone."
    return discharge_exhibit(results, results.typical_test_shots(), "Predicted discharges", caption)
