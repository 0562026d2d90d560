"""Ingest of 2 MHz, five-channel CSV shots, against pandas with scipy.signal.decimate.

Ours does more than the peer: it also checks, hashes and stores each shot at its full rate.
Times are CPU times of a job under way: loading the libraries is left out on both sides.
"""

import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from shotflow.config.datasets import Preprocessing
from shotflow.config.shots import Shots
from shotflow.config.signals import Layout
from shotflow.shots.ingest import ingest_shots
from shotflow.shots.reading.read import read_shot
from shotflow.shots.resample import to_grid
from shotflow.shots.store import Store
from shotflow.simulate.compass import write_shot

CHANNELS = ("D_alpha", "IPR1", "IPR9", "IPR14", "McB2")
CODES = {0: "H", 1: "L", 2: "ELM_leading", 3: "ELM_trailing"}
LAYOUT = Layout.model_validate(
    {"time_unit": "ms", "inputs": {name: {} for name in CHANNELS}, "labels": {"codes": CODES}}
)
GRID = Preprocessing.model_validate({"rate": "200 kHz"})
SHOTS, REPEATS = 12, 3


def _ingest(folder: Path) -> None:
    store = Path(tempfile.mkdtemp(dir=folder), "store.zarr")
    ingest_shots(Shots(data=str(folder), pattern="{shot}.csv"), LAYOUT, store)
    assert not Store(store).rejected


def _read_and_decimate(folder: Path) -> None:
    for file in folder.glob("*.csv"):
        to_grid(read_shot(file, LAYOUT), LAYOUT.inputs, GRID, causal=True)


def _peer(folder: Path) -> None:
    import pandas as pd
    from scipy.signal import decimate

    for file in folder.glob("*.csv"):
        decimate(pd.read_csv(file)[list(CHANNELS)].to_numpy(), 10, axis=0)


def _milliseconds(works: list[Callable[[Path], None]], folder: Path) -> list[float]:
    """The best time a shot of each work. They take turns, so that load weighs on all alike."""
    times = np.empty((REPEATS + 1, len(works)))
    for repeat, at in np.ndindex(times.shape):
        with threadpool_limits(1):  # as in a job of the workflow
            start = time.process_time()
            works[at](folder)
            times[repeat, at] = time.process_time() - start
    return list(times.min(0) * 1e3 / SHOTS)


def _peak_megabytes(folder: Path) -> float:
    _ingest(folder)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _copies(shot: Path, count: int) -> Path:
    folder = shot.parent / str(count)
    folder.mkdir()
    for number in range(count):
        (folder / f"{number}.csv").hardlink_to(shot)
    return folder


def run() -> list[dict]:
    """`ratio` is the peer's figure over ours."""
    with tempfile.TemporaryDirectory() as scratch:
        shot = Path(scratch, "shot.csv")
        write_shot(shot, 1, np.random.default_rng(0), 0.14, labelled=True)
        stored, read, peer = _milliseconds(
            [_ingest, _read_and_decimate, _peer], _copies(shot, SHOTS)
        )
        fresh = multiprocessing.get_context("forkserver")
        with ProcessPoolExecutor(1, fresh, max_tasks_per_child=1) as pool:
            few, many = pool.map(_peak_megabytes, [_copies(shot, 20), _copies(shot, 80)])
    pandas = "pandas read_csv + scipy decimate"
    rows = [
        ("ingest a 2 MHz, 5-channel CSV into a store", stored, peer, pandas, "ms a shot"),
        ("read that CSV and decimate it to 200 kHz", read, peer, pandas, "ms a shot"),
        ("peak memory of ingest, 80 shots", many, few, "the same, 20 shots", "MB"),
    ]
    keys = ("work", "ours", "peer", "peer_name", "unit")
    return [dict(zip(keys, row, strict=True)) | {"ratio": row[2] / row[1]} for row in rows]


if __name__ == "__main__":
    for row in run():
        print("{work}: {ours:.0f} {unit}; {peer_name}: {peer:.0f}; ratio {ratio:.2f}".format(**row))
