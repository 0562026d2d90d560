"""The stage that saves a study's model: the best fit on validation, calibrated there too."""

import logging
from pathlib import Path

from shotflow.files import read_json
from shotflow.models.weights import save_model
from shotflow.provenance import versions
from shotflow.tasks import find_task, open_dataset
from shotflow.training.networks import load_network
from shotflow.training.runs import best_run

logger = logging.getLogger(__name__)


def choose_model(
    study: str, fits: list[Path], dataset: Path, out: Path, own_families: tuple[str, ...] = ()
) -> None:
    best, data = best_run(fits), open_dataset(dataset)
    card, network = load_network(best, own_families)
    result = read_json(best / "result.json")
    provenance = card.provenance | {
        "study": study,
        "fit": best.name,
        **{key: result[key] for key in ("seed", "training", "validation_loss")},
        "training_shots": [shot.name for shot in data.train],
        "versions": versions(),
    }
    calibration = find_task(card.recipe.task).calibrate(network, data.validation)
    changes = {"calibration": calibration, "provenance": provenance}
    save_model(out, card.model_copy(update=changes), network)
    logger.info(
        f"{best.name} is best on validation, with a loss of {result['validation_loss']:.4g}"
    )
