"""Write a model's exports. A file appears only once it has matched the model's own answers."""

import inspect
import logging
import math
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from torch import Tensor
from torch.backends import mha

from shotflow.errors import ShotflowError
from shotflow.models.export.graphs import Graph
from shotflow.models.export.probe import probe
from shotflow.owned import writing
from shotflow.shots.shot import Array

TOLERANCE = 1e-4  # on probabilities, or on targets in their standard deviations
OPSET = 18
Runner = Callable[..., list[Array]]


def onnx_runner(path: Path) -> Runner:
    session = onnxruntime.InferenceSession(path)
    names = [given.name for given in session.get_inputs()]
    return lambda *arrays: session.run(None, dict(zip(names, arrays, strict=True)))


def accept(path: Path, got: Array, wanted: Array, scale: Any = 1) -> float:
    """An export's greatest difference from the model. One that is too great is refused."""
    differences = np.abs(got - wanted) / scale
    error = float(np.max(np.where(np.isnan(got) & np.isnan(wanted), 0, differences)))
    if np.isnan(wanted).all():
        raise ShotflowError(
            f"{path.name} could not be checked: the model gave no answer to compare"
        )
    if not error <= TOLERANCE:
        raise ShotflowError(
            f"{path.name} differs from the model by {error:.2g}, so was not written"
        )
    return error


def _require_tracing_exporter() -> None:
    """Torch has deprecated the exporter that traces, and no longer lists its hook as public.

    The newer exporter declares a fixed length for an LSTM's output, whatever the shot's.
    """
    options = inspect.signature(torch.onnx.export).parameters
    has_options = "dynamo" in options and "dynamic_axes" in options
    if not has_options or not hasattr(torch.onnx, "register_custom_op_symbolic"):
        raise ShotflowError(
            f"torch {torch.__version__} lacks the tracing ONNX exporter that shotflow needs: "
            "install the version in envs/constraints.txt"
        )


def _asinh(graph: Any, values: Any) -> Any:
    return graph.op("Asinh", values)


def _transposed(graph: Any, windows: Any) -> Any:
    return graph.op("Transpose", windows, perm_i=[0, 2, 1])


def trace(
    graph: Graph, path: Path, example: dict[str, Array], outputs: list[str], axis: str | None
) -> None:
    """`axis` names the inputs' first axis, if its length and that of the outputs' may vary."""
    _require_tracing_exporter()
    dynamic_axes = None
    if axis:
        dynamic_axes = {name: {0: axis} for name in example}
        dynamic_axes |= {name: {0: "row"} for name in outputs}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), ExitStack() as stack:
        warnings.simplefilter("ignore")
        # The fused transformer layer has no ONNX form.
        stack.callback(mha.set_fastpath_enabled, mha.get_fastpath_enabled())
        mha.set_fastpath_enabled(False)
        torch.onnx.register_custom_op_symbolic("aten::asinh", _asinh, OPSET)
        torch.onnx.register_custom_op_symbolic("aten::mT", _transposed, OPSET)
        torch.onnx.export(
            graph.eval(),
            tuple(map(torch.from_numpy, example.values())),
            path,
            input_names=list(example),
            output_names=outputs,
            dynamic_axes=dynamic_axes,
            dynamo=False,
            opset_version=OPSET,
        )


def write_graph(
    graph: Graph,
    path: Path,
    outputs: list[str],
    row_shape: tuple[int, ...],
    counts: tuple[int, int],
    own_outputs: Callable[[Tensor], Tensor],
    scale: Any = 1,
) -> dict[Path, float]:
    """Write a graph whose input is (count, *row_shape, input), for any count.

    It is traced at the first of `counts`, and checked at the second against `own_outputs`, which
    gives the network's outputs for the scaled input. Differences count in units of `scale`.
    """
    recipe = graph.recipe

    def example(count: int) -> Array:
        return probe(recipe, count * math.prod(row_shape), count).reshape(count, *row_shape, -1)

    traced, checked = map(example, counts)
    with torch.no_grad(), writing(path) as partial:
        wanted = graph.finish(own_outputs(torch.from_numpy(recipe.scaler.scale(checked))))
        trace(graph, partial, {"inputs": traced}, outputs, "count")
        return {path: accept(path, onnx_runner(partial)(checked)[0], wanted.numpy(), scale)}
