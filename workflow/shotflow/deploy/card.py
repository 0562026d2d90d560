"""A saved model's JSON half: all that it needs beside its weights."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

from shotflow.config.base import Frozen, check
from shotflow.datasets.prepare import Recipe
from shotflow.deploy.calibration import Calibration
from shotflow.errors import ShotflowError
from shotflow.files import read_json

FORMAT_VERSION = 1
CARD, WEIGHTS = "model.json", "weights.safetensors"


class Card(Frozen):
    format_version: int = FORMAT_VERSION
    recipe: Recipe
    family: str
    params: dict[str, Any]
    calibration: Calibration = Calibration()
    provenance: dict[str, Any] = {}


def model_folder(path: str | PathLike[str]) -> Path:
    for folder in (Path(path), Path(path, "model")):
        if (folder / CARD).is_file():
            return folder
    raise ShotflowError(f"{path} holds no saved model: give a study's `model` folder")


def read_card(path: str | PathLike[str]) -> Card:
    file = model_folder(path) / CARD
    try:
        values = read_json(file)
    except json.JSONDecodeError as error:
        raise ShotflowError(f"{file} is damaged ({error}): copy it again") from error
    if values.get("format_version") != FORMAT_VERSION:
        raise ShotflowError(
            f"{file} has format version {values.get('format_version')}, and this shotflow reads "
            f"version {FORMAT_VERSION}: upgrade shotflow"
        )
    return check(Card, values, str(file))
