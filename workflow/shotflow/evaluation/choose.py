"""The stage that saves a study's model: the best fit on validation, calibrated there too."""

from pathlib import Path

from shotflow.datasets.dataset import Dataset
from shotflow.files import read_json
from shotflow.models.weights import load_model, save_model
from shotflow.provenance import versions
from shotflow.tasks import task_module
from shotflow.training.runs import best_run


def choose_model(study: str, fits: list[Path], dataset: Path, out: Path) -> None:
    best, data = best_run(fits), Dataset(dataset)
    card, network = load_model(best)
    result = read_json(best / "result.json")
    provenance = card.provenance | {
        "study": study,
        "fit": best.name,
        **{key: result[key] for key in ("seed", "training", "validation_loss")},
        "training_shots": [shot.name for shot in data.train],
        "versions": versions(),
    }
    calibration = task_module(card.recipe.task).calibrate(network, data.validation)
    changes = {"calibration": calibration, "provenance": provenance}
    save_model(out, card.model_copy(update=changes), network)
    print(f"{best.name} is best on validation, with a loss of {result['validation_loss']:.4g}")
