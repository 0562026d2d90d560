"""A saved model's JSON half: all that it needs beside its weights."""

from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import field_validator

from shotflow.config.base import Frozen, check
from shotflow.datasets.lineage import ShotIdentity
from shotflow.datasets.prepare import Recipe
from shotflow.errors import ShotflowError
from shotflow.files import read_json
from shotflow.folders import CARD
from shotflow.models.inert import without_addresses
from shotflow.state.calibration import Calibration

FORMAT_VERSION = 2


class Card(Frozen):
    format_version: int = FORMAT_VERSION
    recipe: Recipe
    family: str
    params: dict[str, Any]
    calibration: Calibration = Calibration()
    provenance: dict[str, Any] = {}
    weights_sha256: str | None = None
    """Version 1 has none."""
    learned_from: tuple[ShotIdentity, ...] = ()
    """Every shot that trained or chose this model, or a model that it started or learned from."""

    @field_validator("recipe")
    @classmethod
    def _inert(cls, recipe: Recipe) -> Recipe:
        return recipe.model_copy(update={"signals": without_addresses(recipe.signals)})


def _from_version_1(values: dict[str, Any]) -> dict[str, Any]:
    """Version 1 knew its own training shots alone, and only by name."""
    simulated = values.get("recipe", {}).get("simulated", False)
    names = values.get("provenance", {}).get("training_shots", [])
    learned = [{"shot": name, "simulated": simulated} for name in names]
    return values | {"format_version": 2, "learned_from": learned}


def model_folder(path: str | PathLike[str]) -> Path:
    for folder in (Path(path), Path(path, "model")):
        if (folder / CARD).is_file():
            return folder
    raise ShotflowError(f"{path} holds no saved model: give a study's `model` folder")


def read_card(path: str | PathLike[str]) -> Card:
    file = model_folder(path) / CARD
    try:
        values = read_json(file)
    except ValueError as error:
        raise ShotflowError(f"{file} is damaged ({error}): copy it again") from error
    if values.get("format_version") == 1:
        values = _from_version_1(values)
    if values.get("format_version") != FORMAT_VERSION:
        raise ShotflowError(
            f"{file} has format version {values.get('format_version')}, and this shotflow reads "
            f"up to version {FORMAT_VERSION}: upgrade shotflow"
        )
    return check(Card, values, str(file))
