"""The CPU time of comparing a finished study's shots, beside that of its ingest jobs.

python benchmarks/screening.py results/STUDY...
"""

import resource
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

from shotflow.config.signals import Layout
from shotflow.datasets.fingerprint import fingerprint, twin_groups
from shotflow.datasets.screening.odd_shots import find_odd_shots
from shotflow.datasets.screening.profile import profiles_of
from shotflow.datasets.screening.survey import stored_shots
from shotflow.shots.shot import Shot
from shotflow.tasks import open_dataset

REPEATS = 3


def _children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def ingest_seconds(study: Path) -> float:
    began = _children()
    for settings in study.glob("work/settings/ingest_shots-*/*.json"):
        with tempfile.TemporaryDirectory() as folder:
            options = ["--batch", settings.parent.name.removeprefix("ingest_shots-")]
            command = [sys.executable, "-m", "shotflow.pipeline.stages", "ingest_shots", settings]
            subprocess.run(
                [*command, *options, "--out", f"{folder}/s.zarr"], check=True, capture_output=True
            )
    return _children() - began


def odd_shots(shots: list[Shot], layout: Layout) -> None:
    find_odd_shots({shot.name: profiles_of(shot, layout) for shot in shots}, layout, excerpts=False)


def copies(shots: list[Shot], layout: Layout) -> None:
    twin_groups([fingerprint(shot, layout) for shot in shots])


if __name__ == "__main__":
    for study in map(Path, sys.argv[1:]):
        layout = open_dataset(study / "dataset").recipe.signals
        shots = list(stored_shots(sorted(study.glob("stores/*.zarr"))))
        ingest = min(ingest_seconds(study) for _ in range(REPEATS))
        print(f"{study.name}: ingest takes {ingest:.2f} s")
        for search in (odd_shots, copies):
            work = partial(search, shots, layout)
            seconds = min(timeit.repeat(work, timer=time.process_time, number=1, repeat=REPEATS))
            print(f"  {search.__name__}: {seconds:.3f} s, {seconds / ingest:.1%}")
