"""Error against the step between windows (the paper's figure 6)."""

import numpy as np
import pandas as pd

from shotflow.report.exhibit import Exhibit
from shotflow.report.style import legend_below, panels
from shotflow.response.exhibits import ResponseReportData
from shotflow.response.metrics import mean
from shotflow.response.windowed import WindowNetwork

MOST_SHOTS = 16
OVERLAPS = (8, 4, 2, 1)


def make(results: ResponseReportData) -> Exhibit:
    recipe, shots = results.recipe, results.data.test[:MOST_SHOTS]
    figure, axes = panels(1, 1, 2.2)
    steps = sorted({max(1, recipe.window // overlap) for overlap in OVERLAPS})
    milliseconds, records = [1e3 * step / recipe.preprocessing.rate for step in steps], []
    for model in results.study.models:
        network = results.network_of(results.fits_of(model)[0])
        if not isinstance(network, WindowNetwork):
            continue
        errors = []
        for step in steps:
            misses = [
                network.curves(s.inputs, step).at(s, s.target_time)[0] - s.targets for s in shots
            ]
            errors.append(float(mean(mean(np.concatenate(misses) ** 2))))
        axes[0, 0].plot(milliseconds, np.divide(errors, errors[-1]), "o-", label=model)
        records += [(model, *point) for point in zip(milliseconds, errors, strict=True)]
    axes[0, 0].set(xlabel="step between windows (ms)", ylabel="test MSE over that\nwith no overlap")
    legend_below(figure)
    caption = (
        f"The error of overlap-averaged predictions on {len(shots)} test shots. A model with no "
        "memory, or with a carried state, does not depend on the step."
    )
    table = pd.DataFrame(records, columns=["model", "step (ms)", "mse"])
    return Exhibit("Error against window step", caption, figure, table)
