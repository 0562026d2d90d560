"""The distribution of each parameter (the paper's figure 5)."""

import numpy as np
import pandas as pd

from shotflow.report.exhibit import Exhibit
from shotflow.report.style import wrapped_panels
from shotflow.response.exhibits import ResponseReportData
from shotflow.response.metrics import mean
from shotflow.units import with_unit


def make(results: ResponseReportData) -> Exhibit:
    recipe, data, heating = results.recipe, results.data, results.study.heating
    layout, powers = recipe.signals, {name for names in heating.values() for name in names}
    records = []
    for shot in {s.name: s for s in data.train + data.validation + data.test}.values():
        inputs = pd.DataFrame(results.physical_inputs(shot), columns=list(layout.inputs))
        record = {}
        for system, names in heating.items():
            total = inputs[list(names)].sum(axis=1)
            record[with_unit(f"{system} power", layout.inputs[names[0]].unit)] = (
                total.max() or np.nan
            )
        others = [name for name in layout.inputs if name not in powers]
        record |= {
            with_unit(name, layout.inputs[name].unit): inputs[name].median() for name in others
        }
        means = mean(recipe.target_scaler.unscale(shot.targets))
        record |= {
            with_unit(n, s.unit): m for (n, s), m in zip(layout.targets.items(), means, strict=True)
        }
        records.append(record)
    shots = pd.DataFrame(records)
    figure, axes = wrapped_panels(shots.shape[1], 4, 1.25)
    for axis, name in zip(axes, shots, strict=True):
        axis.hist(shots[name].dropna(), 20)
        axis.set_title(name)
    figure.supylabel("shots", size=8)
    caption = (
        "A value a discharge: each heating system's peak power (where it is used), the other "
        "inputs' medians, and the targets' means."
    )
    return Exhibit(
        "Parameter distributions",
        caption,
        figure,
        shots.describe().T.reset_index(names="parameter"),
    )
