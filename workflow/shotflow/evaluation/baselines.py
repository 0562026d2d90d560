"""The stage that fits a task's simple peers, and predicts the test shots with them."""

from pathlib import Path

from shotflow.evaluation.rows import save_baselines
from shotflow.tasks import find_task, open_dataset


def fit_baselines(seed: int, dataset: Path, out: Path) -> None:
    data = open_dataset(dataset)
    baselines = find_task(data.recipe.task).baseline_rows(data, seed)
    save_baselines(out, baselines)
