"""Training time to reach each peer's best validation F1 on the real COMPASS shots.

Our time is that of the shortest of a ladder of runs, each from nothing, that gets there.
"""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import torch

from shotflow.config.models import ModelSettings
from shotflow.models.network import TrainingShots
from shotflow.pipeline.config import load
from shotflow.shots.ingest import ingest_shots
from shotflow.state.recipe import LabelledShot
from shotflow.tasks import open_dataset
from shotflow.training.data import build_dataset
from shotflow.training.loop import train
from shotflow.training.networks import build_network
from shotflow.training.settings import final_settings
from timing import Row, row

PEERS = {
    "inception": "tsai's InceptionTime",
    "minirocket": "aeon's MiniRocket",
    "trees": "boosted trees",
}
LADDER = (40, 55, 75, 100, 130, 170, 220, 300, 400, 550, 750, 1000, 1500)
SHORT_RUN = {
    "params": {"layers": 5, "dropout": 0},
    "training": {"learning_rate": 0.02, "checks": 1},
}
MARGIN, THINNING = 200, 5  # samples held at a shot's ends; every fifth validation label is scored


def _for_peers(name: str, shots: list[LabelledShot], delay: int) -> dict[str, np.ndarray]:
    signal = np.concatenate([np.pad(shot.inputs[:, 0], MARGIN, "edge") for shot in shots])
    labels = np.concatenate([np.pad(shot.labels, MARGIN, constant_values=-1) for shot in shots])
    known = np.flatnonzero(labels >= 0)
    return {
        name: signal,
        f"{name}_ends": known + delay,
        f"{name}_labels": labels[known].astype(int),
    }


def run(compass: Path, peer_python: str) -> Iterator[Row]:
    study = load(preset="compass-dalpha", data=str(compass)).studies["compass-dalpha"]
    with tempfile.TemporaryDirectory() as name:
        store, folder, windows = (Path(name, part) for part in ("s.zarr", "dataset", "peers.npz"))
        ingest_shots(study.shots, study.signals, store)
        build_dataset(study, [store], folder)
        data = open_dataset(folder)
        validation = [
            replace(shot, labels=np.where(np.arange(len(shot.labels)) % THINNING, -1, shot.labels))
            for shot in data.validation
        ]
        delay = data.recipe.delay
        np.savez(
            windows,
            **_for_peers("train", data.train, delay),
            **_for_peers("validation", validation, delay),
        )

        @cache
        def ours(steps: int) -> tuple[float, float]:
            params, training = final_settings("state", ModelSettings(**SHORT_RUN), {"steps": steps})
            torch.manual_seed(0)
            began, network = (
                time.perf_counter(),
                build_network(data.recipe, "fast", params.model_dump()),
            )
            train(network, TrainingShots(data.train, []), lambda: 0.0, training, 0)
            spent = time.perf_counter() - began
            return 1 - network.validation_loss(validation), spent

        ours(2)  # compiles
        for key, peer in PEERS.items():
            command = [peer_python, str(Path(__file__).with_name("peers.py")), key, str(windows)]
            target, theirs = json.loads(subprocess.check_output(command).splitlines()[-1])
            spent = next((ours(steps)[1] for steps in LADDER if ours(steps)[0] >= target), np.inf)
            yield row(f"train to a validation F1 of {target:.3f}", "s", spent, {peer: theirs})
