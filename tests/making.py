"""Small shots, recipes and models, made in memory."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch

from shotflow.datasets.limits.envelope import Envelope
from shotflow.datasets.scaler import Scaler
from shotflow.pipeline.config import resolve
from shotflow.shots.ingest import ingest_shots
from shotflow.shots.shot import Shot, Trace
from shotflow.tasks import find_task
from shotflow.training.data import build_dataset
from shotflow.training.networks import build_network

REPO = Path(__file__).parents[1]
CLASSES = ("L", "H", "ELM_leading", "ELM_trailing")


def shotflow(*arguments, cwd=None, ok=True):
    """Run the command as a user would, and return all that it printed."""
    command = [Path(sys.executable).with_name("shotflow"), *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    printed = done.stdout + done.stderr
    assert ok is None or (done.returncode == 0) == ok, printed[-4000:]
    assert "Traceback" not in printed, printed[-4000:]
    return printed


def recipe(task="state", channels=2, raw_rate=2e5, signal=None, **preprocessing):
    inputs = {f"in{number}": signal or {} for number in range(channels)}
    if task == "state":
        own = {"signals": {"inputs": inputs, "labels": {"codes": dict(enumerate(CLASSES))}}}
    else:
        own = {
            "signals": {"inputs": inputs, "targets": {"a": {"unit": "J"}, "b": {}}},
            "target_scaler": Scaler(centre=(3, 0), spread=(2, 1), knee=(0, 0)),
            "log_targets": ((1.0, 0.5), None),
        }
    knees = (0.1,) + (0,) * (channels - 1)
    return find_task(task).recipe_type(
        preprocessing={"rate": "20 kHz"} | preprocessing,
        scaler=Scaler(centre=(0.3,) * channels, spread=(1.5,) * channels, knee=knees),
        envelope=Envelope.fit(
            [np.full((9, channels), v) for v in (-9.0, 9.0)], np.zeros(channels), 1
        ),
        raw_rates=(raw_rate,) * channels,
        raw_gains=(1,) * channels,
        **own,
    )


def untrained(recipe, family="fast", **params):
    torch.manual_seed(0)
    network = build_network(recipe, family, params).eval().requires_grad_(False)
    task = find_task(recipe.task)
    card = task.card_type(recipe=recipe, family=family, params=params)
    return task.model_type()(card, network)


def as_shot(samples, rate, start=1.0):
    time = start + np.arange(len(samples)) / rate
    return Shot("1", {f"in{n}": Trace(time, column.copy()) for n, column in enumerate(samples.T)})


def wandering(count, channels=2, seed=0):
    noise = np.random.default_rng(seed).normal(size=(count, channels))
    return (np.sin(np.cumsum(noise, 0) / 9) + 0.3 * noise).astype(np.float32)


def probabilities(columns):
    return np.column_stack([columns[f"p_{name}"] for name in CLASSES])


def write_shots(folder, count=10, change=None):
    """CSV shots in which H-mode is the lower level. `change(shot, signal)` may alter one."""
    folder.mkdir(parents=True, exist_ok=True)
    for shot in range(1, count + 1):
        rng = np.random.default_rng(shot)
        labels = (np.arange(300) // rng.integers(30, 60)) % 2
        signal = 2.0 - labels + 0.2 * rng.normal(size=300)
        signal = change(shot, signal) if change else signal
        rows = np.column_stack([np.arange(300) * 0.05, signal, labels])
        np.savetxt(
            folder / f"{shot}.csv", rows, "%.5f", ",", header="time,light,labels", comments=""
        )
    return folder


def study_of(data, **changes):
    """The config of a study of `write_shots`' files."""
    model = {
        "params": {"width": 16, "layers": 2, "memory": 4, "segment": 64},
        "training": {"steps": 40, "checks": 4},
        "search": {"trials": 1},
    }
    return {
        "task": "state",
        "shots": {"data": os.fspath(data), "pattern": "{shot}.csv"},
        "signals": {
            "time_unit": "ms",
            "inputs": {"light": {}},
            "labels": {"codes": {0: "L", 1: "H"}},
        },
        "split": {"by": "chronological"},
        "preprocessing": {"rate": "20 kHz", "delay": "100 us"},
        "models": {"fast": model},
    } | changes


def checked(study):
    return resolve({"studies": {"study": study}}).studies["study"]


def dataset_of(data, out, **changes):
    """Call the first two stages without Snakemake."""
    study = checked(study_of(data, **changes))
    ingest_shots(study.shots, study.signals, out / "store.zarr")
    build_dataset(study, [out / "store.zarr"], out / "dataset")
    return study, out / "dataset"
