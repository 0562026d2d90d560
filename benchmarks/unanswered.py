"""How much of a finished study's held-out shots its model leaves unanswered, or calls unlike.

python benchmarks/unanswered.py results/compass-dalpha results/west-torax
"""

import csv
import sys
from pathlib import Path

import numpy as np

import shotflow
from shotflow.shots.store import Store


def describe(study: Path) -> str:
    model = shotflow.load(study)
    with (study / "dataset" / "split.csv").open() as file:
        held_out = {r["shot"] for r in csv.DictReader(file) if r["split"] in ("validation", "test")}
    unanswered, unlike = [], 0
    for store in sorted((study / "stores").glob("*.zarr")):
        for shot in (shot for shot in Store(store) if shot.name in held_out):
            prediction = model.run(shot)
            *_, last_column = prediction.columns.values()
            unanswered.append(np.isnan(last_column))
            unlike += bool(prediction.unlike_training)
    share = np.concatenate(unanswered).mean()
    return f"{study.name}: {share:.2%} of rows unanswered; {unlike} of {len(unanswered)} unlike"


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        print(describe(Path(folder)))
