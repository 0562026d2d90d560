"""The response task: what will the plasma do under this schedule of actuators?"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from shotflow.config.study import Study
from shotflow.datasets.dataset import Dataset
from shotflow.response.card import ResponseCalibration, ResponseCard
from shotflow.response.config import ResponseStudy
from shotflow.response.recipe import MeasuredShot, ResponseRecipe
from shotflow.shots.shot import Array
from shotflow.tasks import Rows, Score, ShotPlot, Task

if TYPE_CHECKING:
    from shotflow.response.model import ResponseModel
    from shotflow.response.network import ResponseNetwork
    from shotflow.response.preparer import ResponsePreparer
    from shotflow.shots.shot_arrays import Column


class ResponseTask(Task[ResponseRecipe, MeasuredShot, "ResponseNetwork", ResponseCalibration]):
    package = "shotflow.response"
    exhibits = ("scores", "regression", "shots", "shot_scores")
    score = Score("mse", "MSE", higher_is_better=False, axis_scale="log")
    study_type = ResponseStudy
    card_type = ResponseCard
    recipe_type = ResponseRecipe

    def preparer(self, study: Study) -> ResponsePreparer:
        from shotflow.response.preparer import ResponsePreparer

        return ResponsePreparer(study.signals, study.preprocessing)

    def network_type(self) -> type[ResponseNetwork]:
        from shotflow.response.network import ResponseNetwork

        return ResponseNetwork

    def model_type(self) -> type[ResponseModel]:
        from shotflow.response.model import ResponseModel

        return ResponseModel

    def window_truth(self, shot: MeasuredShot, start: int, length: int) -> Array:
        """float32 (time, target), scaled and interpolated, with NaN outside the measured span."""
        from shotflow.response.network import dense_targets

        return dense_targets(shot, start, length)

    def calibrate(self, network: ResponseNetwork, shots: list[MeasuredShot]) -> ResponseCalibration:
        from shotflow.response.predictions import calibrate

        return calibrate(network, shots)

    def score_rows(
        self, network: ResponseNetwork, calibration: ResponseCalibration, shots: list[MeasuredShot]
    ) -> Rows:
        from shotflow.response.predictions import score_rows

        return score_rows(network, calibration, shots)

    def baseline_rows(
        self, data: Dataset[ResponseRecipe, MeasuredShot], seed: int
    ) -> dict[str, Rows]:
        from shotflow.response.baselines import baseline_rows

        return baseline_rows(data, seed)

    def metrics(self, rows: Rows, recipe: ResponseRecipe, shots: list[str]) -> dict[str, Any]:
        from shotflow.response.metrics import metrics

        return metrics(rows, recipe, shots)

    def prediction_columns(self, rows: Rows, recipe: ResponseRecipe) -> dict[str, Column]:
        from shotflow.response.columns import prediction_columns

        return prediction_columns(rows, recipe)

    def plot_answers(
        self,
        plot: ShotPlot,
        network: ResponseNetwork,
        calibration: ResponseCalibration,
        shot: MeasuredShot,
    ) -> None:
        from shotflow.response.predictions import plot_answers

        plot_answers(plot, network, calibration, shot)


TASK = ResponseTask()
