"""Split the stored shots, fit the scalers, and write each split."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from shotflow.config.datasets import SPLITS, Split
from shotflow.config.shots import Shots
from shotflow.datasets.dataset import SplitWriter, read_split
from shotflow.datasets.fingerprint import twin_groups
from shotflow.datasets.fit_recipe import fit_recipe, with_envelope
from shotflow.datasets.lineage import ShotIdentity, learned_among
from shotflow.datasets.preparer import Preparer, is_model_labelled
from shotflow.datasets.recipe import Recipe
from shotflow.datasets.screening.survey import Survey, refuse_unsound_study, stored_shots
from shotflow.datasets.split import Candidate, assign, assign_and_remember, drift_warnings
from shotflow.files import atomic, write_json
from shotflow.shots.finding.listing import Entry
from shotflow.shots.shot_arrays import ShotArraysWriter
from shotflow.spreadsheets import write_csv

FEW_SHOTS = {"train": 10, "validation": 3, "test": 5}


@dataclass(frozen=True)
class DatasetSettings:
    preparer: Preparer
    shots: Shots
    split: Split
    learned: tuple[ShotIdentity, ...] = ()
    """The shots that the `start_from` models have learned from, which cannot be test shots."""
    memory: Path | None = None
    """A file that keeps each shot's split from one run to the next."""


def _candidates(
    found: Survey,
    entries: list[Entry],
    identities: list[ShotIdentity],
    lineage: Iterable[ShotIdentity],
) -> list[Candidate]:
    """A candidate for each entry. A left-out copy stands in as a twin, to pass on its split."""
    learned = learned_among(identities, lineage)
    groups = twin_groups([identity.fingerprint for identity in identities])
    twins = {
        one.shot: identities[first].shot for one, first in zip(identities, groups, strict=True)
    }
    for name, record in found.shots.items():
        twins |= dict.fromkeys(record["copies"], twins[name])
    records = (found.shots.get(entry.name, {}) for entry in entries)
    return [
        Candidate(
            entry,
            has_truth=record.get("has_truth", False),
            twin=twins[entry.name],
            learned=entry.name in learned,
            model_labelled=is_model_labelled(record.get("model_share", 0)),
        )
        for entry, record in zip(entries, records, strict=True)
        if entry.name in twins
    ]


def _summary(found: Survey, candidates: list[Candidate], splits: dict[str, str]) -> dict[str, Any]:
    records: list[dict[str, Any]] = []
    for candidate in (candidate for candidate in candidates if candidate.name in splits):
        record = found.shots[candidate.name]
        notes = list(record.get("notes", ()))
        if candidate.twin != candidate.name:
            notes.append(f"it is a copy of shot {candidate.twin}, and shares its split")
        if candidate.learned:
            notes.append("the `start_from` model has learned from it, so it cannot be tested")
        own = {"split": splits[candidate.name], "sheet": candidate.entry.columns, "notes": notes}
        records.append({k: v for k, v in record.items() if k != "model_labelled"} | own)

    def model_shares(split: str) -> list[float]:
        return [record.get("model_share", 0) for record in records if record["split"] == split]

    counts = {split: len(model_shares(split)) for split in FEW_SHOTS}
    warnings = []
    if any(counts[split] < least for split, least in FEW_SHOTS.items()):
        warnings.append(
            "There are too few shots to trust these scores: {train} for training, {validation} "
            "for validation and {test} for testing.".format(**counts)
        )
    if not counts["validation"]:
        warnings.append("With no validation shots, the model was chosen on its training shots.")
    against_model = {
        "validation": any(model_shares("validation") or model_shares("train")),
        "test": is_model_labelled(min(model_shares("test"))),
    }
    if against_model["test"]:
        warnings.append(
            "A model made the held-out labels, so there is no test score: these scores are "
            "agreement with that model, and say nothing of how right either is."
        )
    elif share := np.mean(model_shares("test")):
        warnings.append(
            f"The test scores leave out the {100 * share:.2g}% of the test shots' labels "
            "that a model made."
        )
    return {
        "shots": records,
        "rejected": found.rejected + found.copies,
        "warnings": warnings,
        "against_model": against_model,
    }


def _write_splits(
    folder: Path,
    stores: list[Path],
    splits: dict[str, str],
    identities: dict[str, ShotIdentity],
    recipe: Recipe,
    preparer: Preparer,
    summary: dict[str, Any],
) -> None:
    """Each split twice: scaled, for training to map into memory, and physical, for xarray."""
    scaled = {split: SplitWriter(folder / split, recipe) for split in SPLITS}
    physical = {split: ShotArraysWriter(folder / f"{split}.zarr") for split in SPLITS}
    for shot in stored_shots(stores):
        split = splits.get(shot.name)
        if split not in SPLITS:
            continue
        has_truth = split != "unlabelled"
        people_only = split == "test" and not summary["against_model"]["test"]
        grid = preparer.grid(shot)
        prepared = preparer.prepare(recipe, shot, grid, has_truth, people_only)
        scaled[split].add(prepared, identities[shot.name])
        columns = preparer.input_columns(grid)
        if has_truth:
            columns |= preparer.truth_columns(recipe, prepared)
        physical[split].add(shot.name, columns)
    for split in SPLITS:
        scaled[split].close()
        physical[split].close({"split": split, "simulated": recipe.simulated})


def write_dataset(
    found: Survey, entries: list[Entry], settings: DatasetSettings, stores: list[Path], out: Path
) -> dict[str, Any]:
    """Write the surveyed shots, with one at a time in memory. Returns the dataset's summary."""
    shots, preparer = settings.shots, settings.preparer
    refuse_unsound_study(found, preparer.layout, shots)
    identities = {
        entry.name: ShotIdentity(
            shot=entry.name,
            simulated=shots.simulated,
            content=found.shots[entry.name]["content"],
            fingerprint=found.fingerprints[entry.name],
        )
        for entry in entries
        if entry.name in found.shots
    }
    candidates = _candidates(found, entries, list(identities.values()), settings.learned)
    if settings.memory:
        splits = assign_and_remember(candidates, settings.split, settings.memory)
    else:
        splits = assign(candidates, settings.split)
    splits = {name: splits[name] for name in identities}
    summary = _summary(found, candidates, splits)
    summary["warnings"] += drift_warnings(splits, settings.split)
    seconds = sum(found.shots[name]["duration"] for name in splits if splits[name] == "train")
    training = (shot for shot in stored_shots(stores) if splits.get(shot.name) == "train")
    recipe = fit_recipe(preparer, training, seconds * preparer.settings.rate)
    recipe = recipe.model_copy(update={"simulated": shots.simulated})
    with atomic(out) as folder:
        _write_splits(folder, stores, splits, identities, recipe, preparer, summary)
        recipe = with_envelope(recipe, read_split(folder / "train", recipe))
        write_json(folder / "recipe.json", recipe)
        write_csv(folder / "split.csv", {"shot": list(splits), "split": list(splits.values())})
        write_json(folder / "summary.json", summary)
    return summary
