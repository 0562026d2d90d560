"""Commands that write into a user's folder replace only their own, unchanged files."""

import shutil

import numpy as np
import pytest

from making import recipe, untrained, wandering
from shotflow import ShotflowError
from shotflow.commands import use
from shotflow.files import atomic
from shotflow.models.predict_files import predict_files
from shotflow.owned import LEDGER, writing


def write(path, text, source=None):
    with writing(path, source) as partial:
        partial.write_text(text)


def raw_file(path, seed=0):
    path.parent.mkdir(exist_ok=True)
    rows = np.column_stack([np.arange(2000) / 2e5, wandering(2000, seed=seed)])
    np.savetxt(path, rows, "%.7f", ",", header="time [s],in0,in1", comments="")
    return path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def model():
    return untrained(recipe())


def test_its_own_file_is_replaced_after_a_move_and_a_torn_ledger(tmp_path):
    write(tmp_path / "a" / "out" / "x", "one", tmp_path / "a" / "raw")
    moved = (tmp_path / "a").rename(tmp_path / "b")
    with (moved / "out" / LEDGER).open("a") as ledger:
        ledger.write('\n["x", "12')
    for text in ("two", "three"):
        write(moved / "out" / "x", text, moved / "raw")
    assert (moved / "out" / "x").read_text() == "three"


@pytest.mark.parametrize("make", ["touch", "mkdir", "symlink_to"])
def test_a_file_a_folder_or_a_link_of_the_users_is_refused(tmp_path, make):
    getattr(tmp_path / "x", make)(*(["nowhere"] if make == "symlink_to" else []))
    with pytest.raises(ShotflowError, match="not written by shotflow"):
        write(tmp_path / "x", "ours")
    assert [path.name for path in tmp_path.iterdir()] == ["x"]


def test_a_stage_that_is_called_by_hand_keeps_the_folder_in_its_way(tmp_path):
    raw = raw_file(tmp_path / "dataset" / "7.csv").read_bytes()
    with atomic(tmp_path / "dataset") as partial:
        partial.mkdir()
    assert [file.read_bytes() for file in tmp_path.glob("dataset-kept-*/7.csv")] == [raw]


@pytest.mark.parametrize("edited", ["7.csv", "events/7.csv", "flags/7.csv"])
def test_predict_repeats_itself_but_keeps_an_edit(model, tmp_path, edited):
    raw, out = raw_file(tmp_path / "7.csv"), tmp_path / "out"
    predict_files(model, [raw], out)
    first = (out / "7.csv").read_bytes()
    predict_files(model, [raw_file(raw, seed=1)], out)
    assert (out / "7.csv").read_bytes() != first
    shutil.copy(raw, out / edited)
    before = contents(out)
    with pytest.raises(ShotflowError, match=f"out/{edited} was not written by shotflow, or has"):
        predict_files(model, [raw_file(raw, seed=2)], out)
    assert contents(out) == before


def test_predict_keeps_the_result_for_another_file_and_its_own_inputs(model, tmp_path):
    first, second = (raw_file(tmp_path / name / "data.csv", ord(name)) for name in "ab")
    predict_files(model, [first], out := tmp_path / "out")
    before = contents(out)
    with pytest.raises(ShotflowError, match=r"holds the result for .*a/data\.csv"):
        predict_files(model, [second], out)
    (tmp_path / "link.csv").symlink_to(out / "data.csv")
    with pytest.raises(ShotflowError, match="but an input"):
        predict_files(model, [first, tmp_path / "link.csv"], out)
    assert contents(out) == before


def test_replay_does_not_draw_over_a_users_picture(model, tmp_path, monkeypatch):
    monkeypatch.setattr(use, "load", lambda *_, **__: model)
    raw, picture = raw_file(tmp_path / "7.csv"), tmp_path / "latency.png"
    use.replay(tmp_path, raw, picture)
    assert picture.read_bytes().startswith(b"\x89PNG")
    picture.write_bytes(b"mine")
    with pytest.raises(ShotflowError, match="has been edited"):
        use.replay(tmp_path, raw, picture)
    assert picture.read_bytes() == b"mine"
