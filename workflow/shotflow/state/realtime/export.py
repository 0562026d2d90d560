"""Write a state model as ONNX, and the step of its stream as C."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from shotflow.errors import ShotflowError
from shotflow.models.export.probe import probe
from shotflow.models.export.write import Runner, accept, onnx_runner, trace, write_graph
from shotflow.owned import require_replaceable, writing
from shotflow.shots.shot import Array
from shotflow.state.models.fast import FastNetwork
from shotflow.state.realtime.c_code import compiled, generate
from shotflow.state.realtime.cleaning import raw_conversions
from shotflow.state.realtime.graphs import StateShot, StateWindows
from shotflow.state.realtime.resampling import timing_of
from shotflow.state.realtime.step import StateStep
from shotflow.state.recipe import StateRecipe
from shotflow.state.windowed import WindowNetwork

if TYPE_CHECKING:
    from shotflow.state.model import StateModel


def _whole_shot(model: StateModel, out: Path) -> dict[Path, float]:
    def logits(strides: Tensor) -> Tensor:
        return model.network.decide(strides.flatten(0, 1).numpy(), np.arange(len(strides)))

    return write_graph(
        StateShot(model.card, model.network),
        out / "shot.onnx",
        outputs=["probabilities"],
        row_shape=(model.recipe.stride,),
        counts=(300, 1501),
        own_outputs=logits,
    )


def _windows(model: StateModel, out: Path) -> dict[Path, float]:
    def logits(windows: Tensor) -> Tensor:
        return model.network(windows.mT)

    return write_graph(
        StateWindows(model.card, model.network),
        out / "windows.onnx",
        outputs=["probabilities"],
        row_shape=(model.recipe.window,),
        counts=(2, 3),
        own_outputs=logits,
    )


def _raw_probe(recipe: StateRecipe, factor: int) -> Array:
    """900 strides of raw samples. The last third has a wild one, a gap, and a stuck channel."""
    # Drawn on the grid, so that the filter leaves the probe its fluctuations.
    values = probe(recipe, 900 * recipe.stride, seed=0).repeat(factor, 0)
    gains, offsets = raw_conversions(recipe)
    raw = ((values - offsets) / gains).astype(np.float32)
    stride = recipe.stride * factor
    raw[600 * stride, 0] = 1e30
    raw[650 * stride : 670 * stride, -1] = np.nan
    raw[700 * stride : 800 * stride, 0] = raw[700 * stride, 0]
    return raw


def _step(model: StateModel, out: Path, with_c: bool) -> dict[Path, float]:
    assert isinstance(model.network, FastNetwork)
    recipe, stream = model.recipe, model.stream()
    factor = stream.rate / recipe.preprocessing.rate
    if abs(factor - round(factor)) > 1e-4 * factor or round(factor) < 1:
        raise ShotflowError("the step needs a raw rate that is a multiple of preprocessing.rate")
    timing = timing_of(recipe, stream.rate)
    graph = StateStep(model.card, model.network, timing)
    raw = _raw_probe(recipe, timing.factor)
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
        trace(graph, partial, example, ["probabilities", "valid", "next_state"], axis=None)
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
