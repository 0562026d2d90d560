"""A saved model's JSON half: all that it needs beside its weights."""

from collections.abc import Callable
from json import JSONDecodeError
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import field_validator

from shotflow.config.base import Frozen, check
from shotflow.datasets.lineage import ShotIdentity
from shotflow.datasets.recipe import Recipe
from shotflow.errors import ShotflowError
from shotflow.files import read_json
from shotflow.folders import CARD
from shotflow.models.inert import without_addresses

FORMAT_VERSION = 3


class Calibration(Frozen):
    """What a model fitted on its validation shots. Each task has a subclass."""


class Card(Frozen):
    """A task's subclass gives `recipe` and `calibration` their own types."""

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


def _known_keys(values: dict[str, Any], model: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key in model.model_fields}


def _from_version_2(values: dict[str, Any], card_type: type[Card]) -> dict[str, Any]:
    """Version 2 also held the keys of the other task, at their defaults."""
    recipe_type: Any = card_type.model_fields["recipe"].annotation
    preprocessing_type = recipe_type.model_fields["preprocessing"].annotation
    calibration_type = card_type.model_fields["calibration"].annotation
    recipe = _known_keys(values["recipe"], recipe_type)
    recipe["preprocessing"] = _known_keys(recipe.get("preprocessing", {}), preprocessing_type)
    calibration = _known_keys(values.get("calibration", {}), calibration_type)
    return values | {"format_version": 3, "recipe": recipe, "calibration": calibration}


def model_folder(path: str | PathLike[str]) -> Path:
    for folder in (Path(path), Path(path, "model")):
        if (folder / CARD).is_file():
            return folder
    raise ShotflowError(f"{path} holds no saved model: give a study's `model` folder")


def parse_card(path: str | PathLike[str], card_type_of: Callable[[str], type[Card]]) -> Card:
    """Read a card of any version. `card_type_of` gives the class for the name of a task."""
    file = model_folder(path) / CARD
    try:
        values = read_json(file)
        version = values["format_version"]
        if version not in range(1, FORMAT_VERSION + 1):
            raise ShotflowError(
                f"{file} has format version {version}, and this shotflow reads up to version "
                f"{FORMAT_VERSION}: upgrade shotflow"
            )
        task = str(values["recipe"]["task"])
    except (JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
        raise ShotflowError(f"{file} is damaged ({error}): copy it again") from error
    card_type = card_type_of(task)
    if version < 2:
        values = _from_version_1(values)
    if version < 3:
        values = _from_version_2(values, card_type)
    return check(card_type, values, str(file))
