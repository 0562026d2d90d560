"""The worst test discharges with their inputs (the paper's figures 7 and 8)."""

from shotflow.report.exhibit import Exhibit
from shotflow.response.exhibits import ResponseReportData
from shotflow.response.exhibits.discharges import discharge_exhibit


def make(results: ResponseReportData) -> Exhibit:
    labels = ("worst", "second worst", "third worst")
    chosen = dict(zip(labels, reversed(results.ranked_test_shots()), strict=False))
    caption = (
        "The worst test discharges, with their inputs below. Inputs of one unit share a panel."
    )
    return discharge_exhibit(results, chosen, "The worst discharges", caption, inputs=True)
