"""A first pass over the stores: which shots can be used, and what each holds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from shotflow.config.datasets import Preprocessing
from shotflow.config.signals import Layout
from shotflow.datasets.prepare import grid_labels, has_inputs, measured_targets
from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.resample import Gridded, to_grid
from shotflow.shots.shot import Shot
from shotflow.shots.store import Store


@dataclass
class Survey:
    shots: dict[str, dict[str, Any]] = field(default_factory=dict)
    rejected: list[dict[str, str]] = field(default_factory=list)
    twins: list[dict[str, str]] = field(default_factory=list)


def stored_shots(stores: list[Path]) -> Iterator[Shot]:
    for path in stores:
        yield from Store(path)


def _describe(shot: Shot, grid: Gridded, layout: Layout, settings: Preprocessing) -> dict[str, Any]:
    missing = np.isnan(grid.values)
    valid = has_inputs(missing, layout, settings)
    coverage = dict(zip(layout.inputs, 1 - missing.mean(0), strict=True))
    if not valid.any():
        worst = min(coverage, key=lambda name: coverage[name])
        raise BadShotError(
            f"shot {shot.name}: the inputs are never all there, and {worst} is there least: "
            "leave the shot or that signal out, or name it in preprocessing.expendable"
        )
    if layout.labels:
        truth = coverage["labels"] = (grid_labels(shot, grid, valid) >= 0).mean()
    else:
        truth = len(measured_targets(shot, list(layout.targets), grid, valid)[0])
        for name in layout.targets:
            trace = shot.signals[name]
            covered = np.isfinite(trace.values).sum() * trace.step if len(trace.time) > 1 else 0
            coverage[name] = min(1.0, covered * grid.rate / len(valid))
    return shot.provenance | {
        "duration": len(valid) / grid.rate,
        "has_truth": bool(truth),
        "coverage": {name: round(float(share), 4) for name, share in coverage.items()},
    }


def survey(
    stores: list[Path], layout: Layout, settings: Preprocessing, max_rejected: float
) -> Survey:
    """Stops, with the reasons, if too many shots are bad."""
    found = Survey(rejected=[record for path in stores for record in Store(path).rejected])
    by_content: dict[str, str] = {}
    for shot in stored_shots(stores):
        where = {"shot": shot.name, "file": shot.provenance.get("file", "")}
        try:
            grid = to_grid(shot, layout.inputs, settings, causal=bool(layout.labels))
            record = _describe(shot, grid, layout, settings)
        except BadShotError as error:
            found.rejected.append(where | {"reason": str(error)})
            continue
        # One copy of a shot that has two names is kept, so that it cannot straddle the split.
        twin = by_content.setdefault(record["content"], shot.name)
        if twin != shot.name and record["has_truth"] and not found.shots[twin]["has_truth"]:
            where = {"shot": twin, "file": found.shots.pop(twin).get("file", "")}
            twin = by_content[record["content"]] = shot.name
        if twin == shot.name:
            found.shots[shot.name] = record
        if twin != where["shot"]:
            found.twins.append(where | {"reason": f"it has the same signals as shot {twin}"})
    total = len(found.shots) + len(found.rejected)
    if len(found.rejected) > max_rejected * total or not found.shots:
        reasons = "".join(f"\n  {bad['shot']}: {bad['reason']}" for bad in found.rejected[:10])
        raise ShotflowError(
            f"{len(found.rejected)} of {total} shots are bad, which is more than "
            f"shots.max_rejected ({max_rejected:g}) allows. Fix them or raise it; to fetch "
            f"remote shots again, delete the study's stores/ folder.{reasons}"
        )
    return found
