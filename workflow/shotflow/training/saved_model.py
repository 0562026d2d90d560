"""Open a saved model as its task's `Model`. Training does without this, and so without readers."""

from collections.abc import Sequence
from os import PathLike

from shotflow.models.model import Model
from shotflow.tasks import find_task
from shotflow.training.networks import load_network


def load_model(
    path: str | PathLike[str], own_families: Sequence[str] = (), trust_expressions: bool = False
) -> Model:
    card, network = load_network(path, own_families)
    return find_task(card.recipe.task).model_type()(card, network, trust_expressions)
