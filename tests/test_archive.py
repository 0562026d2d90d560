import json
import shutil

import numpy as np
import pandas as pd
import pytest

import shotflow as package
from making import CLASSES, shotflow
from shotflow.config.labels import Labels
from shotflow.shots.reading.read import read_shot
from shotflow.shots.shot import nearest
from shotflow.state.toktagger import convert_labels


@pytest.fixture(scope="module")
def archive(results, tmp_path_factory):
    """Shot 1 is labelled, 2 has its modes swapped, 3 and 11 have no labels, and 4 is broken."""
    folder, simulated = tmp_path_factory.mktemp("archive"), results / "state" / "simulated"
    (raw := folder / "raw").mkdir()
    shutil.copy(simulated / "supervised" / "sim-1.csv", raw / "1.csv")
    shutil.copy(simulated / "unsupervised" / "sim-11.csv", raw / "11.csv")
    second, third = (pd.read_csv(simulated / "supervised" / f"sim-{n}.csv") for n in (2, 3))
    second.replace({"labels": {0: 1, 1: 0}}).to_csv(raw / "2.csv", index=False)
    third.drop(columns="labels").to_csv(raw / "3.csv", index=False)
    (raw / "4.csv").write_text("")
    shotflow("label", results / "state" / "model", raw, "--out", folder)
    return folder


def test_the_catalogue_agrees_with_predict(archive, results):
    model, tables = package.load(results / "state"), archive / "archive"
    events = model.events(model.predict(archive / "raw" / "11.csv"))
    listed = pd.read_parquet(tables / "events.parquet").query("shot == '11'")
    assert list(zip(listed["time"], listed["event"], strict=True)) == events
    shots = pd.read_parquet(tables / "shots.parquet").set_index("shot")
    assert shots["elms"]["11"] == sum(event.event == "ELM_start" for event in events)
    assert "4.csv" in shots["error"]["4"] and shots["error"].isna().sum() == 4
    modes = pd.read_parquet(tables / "h_modes.parquet").query("shot == '11'")
    assert (modes["end"] - modes["start"]).sum() == pytest.approx(shots["h_mode_time"]["11"])


def test_it_ranks_unlabelled_shots_and_finds_wrong_labels(archive):
    waiting = pd.read_csv(archive / "archive" / "label_next.csv")
    assert set(waiting["shot"]) == {3, 11} and waiting["confidence"].is_monotonic_increasing
    assert pd.read_csv(archive / "archive" / "suspect_labels.csv")["shot"][0] == 2


def test_intervals_come_back_through_toktagger_and_ingest(archive, results, tmp_path):
    convert_labels(archive / "archive" / "intervals.csv", tmp_path / "out.json")
    annotations = json.loads((tmp_path / "out.json").read_text())
    assert {"L-mode", "H-mode"} <= {item["label"] for item in annotations}
    assert set(annotations[0]) >= {"type", "shot_id", "time_min", "time_max", "created_by"}
    convert_labels(tmp_path / "out.json", tmp_path / "back.csv")
    model = package.load(results / "state")
    intervals = pd.read_csv(archive / "archive" / "intervals.csv").query("shot == 3")
    time = model.predict(archive / "raw" / "3.csv")["time"].values
    listed = intervals["state"].to_numpy()[np.searchsorted(intervals["end"], time)]
    for table in (archive / "archive" / "intervals.csv", tmp_path / "back.csv"):
        layout = model.recipe.signals.model_copy(
            update={"labels": Labels(codes=CLASSES, table=str(table))}
        )
        labels = read_shot(archive / "raw" / "3.csv", layout, "3").labels
        read_back = np.array(CLASSES)[labels.values[nearest(labels.time, time)]]
        np.testing.assert_array_equal(read_back, listed)


def test_corrected_intervals_are_not_overwritten(archive, results, tmp_path):
    shutil.copytree(archive / "archive", tmp_path / "archive")
    with (tmp_path / "archive" / "intervals.csv").open("a") as table:
        table.write("3,0,1,L,1,me\n")
    assert "has been edited" in shotflow(
        "label", results / "state", archive / "raw", "--out", tmp_path, ok=False
    )
