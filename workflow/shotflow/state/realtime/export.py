"""Write a state model as ONNX, and the step of its stream as C."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from shotflow.errors import ShotflowError
from shotflow.models.export.write import Runner, accept, onnx_runner, probe, trace, write_graph
from shotflow.owned import require_replaceable, writing
from shotflow.state.models.fast import FastNetwork
from shotflow.state.realtime.c_code import compiled, generate
from shotflow.state.realtime.conditioning import raw_conversions, timing_and_taps
from shotflow.state.realtime.graphs import StateShot, StateWindows
from shotflow.state.realtime.step import StateStep
from shotflow.state.windowed import WindowNetwork

if TYPE_CHECKING:
    from shotflow.state.model import StateModel


def _whole_shot(model: StateModel, out: Path) -> dict[Path, float]:
    def logits(strides: Tensor) -> Tensor:
        return model.network.decide(strides.flatten(0, 1).numpy(), np.arange(len(strides)))

    graph, row = StateShot(model.card, model.network), (model.recipe.stride,)
    return write_graph(graph, out / "shot.onnx", ["probabilities"], row, (300, 1501), logits)


def _windows(model: StateModel, out: Path) -> dict[Path, float]:
    def logits(windows: Tensor) -> Tensor:
        return model.network(windows.mT)

    graph, row = StateWindows(model.card, model.network), (model.recipe.window,)
    return write_graph(graph, out / "windows.onnx", ["probabilities"], row, (2, 3), logits)


def _step(model: StateModel, out: Path, with_c: bool) -> dict[Path, float]:
    recipe, stream = model.recipe, model.stream()
    factor = stream.rate / recipe.preprocessing.rate
    if abs(factor - round(factor)) > 1e-4 * factor or round(factor) < 1:
        raise ShotflowError("the step needs a raw rate that is a multiple of preprocessing.rate")
    timing, taps = timing_and_taps(recipe, stream.rate)
    graph = StateStep(model.card, model.network, timing, torch.from_numpy(taps.copy()))
    # Drawn on the grid, so that the filter leaves the probe its fluctuations.
    values = probe(recipe, 900 * recipe.stride, 0).repeat(timing.factor, 0)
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
        return accept(path, np.array(got), wanted)

    path, example = out / "step.onnx", {"samples": strides[0], "state": start}
    with torch.no_grad(), writing(path) as partial:
        trace(graph, partial, example, ["probabilities", "valid", "next_state"], None)
        errors = {path: check(path, onnx_runner(partial))}
    if with_c:
        with writing(out / "step.c") as partial:
            generate(path, partial)
            with compiled(partial, [len(model.outputs), 1, len(start)]) as run:
                errors[out / "step.c"] = check(out / "step.c", run)
    return errors


def export(model: StateModel, out: Path, with_c: bool) -> dict[Path, float]:
    """Write the exports to `out`, and return each file's greatest difference from the model."""
    is_fast = isinstance(model.network, FastNetwork)
    if is_fast and model.recipe.causal:
        for name in ["shot.onnx", "step.onnx"]:
            require_replaceable(out / name)
        if with_c:
            require_replaceable(out / "step.c")
        return _whole_shot(model, out) | _step(model, out, with_c)
    if with_c:
        raise ShotflowError(
            "C is written for the stream step, which needs a causal fast state model"
        )
    if is_fast:
        return _whole_shot(model, out)
    if isinstance(model.network, WindowNetwork):
        return _windows(model, out)
    raise ShotflowError("only the fast family and subclasses of WindowNetwork can be exported")
