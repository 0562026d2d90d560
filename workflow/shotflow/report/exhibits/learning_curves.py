"""How the fits learned."""

from typing import Any

import pandas as pd

from shotflow.report.exhibit import Exhibit
from shotflow.report.report_data import ReportData
from shotflow.report.style import colour, legend_below, panels


def make(results: ReportData) -> Exhibit:
    figure, axes = panels(1, 2, 2.2)
    models, records = list(results.study.models), []
    for fit in results.study.fits:
        result, number = results.result(fit), models.index(fit.model)
        history = pd.DataFrame(result["history"], columns=["step", "training", "validation"])
        line: dict[str, Any] = {
            "color": "black" if fit.distilled else colour(number),
            "linestyle": "--" if number >= 8 else "-",
            "label": f"{fit.model} distilled" if fit.distilled else fit.model,
        }
        axes[0, 0].plot(history["step"], history["training"], **line)
        axes[0, 1].plot(history["step"], history["validation"].map(results.score), **line)
        records.append(
            {
                "fit": fit.name,
                "weights": result["weights"],
                "steps": history["step"].max(),
                f"validation {results.score_name}": results.score(result["validation_loss"]),
                "saved": "yes" if fit.name == results.metrics["model"]["fit"] else "",
            }
        )
    axes[0, 0].set(xlabel="step", ylabel="training loss")
    axes[0, 1].set(xlabel="step", ylabel=f"validation {results.score_name}")
    axes[0, 1].set_yscale(results.task.score.axis_scale)
    legend_below(figure)
    caption = "Each fit's training loss and validation score. The best check's weights are kept."
    return Exhibit("Learning curves", caption, figure, pd.DataFrame(records))
