"""Test predictions on disk: named arrays, with the shots end to end and `counts` rows each."""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from shotflow.files import atomic
from shotflow.shots.shot import Array
from shotflow.tasks import Rows


def save_rows(path: Path, rows: Rows) -> None:
    with atomic(path) as partial:
        partial.write_bytes(save({key: np.ascontiguousarray(array) for key, array in rows.items()}))


def load_rows(path: Path) -> Rows:
    return dict(load_file(path))


def save_baselines(path: Path, baselines: dict[str, Rows]) -> None:
    save_rows(path, {f"{name}/{k}": v for name, rows in baselines.items() for k, v in rows.items()})


def load_baselines(path: Path) -> dict[str, Rows]:
    baselines: dict[str, Rows] = {}
    for key, array in sorted(load_rows(path).items()):
        name, column = key.split("/")
        baselines.setdefault(name, {})[column] = array
    return baselines


def split_by_shot(rows: Rows) -> list[Rows]:
    ends = np.cumsum(rows["counts"])
    return [
        {key: array[end - count : end] for key, array in rows.items() if key != "counts"}
        for count, end in zip(rows["counts"], ends, strict=True)
    ]


def per_shot(rows: Rows) -> list[tuple[Array, Array]]:
    """Each shot's truth and prediction."""
    return [(shot["truth"], shot["predicted"]) for shot in split_by_shot(rows)]
