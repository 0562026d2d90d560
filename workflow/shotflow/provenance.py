"""What made a result: versions and the commit."""

import json
import platform
import shutil
import subprocess
from importlib.metadata import distributions, version
from typing import Any

from shotflow.locations import ROOT
from shotflow.version import __version__

LIBRARIES = ("torch", "numpy", "numba", "scikit-learn", "optuna", "zarr", "snakemake")


def _installed_from() -> dict[str, Any]:
    """pip's record of an install from a URL (PEP 610)."""
    installed = next(iter(distributions(name="shotflow")), None)
    return dict(json.loads((installed and installed.read_text("direct_url.json")) or "{}"))


def versions() -> dict[str, str]:
    found = {"shotflow": __version__, "python": platform.python_version()}
    found |= {name: version(name) for name in LIBRARIES}
    if (ROOT / ".git").exists() and shutil.which("git"):
        describe = ["git", "-C", str(ROOT), "describe", "--always", "--dirty", "--abbrev=40"]
        found["commit"] = subprocess.run(describe, capture_output=True, text=True).stdout.strip()
    elif origin := _installed_from().get("vcs_info"):
        found["commit"] = origin["commit_id"]
    return found
