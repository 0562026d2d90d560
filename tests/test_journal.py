"""Optuna reads a sweep back."""

import math

import optuna
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState

from shotflow import ShotflowError
from shotflow.files import write_json
from shotflow.training.journal import open_sweep, write_journal

SPACE = {
    "learning_rate": {"low": 1e-3, "high": 1e-1, "log": True},
    "dropout": {"low": 0.1, "high": 0.5, "log": True},
    "layers": {"low": 1, "high": 4, "log": False},
    "width": [16, 32],
}
CONFIGURED = {"dropout": 0.0, "layers": 2, "width": 24, "kernels": [3, 5]}
DRAWN = {"learning_rate": 0.09, "dropout": 0.2, "layers": 4, "width": 16}
PROPOSED_AND_LOSS = [({}, 0.5), (DRAWN, None), ({"kernels": [7]}, 0.25)]


@pytest.fixture
def sweep(tmp_path):
    write_json(tmp_path / "generation-0.json", {"space": SPACE})
    for number, (proposed, loss) in enumerate(PROPOSED_AND_LOSS):
        result = {
            "model": "mine",
            "family": "fast",
            "proposed": proposed,
            "params": CONFIGURED,
            "training": {"learning_rate": 0.01},
            "weights": 10,
            "validation_loss": loss,
            "failure": None if loss else "diverged",
            "history": [{"step": 5, "validation": 0.9}, {"step": 10, "validation": loss}],
        }
        write_json(tmp_path / f"trial-{number}" / "result.json", result)
    return tmp_path


def through_the_journal(sweep):
    journal = sweep / "journal.log"
    write_journal(sweep / "generation-0.json", sorted(sweep.glob("trial-*")), journal)
    storage = JournalStorage(JournalFileBackend(str(journal)))
    return optuna.load_study(study_name="mine", storage=storage)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("opener", [through_the_journal, open_sweep])
def test_every_trial_is_there_with_its_settings_and_outcome(sweep, opener):
    study = opener(sweep)
    first, failed, best = study.trials
    assert study.best_trial.number == 2 and study.best_value == 0.25
    assert first.params == CONFIGURED | {"learning_rate": 0.01, "kernels": "[3, 5]"}
    assert failed.params == DRAWN | {"kernels": "[3, 5]"}
    assert failed.state == TrialState.FAIL and failed.user_attrs["failure"] == "diverged"
    assert best.intermediate_values == {5: 0.9, 10: 0.25}
    assert math.isnan(failed.intermediate_values[10])
    assert best.distributions == {
        "learning_rate": FloatDistribution(1e-3, 1e-1, log=True),
        "dropout": FloatDistribution(0, 0.5),
        "layers": IntDistribution(1, 4),
        "width": CategoricalDistribution([16, 32, 24]),
        "kernels": CategoricalDistribution(["[3, 5]", "[7]"]),
    }
    assert study.user_attrs["space"] == SPACE
    assert study.trials_dataframe()["params_layers"].tolist() == [2, 4, 2]


def test_a_folder_with_no_trials_is_named(tmp_path):
    with pytest.raises(ShotflowError, match="holds no finished trial"):
        open_sweep(tmp_path)
