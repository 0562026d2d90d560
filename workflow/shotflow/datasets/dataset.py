"""A dataset on disk: each split's prepared shots, end to end in memory-mapped files.

Shots are views of the maps and windows are indices into shots, so a set that exceeds memory
trains as it is. Each split has its own files, and training never opens those of `test`.
"""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

import numpy as np

from shotflow.datasets.lineage import ShotIdentity
from shotflow.datasets.prepare import Prepared
from shotflow.datasets.recipe import Recipe
from shotflow.files import read_json, write_json

RecipeT = TypeVar("RecipeT", bound=Recipe)
ShotT = TypeVar("ShotT", bound=Prepared)


class SplitWriter:
    def __init__(self, folder: Path, recipe: Recipe) -> None:
        folder.mkdir(parents=True)
        self.folder, self.arrays = folder, recipe.SHOT.ARRAYS
        self.files = {key: (folder / key).open("wb") for key in self.arrays}
        self.shots: list[dict[str, Any]] = []
        self.identities: list[ShotIdentity] = []
        self.hash = hashlib.sha256()

    def add(self, shot: Prepared, identity: ShotIdentity) -> None:
        self.identities.append(identity)
        for key, file in self.files.items():
            content = np.asarray(getattr(shot, key), self.arrays[key]).tobytes()
            file.write(content)
            self.hash.update(content)
        shapes = {key: getattr(shot, key).shape for key in self.arrays}
        self.shots.append({"name": shot.name, "start": shot.start, "rate": shot.rate, **shapes})

    def close(self) -> None:
        for file in self.files.values():
            file.close()
        write_json(self.folder / "index.json", {"hash": self.hash.hexdigest(), "shots": self.shots})
        write_json(self.folder / "identities.json", self.identities)


def read_split(folder: Path, recipe: Recipe) -> list[Prepared]:
    records = read_json(folder / "index.json")["shots"]
    views = {}
    for key, dtype in recipe.SHOT.ARRAYS.items():
        path, sizes = folder / key, [np.prod(record[key], dtype=int) for record in records]
        whole = np.asarray(np.memmap(path, dtype, "r")) if sum(sizes) else np.empty(0, dtype)
        views[key] = np.split(whole, np.cumsum(sizes, dtype=int)[:-1])
    return [
        recipe.SHOT(
            record["name"],
            record["start"],
            record["rate"],
            **{key: views[key][index].reshape(record[key]) for key in views},
        )
        for index, record in enumerate(records)
    ]


class Dataset(Generic[RecipeT, ShotT]):
    """Open one with `tasks.open_dataset`, which finds the class of its recipe."""

    def __init__(self, folder: Path, recipe: RecipeT) -> None:
        self.folder = folder
        self.recipe = recipe

    def _read(self, split: str) -> list[ShotT]:
        return cast(list[ShotT], read_split(self.folder / split, self.recipe))

    @cached_property
    def summary(self) -> dict[str, Any]:
        """`shots` and `rejected`, a record a shot; `warnings`; and `against_model`.

        The last says whether the validation and the test labels were made by a model.
        """
        return dict(read_json(self.folder / "summary.json"))

    @cached_property
    def train(self) -> list[ShotT]:
        return self._read("train")

    @cached_property
    def validation(self) -> list[ShotT]:
        """The training shots stand in where `split.borrow_validation` left none."""
        return self._read("validation") or self.train

    @cached_property
    def unlabelled(self) -> list[ShotT]:
        return self._read("unlabelled")

    @cached_property
    def test(self) -> list[ShotT]:
        return self._read("test")

    def identities(self, *splits: str) -> list[ShotIdentity]:
        files = (self.folder / split / "identities.json" for split in splits)
        return [ShotIdentity(**record) for file in files for record in read_json(file)]

    @property
    def hashes(self) -> list[str]:
        """Of all that training may see."""
        splits = ("train", "validation", "unlabelled")
        return [read_json(self.folder / split / "index.json")["hash"] for split in splits]
