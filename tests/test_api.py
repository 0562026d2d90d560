"""`shotflow.run` and `shotflow.open`, and what xarray, Optuna and torch make of the results."""

import shutil

import numpy as np
import optuna
import pandas as pd
import pytest
import torch
import xarray as xr
import yaml
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from sklearn.metrics import f1_score

import shotflow
from making import CLASSES, study_of
from shotflow import ShotflowError
from shotflow.files import read_json, write_json
from shotflow.pipeline.config import resolve
from shotflow.pipeline.one_study import config_of_one_study


@pytest.fixture
def state(results):
    return shotflow.open(results / "state")


@pytest.fixture
def response(results):
    return shotflow.open(results / "west-torax")


def raw_file(state, shot):
    (file,) = state.folder.glob(f"simulated/*/sim-{shot}.csv")
    return file


def test_a_test_shots_predictions_give_its_score_and_are_those_of_predict(state):
    for shot in state.test_shots:
        scored = state.predictions(int(shot))
        f1 = f1_score(scored["true_state"], scored["state"], average="macro")
        assert f1 == pytest.approx(state.metrics["test"]["by_shot"][shot]["macro_f1"])
    predicted = state.model.predict(raw_file(state, shot))
    xr.testing.assert_allclose(scored[list(predicted)], predicted, atol=1e-5)
    assert state.model.events(scored) == state.model.events(predicted)
    assert scored.attrs["split"] == "test" and scored["time"].attrs["units"] == "s"


def test_response_predictions_are_physical_and_give_the_score(response):
    shot, scaler = response.test_shots[0], response.model.recipe.target_scaler
    scored, measured = response.predictions(shot), response.signals(shot)["w_mhd"]
    errors = [
        float((((scored[name] - scored[f"true_{name}"]) / spread) ** 2).mean())
        for name, spread in zip(response.model.outputs, scaler.spread, strict=True)
    ]
    assert np.mean(errors) == pytest.approx(response.metrics["test"]["by_shot"][shot]["mse"], 1e-4)
    at = scored["true_w_mhd"].dropna("time")
    np.testing.assert_allclose(at, measured.sel({measured.dims[0]: at["time"].values}), 1e-5)
    assert at.attrs["units"] == "J" and (scored["q0_low"] < scored["q0_high"]).all()


def test_any_other_shot_is_predicted_and_says_its_split(state):
    shot = next(name for name, split in state.splits.items() if split == "train")
    assert state.predictions(shot).attrs["split"] == "train"
    with pytest.raises(ShotflowError, match="has no shot 999"):
        state.predictions(999)


@pytest.mark.filterwarnings("error")
def test_xarray_selects_from_a_dataset_by_shot_and_time(state, response):
    shot = state.test_shots[0]
    raw = pd.read_csv(raw_file(state, shot))
    one = xr.open_zarr(state.folder / "dataset" / "test.zarr").sel(shot=shot)
    at = one.sel(time=raw["time"][20_000] / 1e3, method="nearest")
    given = ("H", "L", "ELM_leading", "ELM_trailing")[raw["labels"][20_000]]
    assert one["labels"].attrs["classes"][int(at["labels"])] == given
    assert float(one["D_alpha"].mean()) == pytest.approx(raw["D_alpha"].mean(), 0.01)

    train = xr.open_zarr(response.folder / "dataset" / "train.zarr")
    one = train.isel(shot=0).sel(time=slice(2, 2.5), time_targets=slice(2, 2.5))
    stored = response.signals(one["shot"].item())
    assert train["ip_ref"].attrs["units"] == "A" and train.attrs["simulated"]
    for name in ("ip_ref", "w_mhd"):
        wanted = stored[name].sel({stored[name].dims[0]: slice(2, 2.5)}).mean()
        assert float(one[name].mean()) == pytest.approx(float(wanted), 0.01)
    assert xr.open_zarr(response.folder / "dataset" / "unlabelled.zarr").sizes["shot"] == 0


def test_the_journal_and_the_sweep_hold_the_trials_that_the_report_shows(state):
    storage = JournalStorage(JournalFileBackend(str(state.folder / "sweep/fast/journal.log")))
    journal, sweep = optuna.load_study(study_name="fast", storage=storage), state.sweep("fast")
    assert len(journal.trials) == 3 and journal.best_params == sweep.best_params
    shown = state.table("sweep").query("model == 'fast'")
    assert 1 - journal.best_value == pytest.approx(shown.filter(like="validation").max().item())
    with pytest.raises(ShotflowError, match="did you mean 'fast'"):
        state.sweep("fats")


def test_windows_are_a_torch_dataset_of_the_right_samples(state, response):
    windows = state.windows("validation", length="1 ms", step="2 ms")
    inputs, labels = next(iter(torch.utils.data.DataLoader(windows, batch_size=4)))
    assert inputs.shape == (4, 200, 5) and labels.shape == (4, 200) and len(windows) in (12, 13)
    shot, start = windows.locate(3)
    stored = xr.open_zarr(state.folder / "dataset" / "validation.zarr").sel(shot=shot)
    stored = stored.sel(time=slice(start - 1e-9, None)).isel(time=slice(200))
    physical = windows.recipe.scaler.unscale(inputs[3].numpy())
    np.testing.assert_allclose(physical[:, 0], stored[state.model.inputs[0]], 1e-4, 1e-5)
    assert labels[3].tolist() == stored["labels"].values.tolist()
    assert windows.recipe.outputs == CLASSES and len(state.windows("unlabelled")[0]) == 1
    assert [part.shape for part in response.windows()[5]] == [(16, 4), (16, 6)]
    with pytest.raises(ShotflowError, match="give a shorter length"):
        state.windows(length="1 s")


