import numpy as np

from forecast.data import ForecastCard, ForecastPreparer, ForecastRecipe, ForecastStudy
from shotflow.evaluation.rows import per_shot
from shotflow.models.card import Calibration
from shotflow.shots.shot_arrays import Column
from shotflow.tasks import Score, Task


def rows_of(shots, predict):
    return {
        "counts": np.array([len(shot.later) for shot in shots]),
        "time": np.concatenate([shot.time for shot in shots]),
        "truth": np.concatenate([shot.later for shot in shots]),
        "predicted": np.concatenate([predict(shot) for shot in shots]),
    }


def mean_error(truth, predicted):
    return {"mae": float(np.abs(truth - predicted).mean())}


class ForecastTask(Task):
    package = "forecast"
    exhibits = ("errors", "shot_scores")
    score = Score("mae", "mean error", higher_is_better=False, axis_scale="linear")
    study_type = ForecastStudy
    card_type = ForecastCard
    recipe_type = ForecastRecipe

    def preparer(self, study):
        return ForecastPreparer(study.signals, study.preprocessing)

    def network_type(self):
        from forecast.network import ForecastNetwork

        return ForecastNetwork

    def model_type(self):
        from forecast.network import ForecastModel

        return ForecastModel

    def window_truth(self, shot, start, length):
        return shot.later[start : start + length]

    def calibrate(self, network, shots):
        return Calibration()

    def score_rows(self, network, calibration, shots):
        return rows_of(shots, network.forecast)

    def baseline_rows(self, data, seed):
        return {"persistence": rows_of(data.test, lambda shot: shot.inputs[:, 0])}

    def metrics(self, rows, recipe, shots):
        by_shot = {name: mean_error(*one) for name, one in zip(shots, per_shot(rows), strict=True)}
        return mean_error(rows["truth"], rows["predicted"]) | {"by_shot": by_shot}

    def prediction_columns(self, rows, recipe):
        return {
            "forecast": Column(rows["time"], recipe.physical(rows["predicted"])),
            "true_forecast": Column(rows["time"], recipe.physical(rows["truth"])),
        }

    def plot_answers(self, plot, network, calibration, shot):
        plot.line("forecast", "predicted", shot.time, network.forecast(shot), colour=0)


TASK = ForecastTask()
