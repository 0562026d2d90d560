"""The settings that each model's search chose (the paper's table 3)."""

import pandas as pd

from shotflow.report.exhibit import Exhibit
from shotflow.report.style import colour, legend_below, panels
from shotflow.response.exhibits import ResponseReportData


def make(results: ResponseReportData) -> Exhibit:
    figure, axes = panels(1, 1, 2.4)
    axis, records = axes[0, 0], []
    for number, model in enumerate(results.study.models):
        for trial in results.trials(model):
            rate, sgd = trial["training"]["learning_rate"], trial["training"]["optimizer"] == "sgd"
            score, ink = results.score(trial["validation_loss"]), colour(number)
            axis.plot(rate, score, "o", ms=5, color=ink, markerfacecolor="none" if sgd else ink)
        axis.plot([], [], "o", color=colour(number), label=model)
        result = results.result(results.fits_of(model)[0])
        training = {
            key: result["training"][key] for key in ("optimizer", "learning_rate", "batch", "steps")
        }
        shape = {
            key: str(result["params"].get(key, ""))
            for key in ("layers", "width", "heads", "dropout")
        }
        records.append({"model": model, **training, **shape})
    axis.set(xlabel="peak learning rate", ylabel="validation MSE", xscale="log", yscale="log")
    legend_below(figure)
    caption = (
        "Every trial's learning rate and score, with open circles for SGD, and the chosen settings."
    )
    return Exhibit("Chosen settings", caption, figure, pd.DataFrame(records))
