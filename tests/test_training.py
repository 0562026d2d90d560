import shutil

import pytest
import torch

from making import dataset_of, write_shots
from shotflow import ShotflowError, load
from shotflow.config.experiments import Fit
from shotflow.config.models import ModelSettings
from shotflow.files import read_json, write_json
from shotflow.state.models.fast import FastNetwork
from shotflow.training import loop, runs
from shotflow.training.search import propose_trials


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    study, dataset = dataset_of(write_shots(folder / "raw"), folder)
    return study.models["fast"], dataset


def train(small, out, checkpoints=None, **proposed):
    result = runs.run(small[1], small[0], proposed, Fit(model="fast"), 0, out, checkpoints)
    return result, (out / "weights.safetensors").read_bytes()


def search(model, dataset, out, count):
    trials = [out / str(number) for number in range(count)]
    for number, folder in enumerate(trials):
        proposals = out / f"{number // 2}.json"
        if number % 2 == 0:
            propose_trials("state", model, 0, number // 2, trials[:number], proposals)
        runs.run_trial("fast", model, 0, number, proposals, dataset, folder)
    return [
        (folder / file).read_bytes()
        for folder in trials
        for file in ("result.json", "weights.safetensors", "model.json")
    ]


def test_no_test_shot_reaches_the_scaler_the_search_or_training(small, tmp_path):
    def wreck_test_shots(shot, signal):
        return 3 * signal[::-1] if shot > 8 else signal

    other = dataset_of(write_shots(tmp_path / "raw", change=wreck_test_shots), tmp_path)[1]
    assert (other / "test" / "inputs").read_bytes() != (small[1] / "test" / "inputs").read_bytes()
    shutil.rmtree(other / "test")
    assert search(small[0], other, tmp_path / "a", 4) == search(*small, tmp_path / "b", 4)


def test_validation_shots_do_not_reach_the_scaler_but_training_shots_do(small, tmp_path):
    def recipe_with(changed):
        raw = write_shots(tmp_path / f"raw{changed}", change=lambda n, s: s * (1 + (n == changed)))
        return read_json(dataset_of(raw, tmp_path / str(changed))[1] / "recipe.json")

    assert recipe_with(7) == read_json(small[1] / "recipe.json") != recipe_with(1)


def test_training_learns(small, tmp_path):
    assert train(small, tmp_path / "run", steps=100)[0]["validation_loss"] < 0.05


@pytest.mark.parametrize("optimizer", ["muon", "adam", "sgd"])
def test_a_resumed_run_equals_an_unbroken_one(small, tmp_path, monkeypatch, caplog, optimizer):
    caplog.set_level("INFO", "shotflow")
    settings = {"optimizer": optimizer, "checkpoint_every": "0 s"}
    unbroken, rate = train(small, tmp_path / "a", **settings), loop.learning_rate

    def die_at_step_25(training, step):
        if step == 25:
            raise KeyboardInterrupt
        return rate(training, step)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "learning_rate", die_at_step_25)
        train(small, tmp_path / "b", tmp_path / "saved", **settings)
    assert not (tmp_path / "b").exists()
    assert train(small, tmp_path / "b", tmp_path / "saved", **settings) == unbroken
    assert "resumes at step 25" in caplog.text


@pytest.mark.parametrize("tail", [b"", bytes(100)])
def test_a_damaged_checkpoint_costs_time_and_nothing_else(small, tmp_path, tail):
    whole = train(small, tmp_path / "a", tmp_path / "saved")
    (checkpoint,) = (tmp_path / "saved").iterdir()
    checkpoint.write_bytes(checkpoint.read_bytes()[:-100] + tail)
    assert train(small, tmp_path / "b", tmp_path / "saved") == whole


def test_training_stops_early_and_keeps_its_best_weights(small, tmp_path, monkeypatch):
    scores, seen = iter([0.5, 0.2, 0.3, 0.4, 0.0]), []

    def scripted(network, shots):
        seen.append(network.head.bias.detach().clone())
        return next(scores)

    monkeypatch.setattr(FastNetwork, "validation_loss", scripted)
    result = train(small, tmp_path / "run", checks=10, patience=2)[0]
    assert (result["validation_loss"], len(result["history"])) == (0.2, 4)
    assert torch.equal(load(tmp_path / "run").network.head.bias, seen[1])


def test_in_a_search_divergence_and_lack_of_memory_are_results(small, tmp_path, monkeypatch):
    def failure(name, **proposed):
        conditions, out = Fit(model="fast"), tmp_path / name
        return runs.run(small[1], small[0], proposed, conditions, 0, out, may_fail=True)["failure"]

    assert failure("sound") is None
    assert failure("wild", optimizer="sgd", learning_rate=1e30) == "diverged"
    monkeypatch.setattr(FastNetwork, "forward", lambda *_: torch.empty(2**60, dtype=torch.int8))
    assert failure("huge") == "ran out of memory"
    failed = [tmp_path / "wild", tmp_path / "huge"]
    assert [file.name for folder in failed for file in folder.iterdir()] == ["result.json"] * 2
    assert runs.best_run([*failed, tmp_path / "sound"]).name == "sound"
    propose_trials("state", small[0], 0, 1, failed, tmp_path / "next.json")
    assert len(read_json(tmp_path / "next.json")["proposals"]) == 2
    with pytest.raises(ShotflowError, match="every run of fast failed"):
        runs.best_run(failed)


def test_a_failed_fit_fails_its_job_and_writes_nothing(small, tmp_path, monkeypatch):
    def broken(*_):
        raise RuntimeError("an illegal memory access was encountered")

    with pytest.raises(ShotflowError, match="fast_seed0 diverged"):
        train(small, tmp_path / "fit", optimizer="sgd", learning_rate=1e30)
    monkeypatch.setattr(FastNetwork, "forward", lambda *_: torch.empty(2**60, dtype=torch.int8))
    with pytest.raises(ShotflowError, match="ran out of memory"):
        train(small, tmp_path / "fit")
    monkeypatch.setattr(FastNetwork, "forward", broken)
    with pytest.raises(RuntimeError, match="illegal memory"):
        runs.run(small[1], small[0], {}, Fit(model="fast"), 0, tmp_path / "fit", may_fail=True)
    assert not list(tmp_path.iterdir())


def test_the_search_closes_in_on_the_best_setting(tmp_path):
    model = ModelSettings(search={"parallel": 4, "space": {"dropout": {"low": 0.0, "high": 0.9}}})
    trials, misses = [], []
    for generation in range(10):
        propose_trials("state", model, 0, generation, trials, tmp_path / "asked.json")
        for proposed in read_json(tmp_path / "asked.json")["proposals"]:
            misses.append(abs(proposed.get("dropout", 0.1) - 0.7))
            trials.append(tmp_path / str(len(trials)))
            result = {"params": {"dropout": 0.1}, "training": {}, "proposed": proposed}
            write_json(trials[-1] / "result.json", result | {"validation_loss": misses[-1]})
    assert sorted(misses[-28:])[14] < 0.125  # at random, the median miss would be 0.25


def test_a_fit_can_start_from_a_saved_model(small, tmp_path):
    trained = train(small, tmp_path / "old", steps=100)[0]["validation_loss"]
    model = ModelSettings(start_from=tmp_path / "old", training={"steps": 1, "learning_rate": 1e-9})
    for scratch in (False, True):
        result = runs.run(small[1], model, {}, Fit(model="m", scratch=scratch), 0, tmp_path / "new")
        assert (result["validation_loss"] == trained) != scratch
