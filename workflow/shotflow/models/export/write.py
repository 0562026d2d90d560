"""Write a model's exports. A file appears only once it has matched the model's own answers."""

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

from shotflow.datasets.recipe import Recipe
from shotflow.errors import ShotflowError
from shotflow.models.export.graphs import Graph
from shotflow.owned import writing
from shotflow.shots.shot import Array

TOLERANCE = 1e-4  # on probabilities, or on targets in their standard deviations
OPSET = 18
Runner = Callable[..., list[Array]]


def probe(recipe: Recipe, samples: int, seed: int) -> Array:
    """Wandering, noisy inputs of the size that training saw, in physical units."""
    rng, channels = np.random.default_rng(seed), len(recipe.signals.inputs)
    knots = np.linspace(0, samples, 20)
    slow = [np.interp(np.arange(samples), knots, rng.uniform(-1, 1, 20)) for _ in range(channels)]
    scaled = np.column_stack(slow) + 0.1 * rng.standard_normal((samples, channels))
    values = recipe.scaler.unscale(scaled)
    for column, signal, limits in zip(
        values.T, recipe.signals.inputs.values(), recipe.limits, strict=True
    ):
        if limits.leap:  # each change is too small for a leap, and too large for a stuck input
            drift = np.diff(column, prepend=column[0]).clip(-limits.leap / 8, limits.leap / 8)
            ripple = np.arange(samples) % 2 * np.copysign(limits.leap / 3, column[0])
            column[:] = column[0] + drift.cumsum() + ripple
        # Valid input, which is folded back at the limits, since clipping would look stuck.
        low = max(limits.low, 0 if signal.sign == "abs" else -np.inf)
        low, high = _narrowed(low, limits.high, *signal.range)
        if signal.saturation:
            low, high = _narrowed(low, high, -signal.saturation, signal.saturation)
        if limits.floor and limits.polarity:
            bright = (2 * limits.floor, None) if limits.polarity > 0 else (None, -2 * limits.floor)
            low, high = _narrowed(low, high, *bright)
        dark = np.abs(column) < 2 * limits.floor
        column[dark] += np.copysign(2 * limits.floor, column[dark])
        column[:] = np.where(column < low, 2 * low - column, column)
        column[:] = np.where(column > high, high - (column - high) % (high - low), column)
    return values.astype(np.float32)


def _narrowed(
    low: float, high: float, least: float | None, most: float | None
) -> tuple[float, float]:
    return low if least is None else max(low, least), high if most is None else min(high, most)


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


def _transposed(graph: Any, windows: Any) -> Any:
    return graph.op("Transpose", windows, perm_i=[0, 2, 1])


def trace(
    graph: Graph, path: Path, example: dict[str, Array], outputs: list[str], axis: str | None
) -> None:
    """`axis` names the first axis of every input and output, if its length may vary."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(), ExitStack() as stack:
        warnings.simplefilter("ignore")
        # The fused transformer layer has no ONNX form.
        stack.callback(mha.set_fastpath_enabled, mha.get_fastpath_enabled())
        mha.set_fastpath_enabled(False)
        torch.onnx.register_custom_op_symbolic("aten::asinh", lambda g, x: g.op("Asinh", x), OPSET)
        torch.onnx.register_custom_op_symbolic("aten::mT", _transposed, OPSET)
        # The newer exporter declares a fixed length for an LSTM's output, whatever the shot's.
        torch.onnx.export(
            graph.eval(),
            tuple(map(torch.from_numpy, example.values())),
            path,
            input_names=list(example),
            output_names=outputs,
            dynamic_axes={n: {0: axis if n in example else "row"} for n in [*example, *outputs]}
            if axis
            else None,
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
