"""Find a family's network, build it, and load a saved one."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

from shotflow.config.base import check
from shotflow.config.models import is_own_family, saved_family_name
from shotflow.datasets.recipe import Recipe
from shotflow.errors import ShotflowError
from shotflow.models.card import Card
from shotflow.models.network import Network
from shotflow.models.weights import read_weights
from shotflow.plugins import find, from_file
from shotflow.tasks import find_task, read_card


def family_class(task: str, family: str) -> type[Network]:
    """This runs the file of a family such as `my_file.py:MyNet`, so the user must have named it."""
    found = find_task(task)
    if is_own_family(family):
        network_type = from_file(family)
    else:
        network_type = find(f"{found.package}.models", family, "NETWORK")
    base = found.network_type()
    if not (isinstance(network_type, type) and issubclass(network_type, base)):
        raise ShotflowError(
            f"{family} is not a {task} network: make it a subclass of "
            f"{base.__module__}.{base.__name__}, or of a class that builds on it"
        )
    return network_type


def build_network(recipe: Recipe, family: str, params: dict[str, Any]) -> Network:
    network_type = family_class(recipe.task, family)
    return network_type(
        recipe, check(network_type.Params, params, f"params of the {family} family")
    )


def _family_to_load(card: Card, own_families: Sequence[str]) -> str:
    """A saved model may come from anyone, so the file that its card names is never run."""
    if not is_own_family(card.family):
        return card.family
    class_name = card.family.rpartition(":")[2]
    same_file = [own for own in own_families if saved_family_name(own) == card.family]
    same_class = [own for own in own_families if own.endswith(f".py:{class_name}")]
    if not same_class:
        raise ShotflowError(
            f"this model's network is {card.family!r}, and shotflow runs no code that you have "
            "not named. If you have that file and trust it, give --family FILE.py:CLASS, or "
            "family='FILE.py:CLASS' in Python"
        )
    return (same_file or same_class)[0]


def load_network(
    path: str | PathLike[str], own_families: Sequence[str] = ()
) -> tuple[Card, Network]:
    """A saved model's card and network. `own_families` is the code that the user has named."""
    card = read_card(path)
    family = _family_to_load(card, own_families)
    network = build_network(card.recipe, family, card.params)
    try:
        network.load_state_dict(read_weights(path, card))
    except RuntimeError as error:
        raise ShotflowError(
            f"the weights in {path} do not fit the network {family}: use the code that they "
            f"were trained with. {error}"
        ) from error
    return card, network.eval().requires_grad_(False)
