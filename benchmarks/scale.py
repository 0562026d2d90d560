"""Time and peak memory of each stage at the default size and ten times it, and a large archive.

python benchmarks/scale.py
"""

import contextlib
import re
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import yaml

from shotflow.pipeline.config import load

ARCHIVE_SHOTS = 20_000


def watch(folder: Path, studies: dict[str, Any], *extra: str) -> dict[str, tuple[float, float]]:
    """Run the workflow. Gives each stage's CPU seconds and greatest resident MB, by sampling."""
    (folder / "config.yaml").write_text(yaml.safe_dump({"studies": studies}))
    command = [
        Path(sys.executable).with_name("shotflow"),
        "run",
        "--config",
        "config.yaml",
        "--",
        *extra,
    ]
    jobs: dict[tuple[str, int], tuple[float, float]] = {}
    began, most = time.perf_counter(), 0.0
    with (
        (folder / "log").open("w") as log,
        psutil.Popen(command, cwd=folder, stdout=log, stderr=log) as run,
    ):
        while run.poll() is None:
            total = 0.0
            with contextlib.suppress(psutil.Error):
                for process in [run, *run.children(recursive=True)]:
                    words, memory = process.cmdline(), process.memory_info().rss / 1e6
                    total += memory
                    if words[1:3] == ["-m", "shotflow.pipeline.stages"]:
                        key = (f"{re.split('/', words[4])[0]} {words[3]}", process.pid)
                        jobs[key] = (
                            sum(process.cpu_times()[:2]),
                            max(memory, jobs.get(key, (0, 0))[1]),
                        )
            most = max(most, total)
            time.sleep(0.05)
    if run.returncode:
        raise RuntimeError((folder / "log").read_text()[-3000:])
    stages: dict[str, tuple[float, float]] = defaultdict(lambda: (0.0, 0.0))
    for (stage, _), (seconds, memory) in jobs.items():
        stages[stage] = (stages[stage][0] + seconds, max(stages[stage][1], memory))
    return stages | {"whole run, wall time": (time.perf_counter() - began, most)}


def default_times(factor: int) -> dict[str, tuple[float, float]]:
    presets, studies = {"state": "compass-simulated", "response": "west-simulated"}, {}
    for name, preset in presets.items():
        simulation = load(preset=preset).studies[preset].shots.simulate
        counts = {key: factor * getattr(simulation, key) for key in ("count", "test", "unlabelled")}
        studies[name] = {"preset": preset, "shots": {"simulate": counts}}
    with tempfile.TemporaryDirectory() as folder:
        return watch(Path(folder), studies)


def archive() -> None:
    """Shots of the size of the public COMPASS D-alpha files: 2,500 samples of one channel."""
    rng, samples = np.random.default_rng(0), np.arange(2500)
    with tempfile.TemporaryDirectory() as name:
        (raw := Path(name, "raw")).mkdir()
        for shot in range(1, ARCHIVE_SHOTS + 1):
            np.save(
                raw / f"{shot}.npy", [1000 + samples / 20, rng.random(2500), samples // 500 % 2]
            )
        shots = {"data": "raw", "sheet": None, "pattern": "{shot}.npy", "batch": 200}
        studies = {"archive": {"preset": "compass-dalpha", "shots": shots}}
        dry = watch(Path(name), studies, "--dry-run")["whole run, wall time"][0]
        stages = watch(Path(name), studies, "--until", "build_dataset")
        inodes = len(list(Path(name, "results", "archive", "stores").rglob("*")))
    print(f"{ARCHIVE_SHOTS:,} shots: the DAG in {dry:.1f} s, the stores in {inodes:,} inodes")
    for stage, (seconds, memory) in stages.items():
        print(f"  {stage}: {seconds:.0f} s, {memory:.0f} MB")


if __name__ == "__main__":
    small, large = default_times(1), default_times(10)
    print("| stage | s | s, 10x | MB | MB, 10x |\n|---|---|---|---|---|")
    for stage in sorted(small):
        print(
            f"| {stage} | "
            + " | ".join(f"{run[stage][k]:.0f}" for k in (0, 1) for run in (small, large))
            + " |"
        )
    archive()
