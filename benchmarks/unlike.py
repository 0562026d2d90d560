"""How often limits that were fitted on one machine's D-alpha flag a shot as unlike training.

python benchmarks/unlike.py DATA

DATA holds compass/, tcv-lhd/, mast/ and globus-m2/. Each trace is resampled to the model's rate.
Only the test of its fluctuations counts here, which no change of gain can hide from.
"""

import sys
from pathlib import Path

import numpy as np

from shotflow.config.datasets import Preprocessing
from shotflow.config.signals import Layout, Signal
from shotflow.datasets.limits.envelope import RARE
from shotflow.datasets.limits.texture import Texture
from shotflow.shots.reading.read import read_shot
from shotflow.shots.resample import to_grid
from shotflow.shots.shot import Array, Shot

SPLITS = 24
MAST_CHORDS = ("tangential", "mid_plane_center", "mid_plane_wide")
MODELS = [("COMPASS", "20 kHz", 64), ("COMPASS", "20 kHz", 12), ("TCV", "10 kHz", 12)]


def read(folder: Path, pattern: str, path: str, time_unit: str) -> list[Shot]:
    layout = Layout(time_unit=time_unit, inputs={"light": Signal(path=path, file_unit="1")})
    return [read_shot(file, layout) for file in sorted(folder.glob(pattern))]


def on_grid(shots: list[Shot], rate: str) -> list[Array]:
    settings = Preprocessing.model_validate({"rate": rate})
    return [to_grid(shot, {"light": Signal()}, settings, True).values[:, 0] for shot in shots]


def flagged(traces: dict[str, list[Array]], home: str, count: int, seed: int) -> list[float]:
    """The share of each machine's traces that is flagged, of those that training did not see."""
    order = np.random.default_rng(seed).permutation(len(traces[home]))
    texture = Texture.fit([traces[home][at] for at in order[:count]], RARE)
    assert texture
    unseen = traces | {home: [traces[home][at] for at in order[count:]]}
    return [np.mean([texture.excludes(values) for values in own]) for own in unseen.values()]


if __name__ == "__main__":
    data = Path(sys.argv[1])
    machines = {
        "COMPASS": read(data / "compass", "*.npy", "1", "ms"),
        "TCV": read(data / "tcv-lhd", "[0-9]*.csv", "PD", "s"),
        "MAST": [
            shot
            for chord in MAST_CHORDS
            for shot in read(data / "mast", "*.zarr", f"dalpha/dalpha_{chord}", "s")
        ],
        "Globus-M2": read(data / "globus-m2", "*.csv", "ch1", "ms"),
    }
    for home, rate, count in MODELS:
        traces = {machine: on_grid(shots, rate) for machine, shots in machines.items()}
        shares = np.mean([flagged(traces, home, count, seed) for seed in range(SPLITS)], axis=0)
        cells = [f"{machine} {share:.0%}" for machine, share in zip(traces, shares, strict=True)]
        print(f"{home}, {count} training shots: {', '.join(cells)}")