def test_a_data_frame_is_predicted_as_its_file_is(state):
    file = raw_file(state, state.test_shots[0])
    wanted, frame = state.model.predict(file), pd.read_csv(file)
    odd = frame.rename(columns=str.upper).assign(note=[{}, *["x"] * (len(frame) - 1)])
    seconds = frame.assign(time=frame["time"] / 1e3).rename(columns={"time": "time (s)"})
    for given in (frame, frame.set_index("time"), odd, seconds):
        xr.testing.assert_allclose(state.model.predict(given), wanted, atol=1e-4)
    both = pd.concat([frame.assign(shot=7), frame.assign(shot=8, D_alpha=0.0)])
    xr.testing.assert_allclose(state.model.predict(both, "7"), wanted)
    with pytest.raises(ShotflowError, match=r"the DataFrame: .*name one of them"):
        state.model.predict(both)
    with pytest.raises(ShotflowError, match="D_alpha"):
        state.model.predict(frame.drop(columns="D_alpha"))
    with pytest.raises(ShotflowError, match="cannot predict a ndarray"):
        state.model.predict(frame.to_numpy())


def test_a_data_frame_may_use_the_inputs_names_where_the_files_are_no_tables(response):
    signals = response.signals(response.test_shots[0])[list(response.model.inputs)]
    wanted = response.model.predict(signals)
    xr.testing.assert_allclose(response.model.predict(signals.to_dataframe()), wanted)


def test_studies_are_compared_in_one_table(results, state, tmp_path):
    copy = tmp_path / "state"
    copy.mkdir()
    shutil.copy(state.folder / "metrics.json", copy)
    table = shotflow.compare(results, [copy])
    assert list(table.index) == [str(state.folder), "west-torax", str(copy)]
    assert list(table["test_set"]) == [1, 2, 1] and table["simulated"].all()
    assert table["score"].iloc[0] == state.metrics["test"]["macro_f1"]
    assert list(table["best_baseline"][:2]) == ["boosted_trees"] * 2


def test_a_notebook_shows_the_scores_and_keeps_text_as_text(state):
    state.metrics["warnings"].append("<script>")
    page = state._repr_html_()
    assert f"{state.metrics['test']['macro_f1']:.4g}" in page and "simulated" in page
    assert "<script>" not in page and "image/png" in page and "thresholds" in repr(state)


def test_an_earlier_versions_folder_opens_but_for_its_dataset(response, tmp_path):
    copy = shutil.copytree(response.folder, tmp_path / "old")
    shutil.rmtree(copy / "predictions")
    recipe = read_json(copy / "dataset" / "recipe.json")
    recipe["preprocessing"]["delay"] = "0.0 s"
    write_json(copy / "dataset" / "recipe.json", recipe)
    old = shotflow.open(copy)
    assert old.predictions(old.test_shots[0])["w_mhd"].max() > 0
    with pytest.raises(ShotflowError, match="run the study again"):
        old.windows()


def test_a_later_runs_files_do_not_pass_for_an_earlier_ones(state, tmp_path):
    shutil.copytree(state.folder / "model", tmp_path / "model")
    write_json(tmp_path / "metrics.json", state.metrics)
    earlier = shotflow.open(tmp_path)
    write_json(tmp_path / "metrics.json", state.metrics | {"validation_losses": {}})
    with pytest.raises(ShotflowError, match="has been run again"):
        earlier.model  # noqa: B018
    assert shotflow.compare(earlier)["score"].item() == state.metrics["test"]["macro_f1"]
    assert shotflow.open(tmp_path).model.outputs == CLASSES


def test_open_names_the_cure(results, tmp_path):
    with pytest.raises(ShotflowError, match="holds the studies state, west-torax: give one"):
        shotflow.open(results)
    with pytest.raises(ShotflowError, match="holds no finished study"):
        shotflow.open(tmp_path)


@pytest.mark.parametrize(
    ("config", "preset", "study", "name"),
    [
        (None, "west-simulated", None, "west-simulated"),
        (None, "west-simulated", "mine", "mine"),
        ({"preset": "west-simulated", "models": {}, "seed": 1}, None, None, "west-simulated"),
        (study_of("raw"), None, None, "study"),
        ({"studies": {"a": {}}, "seed": 1}, None, None, "a"),
        ({"studies": {"a": {}, 2024: {}}}, None, "2024", "2024"),
    ],
)
def test_run_takes_a_preset_a_config_or_a_studys_own_keys(config, preset, study, name):
    values, _ = config_of_one_study(config, preset, study)
    assert list(values["studies"]) == [name] and values.get("seed") == (config or {}).get("seed")


def test_a_study_in_a_file_of_its_own_is_named_after_it(tmp_path):
    (file := tmp_path / "my machine.yaml").write_text(yaml.safe_dump(study_of("raw")))
    values, _ = config_of_one_study(file, None, None)
    assert list(resolve(values).studies) == ["my_machine"]


def test_a_files_paths_are_its_own_and_several_studies_need_a_choice(tmp_path):
    file = tmp_path / "two.yaml"
    file.write_text(yaml.safe_dump({"studies": {"a": study_of("raw"), "b": study_of("raw")}}))
    values, _ = config_of_one_study(file, None, "b")
    assert values["studies"]["b"]["shots"]["data"] == str(tmp_path / "raw")
    with pytest.raises(ShotflowError, match="studies a, b: choose one with study=NAME"):
        shotflow.run(file, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
