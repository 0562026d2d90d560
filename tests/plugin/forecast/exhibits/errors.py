import pandas as pd

from shotflow.report.exhibit import Exhibit
from shotflow.report.style import panels


def make(results):
    rows = results.rows()
    errors = pd.DataFrame({"error": rows["predicted"] - rows["truth"]})
    figure, axes = panels(1, 1, 2)
    axes[0, 0].hist(errors["error"])
    return Exhibit("Forecast errors", "On the test shots.", figure, errors.describe().reset_index())
