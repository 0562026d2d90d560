"""A discharge of each heating scenario (the paper's figure 3)."""

from shotflow.report.exhibit import Exhibit
from shotflow.response.exhibits import ResponseReportData
from shotflow.response.exhibits.discharges import by_scenario, discharge_exhibit


def make(results: ResponseReportData) -> Exhibit:
    chosen = {name: shots[len(shots) // 2] for name, shots in by_scenario(results).items()}
    caption = "The test discharge of median error in each heating scenario."
    return discharge_exhibit(results, chosen, "Discharges by heating scenario", caption)
