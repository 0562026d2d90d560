"""The stage that fits a task's simple peers, and predicts the test shots with them."""

from pathlib import Path

from shotflow.evaluation.predictions import write_predictions
from shotflow.evaluation.rows import save_baselines
from shotflow.files import atomic
from shotflow.tasks import find_task, open_dataset


def fit_baselines(seed: int, dataset: Path, out: Path, predictions: Path | None = None) -> None:
    """As `score_model`, but `predictions` is a folder that gets a group for each baseline."""
    data = open_dataset(dataset)
    baselines = find_task(data.recipe.task).baseline_rows(data, seed)
    save_baselines(out, baselines)
    if predictions:
        with atomic(predictions) as folder:
            folder.mkdir()
            for name, rows in baselines.items():
                write_predictions(folder / f"{name}.zarr", rows, data)
