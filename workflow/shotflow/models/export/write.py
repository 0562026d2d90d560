"""Write a model's exports. A file appears only once it has matched the model's own answers."""

import logging
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from torch.backends import mha

from shotflow.errors import ShotflowError
from shotflow.models.export.graphs import Graph, ResponseShot, StateShot, Windows
from shotflow.models.model import Model
from shotflow.owned import require_replaceable, writing
from shotflow.response.models.fast import FastNetwork as FastResponse
from shotflow.shots.shot import Array
from shotflow.state.models.fast import FastNetwork as FastState
from shotflow.state.realtime.c_code import compiled, generate
from shotflow.state.realtime.conditioning import raw_conversions, timing_and_taps
from shotflow.state.realtime.step import StateStep

TOLERANCE = 1e-4  # on probabilities, or on targets in their standard deviations
OPSET = 18
Runner = Callable[..., list[Array]]


def _probe(model: Model, samples: int, seed: int) -> Array:
    """Wandering, noisy inputs of the size that training saw, in physical units."""
    rng, channels = np.random.default_rng(seed), len(model.inputs)
    knots = np.linspace(0, samples, 20)
    slow = [np.interp(np.arange(samples), knots, rng.uniform(-1, 1, 20)) for _ in range(channels)]
    scaled = np.column_stack(slow) + 0.1 * rng.standard_normal((samples, channels))
    values, recipe = model.recipe.scaler.unscale(scaled), model.recipe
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


def _runner(path: Path) -> Runner:
    session = onnxruntime.InferenceSession(path)
    names = [given.name for given in session.get_inputs()]
    return lambda *arrays: session.run(None, dict(zip(names, arrays, strict=True)))


def _accept(model: Model, path: Path, got: Array, wanted: Array) -> float:
    scaler = model.recipe.target_scaler
    differences = np.abs(got - wanted) / (scaler.spread if scaler else 1)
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


def _whole(model: Model, out: Path) -> dict[Path, float]:
    """The whole-shot graph of a fast model, or the window graph of any other."""
    recipe, network = model.recipe, model.network
    kind: Any = (
        StateShot
        if isinstance(network, FastState)
        else ResponseShot
        if isinstance(network, FastResponse)
        else Windows
    )
    graph = kind(model.card, network)
    rows = {StateShot: (recipe.stride,), ResponseShot: (), Windows: (recipe.window,)}[kind]

    def example(count: int) -> Array:
        return _probe(model, count * int(np.prod(rows)), count).reshape(count, *rows, -1)

    path = out / ("windows.onnx" if kind is Windows else "shot.onnx")
    outputs = ["probabilities"] if recipe.task == "state" else ["targets"]
    outputs += ["half_widths"] * (kind is ResponseShot)
    traced, checked = (example(2), example(3)) if kind is Windows else (example(300), example(1501))
    scaled = recipe.scaler.scale(checked.reshape(-1, len(model.inputs)))
    with torch.no_grad(), writing(path) as partial:
        if isinstance(network, FastState):
            raw = network.decide(scaled, np.arange(len(checked)))
        elif isinstance(network, FastResponse):
            raw = torch.from_numpy(network.curves(scaled).values)
        else:
            windows = torch.from_numpy(scaled.reshape(checked.shape))
            raw = network(windows.mT if recipe.task == "state" else windows)
        trace(graph, partial, {"inputs": traced}, outputs, "count")
        return {path: _accept(model, path, _runner(partial)(checked)[0], graph.finish(raw).numpy())}


def _step(model: Model, out: Path, with_c: bool) -> dict[Path, float]:
    recipe, stream = model.recipe, model.stream()
    factor = stream.rate / recipe.preprocessing.rate
    if abs(factor - round(factor)) > 1e-4 * factor or round(factor) < 1:
        raise ShotflowError("the step needs a raw rate that is a multiple of preprocessing.rate")
    timing, taps = timing_and_taps(recipe, stream.rate)
    graph = StateStep(model.card, model.network, timing, torch.from_numpy(taps.copy()))
    # Drawn on the grid, so that the filter leaves the probe its fluctuations.
    values = _probe(model, 900 * recipe.stride, 0).repeat(timing.factor, 0)
    gains, offsets = raw_conversions(recipe)
    raw = ((values - offsets) / gains).astype(np.float32)
    # The last third holds faults: a wild sample, a gap, and a channel that sticks.
    raw[600 * stream.stride, 0] = 1e30
    raw[650 * stream.stride : 670 * stream.stride, -1] = np.nan
    raw[700 * stream.stride : 800 * stream.stride, 0] = raw[700 * stream.stride, 0]
    wanted, strides = stream.step(raw), raw.reshape(-1, stream.stride, raw.shape[1])
    start = np.zeros(sum(graph.sizes), np.float32)

    def check(path: Path, run: Runner) -> float:
        state, got = start, []
        for samples in strides:
            probabilities, _, state = run(samples, state)
            got.append(probabilities)
        return _accept(model, path, np.array(got), wanted)

    path, example = out / "step.onnx", {"samples": strides[0], "state": start}
    with torch.no_grad(), writing(path) as partial:
        trace(graph, partial, example, ["probabilities", "valid", "next_state"], None)
        errors = {path: check(path, _runner(partial))}
    if with_c:
        with writing(out / "step.c") as partial:
            generate(path, partial)
            with compiled(partial, [len(model.outputs), 1, len(start)]) as run:
                errors[out / "step.c"] = check(out / "step.c", run)
    return errors


def export(model: Model, out: Path, with_c: bool = False) -> dict[Path, float]:
    """Write the exports to `out`, and return each file's greatest difference from the model."""
    streams = isinstance(model.network, FastState) and not model.recipe.offline
    if with_c and not streams:
        raise ShotflowError(
            "C is written for the stream step, which needs a causal fast state model"
        )
    names = ["shot.onnx", "step.onnx"] if streams else []
    for name in [*names, "step.c"] if with_c else names:
        require_replaceable(out / name)
    return _whole(model, out) | (_step(model, out, with_c) if streams else {})
