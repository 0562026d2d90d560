"""The trial and fit stages. Each writes a run: a saved model, with `result.json` beside it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from shotflow.config.experiments import Fit
from shotflow.config.models import ModelRecipe
from shotflow.datasets.dataset import Dataset
from shotflow.datasets.lineage import joined
from shotflow.datasets.prepare import Prepared, Recipe
from shotflow.errors import ShotflowError
from shotflow.files import atomic, digest, read_json, sha256, write_json
from shotflow.folders import WEIGHTS
from shotflow.models.card import Card, model_folder, read_card
from shotflow.models.network import Lessons, Network, build
from shotflow.models.weights import load_model, save_model, start_from
from shotflow.shots.shot import UNLABELLED
from shotflow.training.checkpoint import Progress
from shotflow.training.loop import train
from shotflow.training.settings import FORMAT_VERSION, settle


def material(data: Dataset, fit: Fit, seed: int) -> tuple[Recipe, Lessons, list[Prepared]]:
    """The recipe, lessons and validation shots under an experiment's changed conditions."""
    recipe, labelled, unlabelled = data.recipe, data.train, data.unlabelled
    validation = data.validation
    if fit.delay is not None:
        settings = recipe.preprocessing.model_dump() | {"delay": f"{fit.delay} s"}
        recipe = Recipe.model_validate(dict(recipe) | {"preprocessing": settings})
    if fit.labelled:
        ranked = sorted(labelled, key=lambda shot: digest(seed, shot.name))
        hidden = [replace(shot, labels=shot.labels[:0]) for shot in ranked[fit.labelled :]]
        labelled, unlabelled = ranked[: fit.labelled], unlabelled + hidden
    if fit.leaky:  # the state paper's way: a random fifth of the training shots' windows
        rng = np.random.default_rng(seed)
        held = [(shot, rng.random(len(shot.labels)) < 0.2) for shot in labelled]
        labelled = [replace(s, labels=np.where(h, UNLABELLED, s.labels)) for s, h in held]
        validation = [replace(s, labels=np.where(h, s.labels, UNLABELLED)) for s, h in held]
    return recipe, Lessons(labelled, unlabelled), validation


def _is_failed_allocation(error: Exception) -> bool:
    """On the CPU, torch reports one as a plain RuntimeError from its allocator."""
    known = isinstance(error, MemoryError | torch.OutOfMemoryError)
    return known or "DefaultCPUAllocator: " in str(error)


def _card(network: Network, family: str, data: Dataset, parents: list[Path], taught: bool) -> Card:
    """Validation shots count as learned from, since they choose the weights."""
    splits = ["train", "validation"]
    if taught or network.learns_from_unlabelled:
        splits.append("unlabelled")
    cards = [read_card(folder) for folder in parents]
    ancestors = [sha256(folder / WEIGHTS) for folder in parents]
    ancestors += [one for card in cards for one in card.provenance.get("parents", ())]
    return Card(
        recipe=network.recipe,
        family=family,
        params=network.params.model_dump(),
        provenance={"parents": list(dict.fromkeys(ancestors))},
        learned_from=joined(*(card.learned_from for card in cards), data.identities(*splits)),
    )


def run(
    dataset: Path,
    model: ModelRecipe,
    proposed: dict[str, Any],
    fit: Fit,
    seed: int,
    out: Path,
    checkpoints: Path | None = None,
    code: str = "",
    steps: int | None = None,
    teachers: Sequence[Path] = (),
    may_fail: bool = False,
) -> dict[str, Any]:
    """Train once. `code` identifies the source, so that an edit does not resume old work.

    With `may_fail`, as in a search, divergence and a failed allocation are results.
    """
    data, seed = Dataset(dataset), seed * 1000 + fit.seed
    recipe, lessons, validation = material(data, fit, seed)
    params, training = settle(recipe.task, model, proposed | ({"steps": steps} if steps else {}))
    torch.manual_seed(seed)
    network = build(recipe, model.family, params.model_dump())
    parents = list(teachers)
    lessons = replace(lessons, teachers=tuple(load_model(folder)[1] for folder in teachers))
    origin = None if fit.scratch else model.start_from
    if parents:  # a distilled network starts as its best teacher
        origin = best_run(parents)
    if origin:
        start_from(network, origin)
        parents.append(model_folder(origin))
    parent = [sha256(folder / WEIGHTS) for folder in parents]
    # Runs that agree in all of this are the same run, so a fit reuses its best trial's work.
    key = digest(
        *(code, data.hashes, recipe, model.family, params, seed, parent),
        training.model_dump(exclude={"checkpoint_every"}),
        (fit.labelled, fit.leaky),
    )
    checkpoint = checkpoints / f"{key}.safetensors" if checkpoints else None
    failure = None
    try:
        progress = train(
            network,
            lessons,
            lambda: network.validation_loss(validation),
            training,
            seed,
            checkpoint,
            out.name if out.name == fit.name else f"{fit.model} {out.name}",
        )
        if not np.isfinite(progress.best_loss):
            failure = "diverged"
    except (MemoryError, RuntimeError) as error:
        if not _is_failed_allocation(error):
            raise
        progress, failure = Progress(), "ran out of memory"
    if failure and not may_fail:
        cure = "learning rate" if failure == "diverged" else "batch or size, or give it more memory"
        raise ShotflowError(f"the fit {fit.name} {failure}: lower its {cure}")
    result = {
        "format_version": FORMAT_VERSION,
        "model": fit.model,
        "family": model.family,
        "proposed": proposed,
        "params": params,
        "training": training,
        "seed": seed,
        "weights": network.count_weights(),
        "validation_loss": progress.best_loss,
        "failure": failure,
        "history": progress.history,
    }
    with atomic(out) as folder:
        if not failure:  # untrained weights must not pass for a model
            save_model(folder, _card(network, model.family, data, parents, bool(teachers)), network)
        write_json(folder / "result.json", result)
    return result


def best_run(runs: list[Path]) -> Path:
    """The run that was best on validation; the first, in a tie."""
    results = {folder: read_json(folder / "result.json") for folder in runs}
    scored = [folder for folder, result in results.items() if not result["failure"]]
    if not scored:
        first = next(iter(results.values()))
        raise ShotflowError(
            f"every run of {first['model']} failed (the first {first['failure']}): "
            "lower its learning rate, batch or size"
        )
    return min(scored, key=lambda folder: results[folder]["validation_loss"])


def run_trial(
    name: str,
    model: ModelRecipe,
    seed: int,
    number: int,
    proposals: Path,
    dataset: Path,
    out: Path,
    checkpoints: Path | None = None,
    code: str = "",
) -> None:
    """Run one trial of a search. One that diverges or runs out of memory is a result."""
    proposed = read_json(proposals)["proposals"][number % model.search.parallel]
    conditions, steps = Fit(model=name), model.search.steps
    run(dataset, model, proposed, conditions, seed, out, checkpoints, code, steps, may_fail=True)


def fit_model(
    conditions: Fit,
    model: ModelRecipe,
    seed: int,
    trials: list[Path],
    dataset: Path,
    out: Path,
    checkpoints: Path | None = None,
    code: str = "",
    teachers: tuple[Path, ...] = (),
) -> None:
    """Train with the best trial's settings. A distilled fit learns from `teachers`."""
    proposed = read_json(best_run(trials) / "result.json")["proposed"]
    steps = model.distil if conditions.distilled else None
    run(dataset, model, proposed, conditions, seed, out, checkpoints, code, steps, teachers)
