"""What earlier releases stored must open, whole. Never remake these files; add new ones.

Each archive holds, for both tasks on simulated shots, a signal store, a generation of a sweep,
a saved model, and the values that its release read and predicted.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

import shotflow
from shotflow.config.models import ModelSettings
from shotflow.datasets.fingerprint import fingerprint
from shotflow.datasets.lineage import ShotIdentity, learned_among
from shotflow.files import read_json, write_json
from shotflow.shots.store import Store
from shotflow.training.journal import open_sweep
from shotflow.training.runs import best_run
from shotflow.training.search import propose_trials

ARCHIVES = sorted(Path(__file__).with_name("formats").glob("*.zip"))


@pytest.fixture(params=[(archive, task) for archive in ARCHIVES for task in ("state", "response")])
def stored(request, tmp_path):
    shutil.unpack_archive(request.param[0], tmp_path)
    return tmp_path / request.param[1]


def test_the_store_and_the_model_give_what_they_gave(stored):
    wanted, shot = read_json(stored / "expected.json"), Store(stored / "store.zarr").dataset(1)
    for name, total in wanted["sums"].items():
        assert float(shot[name].sum()) == pytest.approx(total, 1e-4)
    predicted = shotflow.load(stored / "model").predict(shot)
    for name, values in wanted["predicted"].items():
        np.testing.assert_allclose(predicted[name][::40], values, rtol=1e-3, atol=1e-5)


def test_a_model_knows_the_shots_that_it_learned_from(stored):
    card = shotflow.load(stored / "model").card
    shot = next(iter(Store(stored / "store.zarr")))
    simulated, samples = card.recipe.simulated, fingerprint(shot, card.recipe.signals)
    shots = [
        ShotIdentity(shot="1", simulated=simulated, fingerprint=samples),
        ShotIdentity(shot="77", simulated=simulated),
        ShotIdentity(shot="78", simulated=simulated, fingerprint=samples),
    ]
    # Format 1 kept only names.
    wanted = {"1", "78"} if card.weights_sha256 else {"1"}
    assert learned_among(shots, card.learned_from) == wanted


def test_the_sweep_goes_on(stored):
    trials = sorted(stored.glob("trial-*"))
    assert shotflow.load(best_run(trials)).recipe.task == stored.name
    propose_trials(stored.name, ModelSettings(), 0, 1, trials, stored / "next.json")
    assert len(read_json(stored / "next.json")["proposals"]) == 2


def test_the_sweep_opens_in_optuna(stored):
    losses = [read_json(file)["validation_loss"] for file in sorted(stored.glob("*/result.json"))]
    assert [trial.value for trial in open_sweep(stored).trials] == losses


def test_a_model_from_a_later_release_is_refused(stored):
    card = stored / "model" / "model.json"
    write_json(card, read_json(card) | {"format_version": 99})
    with pytest.raises(shotflow.ShotflowError, match="upgrade shotflow"):
        shotflow.load(stored / "model")
