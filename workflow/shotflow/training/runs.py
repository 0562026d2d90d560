"""The trial and fit stages. Each writes a run: a saved model, with `result.json` beside it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from shotflow.config.base import Frozen
from shotflow.config.experiments import Fit
from shotflow.config.models import ModelSettings, saved_family_name
from shotflow.datasets.dataset import Dataset
from shotflow.datasets.lineage import joined
from shotflow.errors import ShotflowError
from shotflow.files import atomic, digest, read_json, sha256, write_json
from shotflow.folders import WEIGHTS
from shotflow.models.card import Card, model_folder
from shotflow.models.network import Network, TrainingShots
from shotflow.models.weights import save_model, start_from
from shotflow.tasks import FitData, find_task, open_dataset, read_card
from shotflow.training.checkpoint import Progress
from shotflow.training.loop import train
from shotflow.training.networks import build_network, load_network
from shotflow.training.settings import FORMAT_VERSION, final_settings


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
    return find_task(network.recipe.task).card_type(
        recipe=network.recipe,
        family=saved_family_name(family),
        params=network.params.model_dump(),
        provenance={"parents": list(dict.fromkeys(ancestors))},
        learned_from=joined(*(card.learned_from for card in cards), data.identities(*splits)),
    )


def start_network(
    data: FitData, model: ModelSettings, params: Frozen, origin: Path | None = None
) -> Network:
    """An untrained network, or one with the weights of the saved model `origin`."""
    network = build_network(data.recipe, model.family, params.model_dump())
    if origin:
        start_from(network, origin, read_card(origin))
    return network


def run(
    dataset: Path,
    model: ModelSettings,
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
    stored, seed = open_dataset(dataset), seed * 1000 + fit.seed
    task = stored.recipe.task
    data = find_task(task).fit_data(stored, fit, seed)
    params, training = final_settings(task, model, proposed | ({"steps": steps} if steps else {}))
    if teachers:  # a distilled network starts as its best teacher
        origin: Path | None = best_run(list(teachers))
    else:
        origin = None if fit.scratch else model.start_from
    torch.manual_seed(seed)
    network = start_network(data, model, params, origin)
    taught_by = tuple(load_network(folder)[1] for folder in teachers)
    shots = TrainingShots(data.train, data.unlabelled, taught_by)
    parents = [*teachers, model_folder(origin)] if origin else []
    parent = [sha256(folder / WEIGHTS) for folder in parents]
    # Runs that agree in all of this are the same run, so a fit reuses its best trial's work.
    key = digest(
        *(code, stored.hashes, data.recipe, model.family, params, seed, parent),
        training.model_dump(exclude={"checkpoint_every"}),
        fit.changes(),
    )
    checkpoint = checkpoints / f"{key}.safetensors" if checkpoints else None
    failure = None
    try:
        progress = train(
            network,
            shots,
            lambda: network.validation_loss(data.validation),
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
        "family": saved_family_name(model.family),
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
            save_model(
                folder, _card(network, model.family, stored, parents, bool(teachers)), network
            )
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
    model: ModelSettings,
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
    conditions: dict[str, Any],
    model: ModelSettings,
    seed: int,
    trials: list[Path],
    dataset: Path,
    out: Path,
    checkpoints: Path | None = None,
    code: str = "",
    teachers: tuple[Path, ...] = (),
) -> None:
    """Train with the best trial's settings, under the `conditions` of one of the task's fits.

    A distilled fit learns from `teachers`.
    """
    fit = find_task(open_dataset(dataset).recipe.task).fit_type.model_validate(conditions)
    proposed = read_json(best_run(trials) / "result.json")["proposed"]
    steps = model.distil if fit.distilled else None
    run(dataset, model, proposed, fit, seed, out, checkpoints, code, steps, teachers)
