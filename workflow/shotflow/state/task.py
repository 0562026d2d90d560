"""The state task: which state is the plasma in at each instant?"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from shotflow.config.experiments import Fit
from shotflow.config.study import Study
from shotflow.datasets.dataset import Dataset
from shotflow.errors import ShotflowError
from shotflow.shots.shot import Array
from shotflow.state.card import StateCalibration, StateCard
from shotflow.state.config import StateStudy
from shotflow.state.experiments import StateFit
from shotflow.state.recipe import LabelledShot, StateRecipe
from shotflow.tasks import FitData, Rows, Score, ShotPlot, Task, read_card

if TYPE_CHECKING:
    from shotflow.shots.shot_arrays import Column
    from shotflow.state.model import StateModel
    from shotflow.state.network import StateNetwork
    from shotflow.state.preparer import StatePreparer


class StateTask(Task[StateRecipe, LabelledShot, "StateNetwork", StateCalibration]):
    package = "shotflow.state"
    exhibits = ("scores", "confusion", "shots", "shot_scores", "reliability")
    score = Score("macro_f1", "macro F1", higher_is_better=True, axis_scale="linear")
    study_type = StateStudy
    card_type = StateCard
    recipe_type = StateRecipe
    fit_type = StateFit

    def preparer(self, study: Study) -> StatePreparer:
        from shotflow.state.preparer import StatePreparer

        return StatePreparer(study.signals, study.preprocessing)

    def network_type(self) -> type[StateNetwork]:
        from shotflow.state.network import StateNetwork

        return StateNetwork

    def model_type(self) -> type[StateModel]:
        from shotflow.state.model import StateModel

        return StateModel

    def fit_data(
        self, data: Dataset[StateRecipe, LabelledShot], fit: Fit, seed: int
    ) -> FitData[StateRecipe, LabelledShot]:
        from shotflow.state.conditions import under_conditions

        usual = super().fit_data(data, fit, seed)
        return under_conditions(usual, fit, seed) if isinstance(fit, StateFit) else usual

    def window_truth(self, shot: LabelledShot, start: int, length: int) -> Array:
        """int64 (time): the class's number, or -1 where there is no label."""
        return shot.labels[start : start + length].astype("int64")

    def calibrate(self, network: StateNetwork, shots: list[LabelledShot]) -> StateCalibration:
        from shotflow.state.predictions import calibrate

        return calibrate(network, shots)

    def score_rows(
        self, network: StateNetwork, calibration: StateCalibration, shots: list[LabelledShot]
    ) -> Rows:
        from shotflow.state.predictions import score_rows

        return score_rows(network, calibration, shots)

    def baseline_rows(self, data: Dataset[StateRecipe, LabelledShot], seed: int) -> dict[str, Rows]:
        from shotflow.state.baselines import baseline_rows

        return baseline_rows(data, seed)

    def metrics(self, rows: Rows, recipe: StateRecipe, shots: list[str]) -> dict[str, Any]:
        from shotflow.state.metrics import metrics

        return metrics(rows, recipe, shots)

    def prediction_columns(self, rows: Rows, recipe: StateRecipe) -> dict[str, Column]:
        from shotflow.state.columns import prediction_columns

        return prediction_columns(rows, recipe)

    def plot_answers(
        self,
        plot: ShotPlot,
        network: StateNetwork,
        calibration: StateCalibration,
        shot: LabelledShot,
    ) -> None:
        from shotflow.state.predictions import plot_answers

        plot_answers(plot, network, calibration, shot)


TASK = StateTask()


def read_state_card(model: Path) -> StateCard:
    """The card of a model that is to label shots."""
    card = read_card(model)
    if not isinstance(card, StateCard):
        raise ShotflowError(f"labelling needs a state model, and {model} is not one")
    return card
