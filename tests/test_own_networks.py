"""`family: my_file.py:MyNet` trains, and loading runs no code that the user has not named."""

import shutil

import pytest
import xarray as xr

import shotflow
from making import recipe, study_of, write_shots
from making import shotflow as command
from shotflow import ShotflowError
from shotflow.config.models import ModelSettings
from shotflow.files import read_json, write_json
from shotflow.pipeline.config import resolve
from shotflow.pipeline.plan import Plan
from shotflow.sources import forget
from shotflow.training.networks import build_network
from shotflow.training.search import search_space

SOURCE = """
from pathlib import Path
from torch import nn
from shotflow.state.windowed import WindowNetwork

Path(__file__).with_suffix(".ran").touch()

class MyNet(WindowNetwork):
    def classifier(self):
        return nn.Sequential(nn.Flatten(), nn.Linear(self.recipe.window, self.n_outputs))
"""
MODELS = {"mine": {"training": {"steps": 150, "learning_rate": 0.02}, "search": {"trials": 1}}}


def study_with(file):
    models = {"mine": MODELS["mine"] | {"family": f"{file}:MyNet"}}
    return study_of(file.parent / "raw", models=models)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    write_shots(folder / "raw", 12)
    (file := folder / "my net.py").write_text(SOURCE)
    return file, shotflow.run(study_with(file), out=folder / "out")


def test_it_trains_and_predicts_where_the_user_names_it(trained, tmp_path):
    file, results = trained
    raw = file.parent / "raw" / "1.csv"
    assert results.metrics["test"]["macro_f1"] > 0.9
    moved = shutil.copy(file, tmp_path / "elsewhere.py")
    opened = shotflow.open(results.folder, family=f"{moved}:MyNet")
    xr.testing.assert_equal(opened.model.predict(raw), results.model.predict(raw))
    command("predict", results.folder, raw, "--family", f"{moved}:MyNet", "--out", tmp_path)
    assert (tmp_path / "1.csv").exists()
    assert str(file.parent) not in (results.folder / "model" / "model.json").read_text()


@pytest.mark.parametrize("family", ["net.py:MyNet", "{folder}/net.py:MyNet", "net", "net:MyNet"])
def test_a_saved_model_cannot_name_code_to_run(trained, tmp_path, monkeypatch, family):
    model = shutil.copytree(trained[1].folder / "model", tmp_path / "model")
    (model / "net.py").write_text(SOURCE)
    card = read_json(model / "model.json")
    write_json(model / "model.json", card | {"family": family.format(folder=model)})
    monkeypatch.chdir(model)
    monkeypatch.syspath_prepend(model)
    with pytest.raises(ShotflowError, match=r"no code that you have not named|has no 'net'"):
        shotflow.load(model)
    assert not (model / "net.ran").exists()


def test_opening_a_study_runs_no_code_that_its_config_named(trained):
    with pytest.raises(ShotflowError, match=r"family='FILE.py:CLASS'"):
        shotflow.open(trained[1].folder).model  # noqa: B018


def test_an_edit_trains_again_and_a_comment_does_not(tmp_path):
    write_shots(tmp_path / "raw", 4)
    file = tmp_path / "net.py"

    def digests(source):
        file.write_text(source)
        forget()
        config = resolve({"out": tmp_path / "out", "studies": {"toy": study_with(file)}})
        return {key: job.digest for key, job in Plan(config).studies["toy"].jobs.items()}

    before, edited = digests(SOURCE), digests(SOURCE.replace("n_outputs", "n_outputs, False"))
    assert digests(SOURCE + "# a comment\n") == before
    assert edited["run_trial-mine"] != before["run_trial-mine"]
    assert edited["build_dataset"] == before["build_dataset"]


def test_a_response_network_needs_no_settings_and_a_wrong_base_is_named(tmp_path):
    (file := tmp_path / "net.py").write_text(
        "from torch import nn\n"
        "from shotflow.response.windowed import WindowNetwork\n"
        "class Net(WindowNetwork): pass\n"
        "class Plain(nn.Module): pass\n"
    )
    assert "learning_rate" in search_space("response", ModelSettings(family=f"{file}:Net"))
    with pytest.raises(ShotflowError, match=r"make it a subclass of .*ResponseNetwork"):
        build_network(recipe("response"), f"{file}:Plain", {})
    with pytest.raises(ShotflowError, match="did you mean 'Net'"):
        build_network(recipe("response"), f"{file}:Nett", {})
