"""Runs the suite with each dependency at its lower bound. Opt in with SHOTFLOW_TEST_BOUNDS=1.

It downloads several gigabytes. Run it with the oldest Python that pyproject.toml allows.
"""

import os
import subprocess
import sys

import pytest

from making import REPO

pytestmark = pytest.mark.skipif(
    not os.environ.get("SHOTFLOW_TEST_BOUNDS"), reason="set SHOTFLOW_TEST_BOUNDS=1"
)


def test_the_suite_passes_at_the_lower_bounds(tmp_path):
    def call(*command):
        own = ("PYTHONPATH", "SHOTFLOW_TEST_BOUNDS")
        clean = {key: value for key, value in os.environ.items() if key not in own}
        done = subprocess.run(command, cwd=REPO, env=clean, capture_output=True, text=True)
        assert done.returncode == 0, (done.stdout + done.stderr)[-6000:]
        return done.stdout

    call(sys.executable, "-m", "venv", tmp_path)
    python, uv = (tmp_path / "bin" / name for name in ("python", "uv"))
    call(python, "-m", "pip", "install", "uv")  # pip cannot resolve to the lowest versions
    install = (uv, "pip", "install", "--python", python)
    extras = ".[export,imas,mdsplus,netcdf,slurm]"
    call(*install, "--resolution", "lowest-direct", "--editable", extras)
    call(*install, "pytest", "hypothesis", "pint", "statsmodels", "nbclient", "ipykernel")
    print(call(python, "-m", "pytest", "--quiet", "--disable-warnings"))
