"""What made a result: versions and the commit."""

import platform
import subprocess
from importlib.metadata import version

from shotflow.locations import ROOT

LIBRARIES = ("shotflow", "torch", "numpy", "numba", "scikit-learn", "optuna", "zarr", "snakemake")


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    if (ROOT / ".git").exists():
        describe = ["git", "-C", str(ROOT), "describe", "--always", "--dirty", "--abbrev=40"]
        found["commit"] = subprocess.run(describe, capture_output=True, text=True).stdout.strip()
    return found
