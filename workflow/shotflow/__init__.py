"""From raw tokamak shots to trusted, fast models and a paper's figures."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

from shotflow.errors import ShotflowError

if TYPE_CHECKING:
    from shotflow.models.model import Model

__version__ = "0.2.0"
__all__ = ["ShotflowError", "load"]


def load(
    path: str | PathLike[str], trust_expressions: bool = False, family: str | None = None
) -> Model:
    """Open a saved model.

    Args:
        path: A study's `model` folder, or the study's own folder.
        trust_expressions: Let an MDSplus server evaluate the model's paths that are TDI code.
        family: The model's network, as `my_file.py:MyNet`, if it is one of your own. No other
            file is ever run.
    """
    from shotflow.tasks import find_task
    from shotflow.training.networks import load_network

    card, network = load_network(path, [family] if family else [])
    return find_task(card.recipe.task).model_type()(card, network, trust_expressions)
