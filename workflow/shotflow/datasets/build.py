"""The dataset stage: split the stored shots, fit the scalers, and write each split."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from shotflow.config.base import Task
from shotflow.config.datasets import SPLITS, Preprocessing, Split
from shotflow.config.shots import Shots
from shotflow.config.signals import Layout
from shotflow.datasets.dataset import SplitWriter, read_split
from shotflow.datasets.fit_recipe import fit_recipe, with_envelope
from shotflow.datasets.prepare import grid_labels, measured_targets
from shotflow.datasets.split import Candidate, assign
from shotflow.datasets.survey import Survey, stored_shots, survey
from shotflow.files import atomic, write_json
from shotflow.shots.listing import list_shots
from shotflow.shots.shot import Shot
from shotflow.spreadsheets import write_csv

FEW_SHOTS = {"train": 10, "validation": 3, "test": 5}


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

    def training() -> Iterator[Shot]:
        return (shot for shot in stored_shots(stores) if splits.get(shot.name) == "train")

    recipe = fit_recipe(task, signals, preprocessing, training, rows * preprocessing.rate)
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
        recipe = with_envelope(recipe, read_split(folder / "train"))
        recipe = recipe.model_copy(update={"simulated": shots.simulated})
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
