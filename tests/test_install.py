"""Installs into clean environments outside the checkout. Opt in with SHOTFLOW_TEST_INSTALL=1.

SHOTFLOW_TEST_PYTHON names another Python to install with.
"""

import os
import subprocess
import sys

import pytest
import yaml

from making import REPO, study_of, write_shots

pytestmark = pytest.mark.skipif(
    not os.environ.get("SHOTFLOW_TEST_INSTALL"), reason="set SHOTFLOW_TEST_INSTALL=1"
)


def test_a_wheel_and_a_git_url_each_do_the_main_job(tmp_path):
    def call(*command):
        clean = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        done = subprocess.run(command, cwd=tmp_path, env=clean, capture_output=True, text=True)
        assert done.returncode == 0, (done.stdout + done.stderr)[-3000:]
        return done.stdout + done.stderr

    call(os.environ.get("SHOTFLOW_TEST_PYTHON", sys.executable), "-m", "venv", "venv")
    pip, shotflow = (tmp_path / "venv" / "bin" / name for name in ("pip", "shotflow"))
    pinned = ("--constraint", REPO / "envs" / "constraints.txt")
    config = {"studies": {"toy": study_of(write_shots(tmp_path / "raw"))}}
    (tmp_path / "toy.yaml").write_text(yaml.safe_dump(config))

    call(pip, "wheel", "--no-deps", f"git+{REPO.as_uri()}")
    call(pip, "install", *pinned, *tmp_path.glob("*.whl"))
    assert "report:" in call(shotflow, "run", "--config", "toy.yaml")
    assert "simulate_shots" in call(shotflow, "run", "--out", "default", "--", "--dry-run")

    call(pip, "uninstall", "--yes", "shotflow")
    call(pip, "install", *pinned, f"git+{REPO.as_uri()}")
    assert "Nothing to be done" in call(shotflow, "run", "--config", "toy.yaml")
    assert "report:" in call(shotflow, "run", "--config", "toy.yaml", "--out", "again")
    call(shotflow, "predict", "results/toy/model", "raw/1.csv", "--out", "predicted")
    assert (tmp_path / "predicted" / "1.csv").read_text().startswith("time,state,p_L,p_H\n")
