"""The dataset stage: split the stored shots, fit the scalers, and write each split."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from shotflow.config.base import Task
from shotflow.config.datasets import SPLITS, Preprocessing, Split
from shotflow.config.shots import Shots
from shotflow.config.signals import Layout
from shotflow.datasets.dataset import SplitWriter, read_split
from shotflow.datasets.envelope import Envelope
from shotflow.datasets.prepare import Recipe, grid_labels, has_inputs, measured_targets
from shotflow.datasets.scaler import Scaler
from shotflow.datasets.split import Candidate, assign
from shotflow.datasets.survey import Survey, stored_shots, survey
from shotflow.errors import ShotflowError
from shotflow.files import atomic, write_json
from shotflow.shots.listing import list_shots
from shotflow.shots.resample import to_grid
from shotflow.shots.shot import Shot
from shotflow.spreadsheets import write_csv

SCALER_SAMPLES = 10**6  # the input scaler takes an even sample of about this many rows
FEW_SHOTS = {"train": 10, "validation": 3, "test": 5}


def _fit_recipe(
    task: Task, layout: Layout, settings: Preprocessing, training: Iterator[Shot], rows: float
) -> Recipe:
    """`rows` is how many samples the training shots have in all."""
    inputs, targets, rates, gains, lengths = [], [], [], [], []
    for shot in training:
        grid = to_grid(shot, layout.inputs, settings, task == "state")
        inputs.append(grid.values[:: max(1, int(rows / SCALER_SAMPLES))].copy())
        lengths.append(len(grid.values))
        traces = [shot.signals[name] for name in layout.inputs]
        rates.append([1 / trace.step for trace in traces])
        gains.append([trace.gain for trace in traces])
        if layout.targets:
            valid = has_inputs(np.isnan(grid.values), layout, settings)
            targets.append(measured_targets(shot, list(layout.targets), grid, valid)[1])
    fitted: dict[str, Any] = {}
    if layout.targets:
        values = np.concatenate(targets).astype(np.float64)
        for name, column in zip(layout.targets, values.T, strict=True):
            if np.isnan(column).all():
                raise ShotflowError(f"no training shot measures {name}: leave that target out")
        fitted["target_scaler"] = Scaler.fit(values, "standard")
        fitted["log_targets"] = [
            (np.nanmean(np.log(column)), np.nanstd(np.log(column)))
            if np.nanmin(column) > 0
            else None
            for column in values.T
        ]
    logged = [name in settings.log for name in layout.inputs]
    return Recipe(
        task=task,
        signals=layout,
        preprocessing=settings,
        scaler=Scaler.fit(np.concatenate(inputs), settings.scaler, logged),
        envelope=Envelope(low=(), high=(), change=(), span=1, zero=(), on=(), unseen=()),
        raw_rates=np.quantile(rates, 0.5, axis=0, method="higher").tolist(),
        raw_gains=np.quantile(gains, 0.5, axis=0, method="higher").tolist(),
        typical_length=int(np.median(lengths)),
        **fitted,
    )


def _warnings(found: Survey, splits: dict[str, str]) -> list[str]:
    counts = {split: list(splits.values()).count(split) for split in FEW_SHOTS}
    warnings = []
    if any(counts[split] < least for split, least in FEW_SHOTS.items()):
        warnings.append(
            "There are too few shots to trust these scores: {train} for training, {validation} "
            "for validation and {test} for testing.".format(**counts)
        )
    if not counts["validation"]:
        warnings.append("With no validation shots, the model was chosen on its training shots.")
    releases = sorted({shot["release"] for shot in found.shots.values() if shot.get("release")})
    if len(releases) > 1:
        warnings.append(f"The shots mix releases of their source: {', '.join(releases[:5])}.")
    return warnings


def build_dataset(
    task: Task,
    shots: Shots,
    signals: Layout,
    split: Split,
    preprocessing: Preprocessing,
    stores: list[Path],
    out: Path,
) -> None:
    """Memory holds one shot at a time, beside the scalers' sample."""
    found = survey(stores, signals, preprocessing, shots.max_rejected)
    entries = [entry for entry in list_shots(shots, layout=signals) if entry.name in found.shots]
    splits = assign([Candidate(e, found.shots[e.name]["has_truth"]) for e in entries], split)
    rows = sum(found.shots[name]["duration"] for name in splits if splits[name] == "train")
    training = (shot for shot in stored_shots(stores) if splits.get(shot.name) == "train")
    recipe = _fit_recipe(task, signals, preprocessing, training, rows * preprocessing.rate)
    with atomic(out) as folder:
        writers = {name: SplitWriter(folder / name) for name in SPLITS}
        for shot in stored_shots(stores):
            if (part := splits.get(shot.name)) not in writers:
                continue
            grid = recipe.grid(shot)
            prepared = recipe.prepare(shot.name, grid)
            if part != "unlabelled" and recipe.target_scaler:
                time, values = measured_targets(shot, list(signals.targets), grid, prepared.valid)
                scaled = recipe.target_scaler.scale(values)
                prepared = replace(prepared, target_time=time, targets=scaled)
            elif part != "unlabelled":
                prepared = replace(prepared, labels=grid_labels(shot, grid, prepared.valid))
            writers[str(part)].add(prepared)
        for writer in writers.values():
            writer.close()
        seen = [shot.inputs for shot in read_split(folder / "train")]
        zero = recipe.scaler.scale(np.zeros(len(signals.inputs)))
        envelope = Envelope.fit(seen, zero, max(1, recipe.window // 32))
        recipe = recipe.model_copy(update={"envelope": envelope, "simulated": shots.simulated})
        write_json(folder / "recipe.json", recipe)
        write_csv(folder / "split.csv", {"shot": list(splits), "split": list(splits.values())})
        summary: dict[str, list[Any]] = {
            "shots": [
                found.shots[entry.name] | {"split": splits[entry.name], "sheet": entry.columns}
                for entry in entries
            ],
            "rejected": found.rejected + found.twins,
            "warnings": _warnings(found, splits),
        }
        write_json(folder / "summary.json", summary)
    sizes = ", ".join(f"{len(writer.shots)} {name}" for name, writer in writers.items())
    print(
        "\n".join([f"shots: {sizes}, {len(summary['rejected'])} set aside", *summary["warnings"]])
    )
