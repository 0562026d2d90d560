"""What the tiny end-to-end run of both tasks writes."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.metrics import f1_score

import shotflow as package
from making import REPO, shotflow
from shotflow.files import PARTIAL
from shotflow.pipeline.config import load
from shotflow.report.contents import exhibits_of
from shotflow.shots.store import Store

TINY = REPO / "tests" / "tiny.yaml"
STUDIES = load(TINY).studies


def metrics_of(study):
    return json.loads((study / "metrics.json").read_text())


@pytest.mark.parametrize("name", STUDIES)
def test_every_exhibit_has_its_files_is_marked_simulated_and_is_in_the_report(results, name):
    page = (results / name / "report.html").read_text()
    for exhibit in exhibits_of(STUDIES[name]):
        assert (results / name / "figures" / f"{exhibit}.png").read_bytes()[1:4] == b"PNG"
        assert (results / name / "figures" / f"{exhibit}.pdf").read_bytes()[:4] == b"%PDF"
        assert r"\begin{tabular}" in (results / name / "tables" / f"{exhibit}.tex").read_text()
        assert set(pd.read_csv(results / name / "tables" / f"{exhibit}.csv")["data"]) == {
            "simulated"
        }
        assert f'id="{exhibit}"' in page
    assert "These shots are simulated" in page and len(page) < 25e6
    assert not re.search(r"<(script|link|img)[^>]*(src|href)=\"(?!data:)", page)


def test_the_saved_model_is_the_best_on_validation_and_beats_a_threshold(results):
    metrics = metrics_of(results / "state")
    losses = metrics["validation_losses"]
    assert metrics["model"]["fit"] == min(losses, key=losses.get) and len(losses) == 5
    assert metrics["test"]["macro_f1"] > metrics["baselines"]["thresholds"]["macro_f1"] + 0.15
    assert sorted(path.name for path in (results / "state" / "model").iterdir()) == [
        "model.json",
        "weights.safetensors",
    ]


def test_a_second_run_has_nothing_to_do(results):
    assert "Nothing to be done" in shotflow("run", "--config", TINY, "--out", results)


def declared_files(results):
    """Each job's inputs and outputs, by its command's words from the stage's name on."""
    printed = shotflow("run", "--config", TINY, "--out", results, "--", "-n", "-F", "-p")
    job = r"^    input: ([^\n]*)\n    output: ([^\n]*).*?pipeline\.stages (.*?) 2>&1"
    return {
        tuple(shlex.split(command)): f"{inputs}, {outputs}".split(", ")
        for inputs, outputs, command in re.findall(job, printed, re.M | re.S)
    }


def test_no_job_reads_a_result_that_its_rule_does_not_declare(results):
    declared, undeclared, stages = declared_files(results), set(), set()
    for log in results.with_name("reads").iterdir():
        for words, read in map(json.loads, log.read_text().splitlines()):
            file, command = (results / read).resolve(), tuple(words[3:])
            stages.add(command[0])
            # Checkpoints and the split's memory are params.
            is_own = any(name in read for name in ("/checkpoints/", "/split.json", PARTIAL))
            is_declared = any(file.is_relative_to(results / path) for path in declared[command])
            if file.is_relative_to(results) and not is_own and not is_declared:
                undeclared.add((command[0], read))
    assert not undeclared and len(stages) == 14


def test_predict_on_raw_files_gives_the_reported_f1(results, tmp_path):
    study, metrics = results / "state", metrics_of(results / "state")
    files = [
        study / "simulated" / "unsupervised" / f"sim-{shot}.csv"
        for shot in metrics["test"]["by_shot"]
    ]
    shotflow("predict", study / "model", *files, "--out", tmp_path)
    true, said = [], []
    for file in files:
        raw, rows = pd.read_csv(file), pd.read_csv(tmp_path / file.name)
        assert list(rows) == ["time", "state", "p_L", "p_H", "p_ELM_leading", "p_ELM_trailing"]
        codes = raw["labels"].to_numpy()[
            np.rint((rows["time"] * 1e3 - raw["time"][0]) * 2e3).astype(int)
        ]
        true += [("H", "L", "ELM_leading", "ELM_trailing")[code] for code in codes]
        said += list(rows["state"])
        assert "L-H" in set(pd.read_csv(tmp_path / "events" / file.name)["event"])
    assert f1_score(true, said, average="macro") == pytest.approx(metrics["test"]["macro_f1"])


