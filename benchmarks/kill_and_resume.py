"""Kill the whole workflow at random moments, resume it, and compare with an unbroken run.

python benchmarks/kill_and_resume.py [--kills 30] [--per-run 3]
"""

import argparse
import contextlib
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import yaml

TRAINING = {"steps": 120, "checks": 3, "checkpoint_every": "0.2 s"}
MODELS = {"fast": {"training": TRAINING, "search": {"trials": 3, "steps": 60}}}
STUDIES = {
    "state": {
        "preset": "compass-simulated",
        "shots": {
            "simulate": {"count": 6, "test": 2, "unlabelled": 0, "duration": "20 ms"},
            "batch": 4,
        },
        "models": MODELS,
    },
    "response": {
        "preset": "west-simulated",
        "shots": {"simulate": {"count": 20, "duration": "5 s"}, "batch": 8},
        "models": MODELS,
    },
}


def start(folder: Path, cores: int) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-c", "from shotflow.cli import main; main()", "run"]
    with (folder / "log").open("wb") as log:
        options = ["--config", "config.yaml", "--", "--cores", str(cores)]
        return subprocess.Popen(command + options, cwd=folder, stdout=log, stderr=log)


def finish(folder: Path, cores: int) -> dict[str, bytes]:
    """Run to the end, and return the metrics, the tables and the weights."""
    if start(folder, cores).wait():
        raise RuntimeError((folder / "log").read_text()[-3000:])
    patterns = ("*/metrics.json", "*/tables/*", "*/model/weights.safetensors")
    files = [file for pattern in patterns for file in (folder / "results").glob(pattern)]
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def kill_tree(run: subprocess.Popen[bytes]) -> list[str]:
    """SIGKILL the run and all below it. Returns the stages that were running."""
    root, stages = psutil.Process(run.pid), set()
    root.suspend()
    for process in [*root.children(recursive=True), root]:
        with contextlib.suppress(psutil.Error):
            stages |= set(re.findall(r"pipeline\.stages (\w+)", " ".join(process.cmdline())))
            process.kill()
    run.wait()
    return sorted(stages)


def kill_after(folder: Path, jobs: int, pause: float) -> list[str]:
    """Kill a run `pause` seconds after this many jobs have begun."""
    run = start(folder, 2)
    while run.poll() is None and jobs_begun(folder) < jobs:
        time.sleep(0.05)
    time.sleep(pause)
    return kill_tree(run) if run.poll() is None else ["(it had finished)"]


def jobs_begun(folder: Path) -> int:
    """Each stage's job opens its log as it starts."""
    return len(list(folder.glob("results/*/logs/*.log")))


def check(task: str, kills: int, per_run: int, seed: int = 0) -> bool:
    """Whether every resumed run equals an unbroken one, which has one core where they have two."""
    rng, same = random.Random(seed), True
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "config.yaml").write_text(yaml.safe_dump({"studies": {task: STUDIES[task]}}))
        wanted, jobs = finish(folder, 1), jobs_begun(folder)
        # One kill in each equal share of the jobs, so that they spread over all stages.
        moments = [int((k + rng.random()) * (jobs + 1) / kills) for k in range(kills)]
        runs = -(-kills // per_run)
        for first in range(runs):
            shutil.rmtree(folder / "results")
            hit = [kill_after(folder, at, rng.uniform(0.1, 1.5)) for at in moments[first::runs]]
            equal = finish(folder, 2) == wanted
            same &= equal
            print(f"{task}: killed in {hit}: {'same' if equal else 'DIFFERENT'}", flush=True)
    return same


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument("--per-run", type=int, default=3, help="kills before a run may finish")
    given = parser.parse_args()
    outcomes = [check(task, given.kills // 2, given.per_run) for task in STUDIES]
    sys.exit(not all(outcomes))
