"""A task that lives only in tests/plugin runs to a report, so shared code knows only `Task`."""

import os

import numpy as np
import pandas as pd
import pytest

import shotflow
from making import REPO

PLUGIN = REPO / "tests" / "plugin"


def write_waves(folder):
    folder.mkdir()
    for shot in range(1, 13):
        rng, time = np.random.default_rng(shot), np.arange(400) / 1e3
        wave = np.sin(2 * np.pi * 50 * time + shot) + 0.02 * rng.normal(size=len(time))
        pd.DataFrame({"time (s)": time, "coil": wave}).to_csv(folder / f"{shot}.csv", index=False)
    return folder


def test_it_runs_to_a_report_and_opens_like_any_other(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(PLUGIN)
    monkeypatch.setenv("PYTHONPATH", str(PLUGIN), prepend=os.pathsep)
    study = {
        "task": "forecast",
        "shots": {"data": write_waves(tmp_path / "raw")},
        "signals": {"inputs": {"coil": {}}},
        "preprocessing": {"rate": "1 kHz", "horizon": "5 ms"},
        "models": {"fast": {"training": {"steps": 200}, "search": {"trials": 1}}},
    }
    results = shotflow.run(study, out=tmp_path / "out")

    # A quarter of a period later, a sine has become a cosine: only a filter can follow that.
    errors = results.scores["mae"]
    assert errors["model"] < 0.2 * errors["persistence"]
    page = results.report.read_text()
    assert "Forecast errors" in page and "test mean error" in page
    shot = results.test_shots[0]
    raw, scored = tmp_path / "raw" / f"{shot}.csv", results.predictions(shot)
    wanted = pd.read_csv(raw)["coil"][5:]
    np.testing.assert_allclose(scored["true_forecast"][:-5], wanted, atol=1e-5)
    np.testing.assert_allclose(results.model.predict(raw)["forecast"], scored["forecast"], 0, 1e-5)
    assert shotflow.compare(results)["best_baseline"].item() == "persistence"


def test_without_its_package_the_task_is_unknown():
    with pytest.raises(shotflow.ShotflowError, match="has no 'forecast'"):
        shotflow.run({"task": "forecast"})