def test_response_predictions_are_physical_from_a_path_or_a_dataset(results):
    study = results / "west-torax"
    model, name = package.load(study), next(iter(metrics_of(study)["test"]["by_shot"]))
    stored = Store(next(study.glob("stores/*.zarr"))).dataset(name)
    predicted = model.predict(study / "simulated" / f"{name}.h5")
    xr.testing.assert_allclose(predicted, model.predict(stored))
    measured = stored["w_mhd"]
    ours = np.interp(measured[measured.dims[0]], predicted["time"], predicted["w_mhd"])
    assert (
        predicted["w_mhd"].attrs["units"] == "J" and np.median(np.abs(ours / measured - 1)) < 0.25
    )
    assert (predicted["q0_low"] < predicted["q0"]).all() and (
        predicted["q0"] < predicted["q0_high"]
    ).all()
    assert metrics_of(study)["validation"]["coverage"] >= 0.9


def test_predict_replaces_only_its_own_files_and_goes_on_past_a_bad_one(results, tmp_path):
    study = results / "state"
    raw = shutil.copy(study / "simulated" / "supervised" / "sim-1.csv", tmp_path)
    before = (tmp_path / "sim-1.csv").read_bytes()
    assert "is not a prediction" in shotflow("predict", study, raw, "--out", tmp_path, ok=False)
    assert (tmp_path / "sim-1.csv").read_bytes() == before
    (tmp_path / "bad.csv").write_text("time,D_alpha\n0,1\n1,2\n")
    printed = shotflow(
        "predict", study, tmp_path / "bad.csv", raw, "--out", tmp_path / "out", ok=False
    )
    assert "bad.csv" in printed and "IPR1" in printed and (tmp_path / "out" / "sim-1.csv").exists()


def test_provenance_has_the_config_seeds_and_input_hashes(results):
    record = json.loads((results / "state" / "provenance.json").read_text())
    assert (
        record["config"]["preprocessing"]["delay"] == "0.0004 s" and "torch" in record["versions"]
    )
    assert record["fits"]["fast_seed1"]["seed"] == 1 and len(record["inputs"]["1"]["sha256"]) == 64


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
@pytest.mark.parametrize("name", STUDIES)
def test_the_viewer_draws_in_a_browser(results, tmp_path, name):
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path}"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    command = ["chromium", *flags, "--dump-dom", (results / name / "report.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert "<body data-ready-ms=" in page and page.count('<path class="js-line"') >= 10


def test_snakemakes_own_report_has_captions(results, tmp_path):
    shotflow(
        "run",
        "--config",
        TINY,
        "--out",
        results,
        "--",
        "--report",
        "all.html",
        cwd=tmp_path,
    )
    assert "True against predicted class" in (tmp_path / "all.html").read_text()


@pytest.mark.parametrize(
    "page", ["doubt", "plan", "archive", "real-time", "results", "api", "architecture"]
)
def test_the_commands_in_the_docs_run(results, tmp_path, page):
    (tmp_path / "docs").symlink_to(REPO / "docs")
    (tmp_path / "results").mkdir()
    for name in STUDIES:
        (tmp_path / "results" / name).symlink_to(results / name)
    # The tiny model may find no schedule that meets the example's goal, which is an answer too.
    blocks = re.findall(
        r"```(sh|python)\n(.*?)```", (REPO / "docs" / f"{page}.md").read_text(), re.S
    )
    path = os.pathsep.join([str(REPO.joinpath(sys.executable).parent), os.environ["PATH"]])
    assert blocks
    for language, text in blocks:
        command = ["bash", "-ec", text] if language == "sh" else [sys.executable, "-c", text]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0 or "no schedule was found" in done.stderr, done.stderr[-3000:]
