"""From raw tokamak shots to trusted, fast models and a paper's figures."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

from shotflow.errors import ShotflowError

if TYPE_CHECKING:
    from shotflow.models.model import Model

__version__ = "0.2.0"
__all__ = ["ShotflowError", "load"]


def load(path: str | PathLike[str], trust_expressions: bool = False) -> Model:
    """Open a saved model: a study's `model` folder, or the study's own folder.

    `trust_expressions` lets an MDSplus server evaluate the model's paths that are TDI code.
    """
    from shotflow.models.model import Model

    return Model.open(path, trust_expressions)
