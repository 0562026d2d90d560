"""Prediction with the default run's two models, beside the papers' models, all on one core.

The papers' models are untrained, which does not change their speed. Each runs in torch and in
ONNX Runtime, at its best batch size, and the quicker counts.
"""

import itertools
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnxruntime
import torch
import xarray as xr

import shotflow
from shotflow.datasets.windows import covering_starts, cut
from shotflow.models.export.graphs import Graph
from shotflow.models.export.write import trace
from shotflow.models.model import Model
from shotflow.shots.shot import Shot, Trace
from shotflow.simulate import compass, west
from shotflow.training.networks import build_network
from timing import Row, median, row, timings

UNSEEN_SEED = 987
Runner = Callable[[np.ndarray], object]


class Bare(Graph):
    """A network alone. An export also scales its inputs and tests them, which would slow a peer."""

    def forward(self, windows: torch.Tensor) -> torch.Tensor:
        return self.network(windows.transpose(1, 2) if self.recipe.task == "state" else windows)


def paper_runners(like: Model, family: str, **params: object) -> dict[str, Runner]:
    """Functions from a batch of windows (window, time, input) to the paper's model's outputs."""
    network = build_network(like.recipe, family, params).eval().requires_grad_(False)
    bare = Bare(like.card, network)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    example = {"inputs": np.zeros((2, like.recipe.window, network.n_inputs), np.float32)}
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        trace(bare, path := Path(folder, "bare.onnx"), example, ["outputs"], "count")
        session = onnxruntime.InferenceSession(path, options)

    torch.backends.mha.set_fastpath_enabled(False)  # it is the slower way for long, masked windows
    return {
        "torch": lambda windows: bare(torch.from_numpy(windows)),
        "ONNX Runtime": lambda windows: session.run(None, {"inputs": windows}),
    }


def per_window(
    name: str, runners: dict[str, Runner], windows: np.ndarray, sizes: list[int], repeats: int
) -> dict[str, float]:
    return {
        f"{name} in {runtime}": min(
            median(lambda n=n, run=run: run(windows[:n]), repeats) / n for n in sizes
        )
        for runtime, run in runners.items()
    }


def state_rows(model: Model) -> Iterator[Row]:
    signals = compass.simulate_shot(np.random.default_rng(UNSEEN_SEED), 0.3)[0]
    raw = np.column_stack(list(signals.values())).astype(np.float32)
    time = np.arange(len(raw)) / 2e6
    shot = Shot("1", {name: Trace(time, raw[:, n].copy()) for n, name in enumerate(signals)})
    windows = cut(model.prepare(shot).inputs, np.arange(64) * 10, model.recipe.window)
    # The smaller of the paper's two sizes, with 300,740 weights.
    runners = paper_runners(model, "inception", bottleneck=32)

    stream = model.stream()
    strides = itertools.cycle(raw[: len(raw) // 100 * 100].reshape(-1, 100, 5))
    ours = timings(lambda: stream.step(next(strides)), 100_000)
    peers = per_window("InceptionTime", runners, windows, [1], 300)
    yield row("one decision from raw 2 MHz samples, median", "us", np.median(ours), peers)
    yield row("the same, 99th percentile", "us", np.quantile(ours, 0.99))

    decisions = len(raw) // 100
    peers = per_window("InceptionTime", runners, windows, [4, 16, 64], 10)
    peers = {name: seconds * decisions for name, seconds in peers.items()}
    work = f"label a {len(raw) / 2e3:.0f} ms shot from raw 2 MHz arrays"
    yield row(work, "ms", median(lambda: model.run(shot), 20), peers)


def response_rows(model: Model) -> Iterator[Row]:
    signals = west.simulate_shot(np.random.default_rng(UNSEEN_SEED), 30.0, "lh", False)
    time = signals["ip_ref"][0]
    arrays = {name: ("time", signals[name][1].astype(np.float32)) for name in model.inputs}
    dataset = xr.Dataset(arrays, {"time": time})
    inputs, recipe = model.prepare(model.read(dataset)).inputs, model.recipe
    windows = cut(inputs, covering_starts(len(inputs), recipe.window, recipe.stride), recipe.window)
    peers = per_window(
        "the transformer", paper_runners(model, "encoder_decoder"), windows, [1, 4], 5
    )
    peers = {name: seconds * len(windows) for name, seconds in peers.items()}
    work = "a 30 s discharge, 19 raw arrays to physical units, intervals and flags"
    yield row(work, "ms", median(lambda: model.predict(dataset), 100), peers)
    with tempfile.TemporaryDirectory() as folder:
        west.write_shot(Path(folder, "1.h5"), 1, np.random.default_rng(UNSEEN_SEED), 30.0)
        schedule = {"from_shot": f"{folder}/1.h5", "scale": {"ne_line": "k"}}
        planner = model.plan(
            schedule | {"parameters": {"k": {"value": 1, "low": 0.8, "high": 1.2}}}
        )
    length = planner.shot().signals["ip_ref"].time[-1]
    seconds = median(lambda: planner.scan({"k": 200}), 1) * 5 * 30 / length
    yield row("scan 1,000 schedules of 30 s, 19 inputs at 1 kHz", "s", seconds)


def command_rows(results: Path) -> Iterator[Row]:
    def seconds(*arguments: object) -> float:
        command = [Path(sys.executable).with_name("shotflow"), *map(str, arguments)]
        return median(lambda: subprocess.run(command, check=True, capture_output=True), 5)

    for task, file in (("state", "supervised/sim-1.csv"), ("response", "1.h5")):
        with tempfile.TemporaryDirectory() as out:
            taken = seconds(
                "predict", results / task, results / task / "simulated" / file, "--out", out
            )
        yield row(f"`shotflow predict` on one {task} shot, whole process", "s", taken)
    yield row("`shotflow --help`", "s", seconds("--help"))


def run(results: Path) -> Iterator[Row]:
    """`results` holds the default run."""
    torch.set_num_threads(1)
    yield from state_rows(shotflow.load(results / "state"))
    yield from response_rows(shotflow.load(results / "response"))
    yield from command_rows(results)
