"""C for the stream step, from its ONNX graph, through emx-onnx-cgen."""

import ctypes
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from shotflow.errors import ShotflowError
from shotflow.shots.shot import Array

FUNCTION = "shotflow_step"


def _call(command: list[str]) -> None:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise ShotflowError(f"writing C failed:\n{(done.stdout + done.stderr)[-2000:]}")


def generate(onnx: Path, out: Path) -> None:
    """One file, with the weights in it and no use of the heap."""
    generator = [sys.executable, "-m", "emx_onnx_cgen", "compile", "--model-name", FUNCTION]
    one_file_and_no_heap = ["--large-weight-threshold", "0", "--large-temp-threshold", "0"]
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "step.c")
        _call([*generator, str(onnx.absolute()), str(source), *one_file_and_no_heap])
        shutil.copyfile(source, out)


@contextmanager
def compiled(source: Path, output_sizes: list[int]) -> Iterator[Callable[..., list[Array]]]:
    """Build the C with the system's compiler, and give a function that calls it."""
    if not (compiler := shutil.which("cc")):
        raise ShotflowError("the C is checked before it is written, which needs a compiler, `cc`")
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "step.so")
        as_library = ["-O2", "-shared", "-fPIC", "-o", str(library)]
        _call([compiler, *as_library, str(source.absolute()), "-lm"])
        function = getattr(ctypes.CDLL(str(library)), FUNCTION)

        def run(*inputs: Array) -> list[Array]:
            outputs = [np.empty(size, np.float32) for size in output_sizes]
            function(*(array.ctypes.data_as(ctypes.c_void_p) for array in (*inputs, *outputs)))
            return outputs

        yield run
