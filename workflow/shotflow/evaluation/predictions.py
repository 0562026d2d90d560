"""Test predictions in physical units, as a Zarr group that xarray opens."""

from pathlib import Path

from shotflow.datasets.dataset import Dataset
from shotflow.evaluation.rows import split_by_shot
from shotflow.shots.shot_arrays import ShotArraysWriter
from shotflow.tasks import Rows, find_task


def write_predictions(path: Path, rows: Rows, data: Dataset) -> None:
    """`rows` are of the dataset's test shots. The caller makes the writing atomic."""
    task, writer = find_task(data.recipe.task), ShotArraysWriter(path)
    for shot, own_rows in zip(data.test, split_by_shot(rows), strict=True):
        writer.add(shot.name, task.prediction_columns(own_rows, data.recipe))
    writer.close({"simulated": data.recipe.simulated})
