import os

import pytest
import torch
from hypothesis import settings

from making import REPO, shotflow

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def results(tmp_path_factory):
    """Both tasks, with a tiny version of every experiment, run end to end."""
    out = tmp_path_factory.mktemp("run") / "my {results} & more"
    (reads := out.with_name("reads")).mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(REPO / "tests" / "audit"), prepend=os.pathsep)
        patch.setenv("SHOTFLOW_TEST_READS", str(reads))
        shotflow("run", "--config", REPO / "tests" / "tiny.yaml", "--out", out)
    return out


@pytest.fixture(autouse=True)
def exact_floats():
    """Training flushes subnormal floats to zero, which Hypothesis will not draw under."""
    torch.set_flush_denormal(False)
