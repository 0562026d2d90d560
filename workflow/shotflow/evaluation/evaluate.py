"""The stages that score the test shots: rows of predictions, and then metrics.json."""

import logging
from pathlib import Path
from typing import Any

from shotflow.datasets.lineage import learned_among
from shotflow.errors import ShotflowError
from shotflow.evaluation.predictions import write_predictions
from shotflow.evaluation.rows import load_baselines, load_rows, save_rows
from shotflow.files import atomic, read_json, write_json
from shotflow.tasks import find_task, open_dataset
from shotflow.training.networks import load_network

logger = logging.getLogger(__name__)


def score_model(
    model: Path,
    dataset: Path,
    out: Path,
    predictions: Path | None = None,
    own_families: tuple[str, ...] = (),
) -> None:
    """Write the scaled rows that are scored to `out`, and the same for xarray to `predictions`."""
    card, network = load_network(model, own_families)
    task, data = find_task(card.recipe.task), open_dataset(dataset)
    if learned := sorted(learned_among(data.identities("test"), card.learned_from)):
        raise ShotflowError(
            f"{model} has learned from the test shots {', '.join(learned[:10])}, so its scores "
            "would be false: build the dataset with it as a parent"
        )
    rows = task.score_rows(network, card.calibration, data.test)
    save_rows(out, rows)
    if predictions:
        with atomic(predictions) as partial:
            write_predictions(partial, rows, data)


def _headlines(scores: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in scores.items() if key != "by_shot"}


def compute_metrics(
    study: str,
    fits: list[Path],
    model: Path,
    rows: Path,
    baselines: Path,
    dataset: Path,
    out: Path,
    own_families: tuple[str, ...] = (),
) -> None:
    data = open_dataset(dataset)
    card, network = load_network(model, own_families)
    recipe, task = card.recipe, find_task(card.recipe.task)
    tested = [shot.name for shot in data.test]
    splits = [shot["split"] for shot in data.summary["shots"]]
    validation = task.score_rows(network, card.calibration, data.validation)
    results = {fit.name: read_json(fit / "result.json") for fit in fits}
    flags = {shot.name: recipe.flags(shot) for shot in data.test}
    # A score against a model's labels is agreement with that model, and no test.
    against_model = data.summary["against_model"]
    held_out = "agreement" if against_model["test"] else "test"
    chosen_by = "validation_agreement" if against_model["validation"] else "validation"
    metrics = {
        "study": study,
        "task": recipe.task,
        "simulated": recipe.simulated,
        "warnings": data.summary["warnings"],
        "shots": {split: splits.count(split) for split in sorted(set(splits))}
        | {"rejected": len(data.summary["rejected"])},
        "model": {
            "fit": card.provenance["fit"],
            "family": card.family,
            "params": card.params,
            "weights": network.count_weights(),
        },
        "validation_losses": {name: result["validation_loss"] for name, result in results.items()},
        chosen_by: _headlines(task.metrics(validation, recipe, [s.name for s in data.validation])),
        held_out: task.metrics(load_rows(rows), recipe, tested),
        "baselines": {
            name: _headlines(task.metrics(baseline, recipe, tested))
            for name, baseline in load_baselines(baselines).items()
        },
        "flagged_test_shots": {
            shot: sorted({f"{flag.signal}: {flag.reason}" for flag in found})
            for shot, found in flags.items()
            if found
        },
    }
    write_json(out, metrics)
    scores = {"model": metrics[held_out], **metrics["baselines"]}
    listed = ", ".join(f"{name} {score[task.score.key]:.4g}" for name, score in scores.items())
    name = f"{study} (simulated)" if recipe.simulated else study
    logger.info(f"{name}, {held_out} {task.score.key}: {listed}")
