"""A saved model is whole and inert, and knows every shot that it or its parents learned from."""

import json
import shutil

import numpy as np
import pytest

from making import dataset_of, study_of, write_shots
from shotflow import ShotflowError, load
from shotflow.config.experiments import Fit
from shotflow.config.models import ModelSettings
from shotflow.config.signals import Layout
from shotflow.evaluation.evaluate import score_model
from shotflow.models.inert import without_addresses
from shotflow.tasks import open_dataset
from shotflow.training.runs import run


def fit(dataset, out, start_from=None):
    model = study_of("")["models"]["fast"] | {"training": {"steps": 1}, "start_from": start_from}
    run(dataset, ModelSettings(**model), {}, Fit(model="fast"), 0, out)
    return out


def child_dataset(raw, folder, parent, **changes):
    models = {"fast": {"start_from": parent}}
    return open_dataset(dataset_of(raw, folder, models=models, **changes)[1])


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    """It learns from shots 1 to 8 of ten."""
    folder = tmp_path_factory.mktemp("parent")
    return fit(dataset_of(write_shots(folder / "raw"), folder)[1], folder / "model")


def test_a_child_knows_its_parents_shots_and_is_tested_on_none_even_renamed(parent, tmp_path):
    raw = write_shots(tmp_path / "raw", 14)
    for shot in range(1, 9):
        lines = (raw / f"{shot}.csv").read_text().splitlines()
        (raw / f"{shot + 100}.csv").write_text("\n".join(lines[:-1]))
        (raw / f"{shot}.csv").unlink()
    with pytest.raises(ShotflowError, match="has learned from the test shots 106, 107, 108"):
        score_model(parent, dataset_of(raw, tmp_path)[1], tmp_path / "rows")
    data = child_dataset(raw, tmp_path, parent)
    assert [shot.name for shot in data.test] == ["14"]
    child = fit(data.folder, tmp_path / "child", parent)
    card = load(fit(data.folder, tmp_path / "grandchild", child)).card
    assert {int(one.shot) for one in card.learned_from} == {*range(1, 14), *range(101, 109)}
    assert card.provenance["parents"] == [load(m).card.weights_sha256 for m in (child, parent)]


def test_the_same_shots_in_other_units_are_known_by_their_names(parent, tmp_path):
    raw = write_shots(tmp_path / "raw", 8, lambda _, signal: 1000 * signal + 5)
    with pytest.raises(ShotflowError, match="has learned from 8, which cannot be tested"):
        child_dataset(raw, tmp_path, parent)


def test_another_channel_of_the_same_shots_is_known_by_their_names(parent, tmp_path):
    def other_chord(shot, signal):
        return signal + np.random.default_rng(100 + shot).normal(0, 0.3, len(signal))

    with pytest.raises(ShotflowError, match="has learned from 8, which cannot be tested"):
        child_dataset(write_shots(tmp_path / "raw", 8, other_chord), tmp_path, parent)


def test_another_machines_shots_of_the_same_numbers_can_be_tested(parent, tmp_path):
    def other(shot, signal):
        return np.random.default_rng(shot).permutation(signal)

    data = child_dataset(write_shots(tmp_path / "raw", 8, other), tmp_path, parent)
    assert [shot.name for shot in data.test] == ["7", "8"]


@pytest.mark.parametrize("tail", [b"", bytes(100)])
def test_damaged_weights_are_refused(parent, tmp_path, tail):
    weights = shutil.copytree(parent, tmp_path / "model") / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100] + tail)
    with pytest.raises(ShotflowError, match=r"weights.safetensors is .*damaged"):
        load(tmp_path / "model")


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ({"table": "/home/someone/study/labels.csv"}, "labels.csv"),
        ({"table": "C:\\data\\labels.csv"}, "labels.csv"),
        ({"table": "https://key@host.invalid/a/{shot}/elms.csv?token=1"}, "{shot}/elms.csv"),
        ({"beside": "http://host.invalid/{shot}.csv"}, "{shot}.csv"),
        ({"beside": "../../private/labels.csv"}, "labels.csv"),
        ({"beside": "labels/{shot}.csv"}, "labels/{shot}.csv"),
    ],
)
def test_a_label_table_is_kept_only_as_a_name_beside_the_shots(given, kept):
    layout = without_addresses(Layout(inputs={"a": {}}, labels={"codes": ["L", "H"], **given}))
    assert (layout.labels.table, layout.labels.beside) == (None, kept)


def test_a_saved_model_holds_no_path_and_a_loaded_one_no_address(tmp_path):
    table = tmp_path / "labels.csv"
    rows = [f"{n},{a},{a + 0.007},{s}" for n in range(1, 11) for a, s in ((0, "L"), (0.007, "H"))]
    table.write_text("\n".join(["shot,start,end,state", *rows]))
    signals = study_of("")["signals"] | {"labels": {"table": str(table), "codes": ["L", "H"]}}
    dataset = dataset_of(write_shots(tmp_path / "raw"), tmp_path, signals=signals)[1]
    card = fit(dataset, tmp_path / "model") / "model.json"
    assert str(tmp_path) not in card.read_text()
    values = json.loads(card.read_text())
    values["recipe"]["signals"]["labels"]["table"] = "http://host.invalid/labels.csv"
    card.write_text(json.dumps(values))
    assert "host.invalid" not in load(card.parent).card.model_dump_json()
