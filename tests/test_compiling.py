"""What the stream assumes of Numba beyond its documentation."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numba import njit

from shotflow.locations import PACKAGE
from shotflow.state.compiling import kernel
from shotflow.state.realtime import compiled


def test_a_kernel_runs_without_numbas_reference_counting():
    @kernel()
    def allocate():
        return np.zeros(3).sum()

    with pytest.raises(Exception, match="NRT required but not enabled"):
        njit(lambda: allocate())()


def test_numba_refuses_an_option_that_it_does_not_know():
    @kernel(_renamed=False)
    def one():
        return 1

    with pytest.raises(Exception, match="Unrecognized options"):
        njit(lambda: one())()


def test_a_changed_entry_point_is_named():
    changed = SimpleNamespace(compile=lambda signature: None)
    with pytest.raises(RuntimeError, match="cannot call its compiled code in Numba"):
        compiled.bind(changed, compiled.boxed(1))


def test_cached_code_is_filed_under_the_hash_of_every_kernel():
    compiled.boxed(1)
    folder = Path(compiled.boxed.stats.cache_path)
    assert list(folder.glob(f"*boxed_{compiled.kernels_hash()}*"))
    loaded = "import sys, shotflow.state.realtime.fast_stepper; print(*sys.modules)"
    hashed = subprocess.check_output([sys.executable, "-c", loaded], text=True).split()
    for file in PACKAGE.rglob("*.py"):
        if "\n@kernel" in file.read_text():
            assert ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts) in hashed
