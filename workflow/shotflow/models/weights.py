"""Save and load a network: safetensors beside the card, and no pickle."""

from os import PathLike
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from shotflow.errors import ShotflowError
from shotflow.files import atomic, sha256, without_secrets, write_json
from shotflow.folders import CARD, WEIGHTS
from shotflow.models.card import Card, model_folder, read_card
from shotflow.models.network import Network, build
from shotflow.training.checkpoint import weights_of


def save_model(folder: Path, card: Card, network: Network) -> None:
    with atomic(folder / WEIGHTS) as partial:
        partial.write_bytes(save(weights_of(network)))
    card = card.model_copy(update={"weights_sha256": sha256(folder / WEIGHTS)})
    write_json(folder / CARD, without_secrets(card))


def _read_weights(path: str | PathLike[str], card: Card) -> dict[str, Tensor]:
    file = model_folder(path) / WEIGHTS
    cure = "copy the model again, or run its study again"
    try:
        weights = load(file.read_bytes())
    except (SafetensorError, FileNotFoundError) as error:
        raise ShotflowError(f"{file} is missing or damaged ({error}): {cure}") from error
    if card.weights_sha256 not in (None, sha256(file)):
        raise ShotflowError(f"{file} is damaged, or is not the one that {CARD} describes: {cure}")
    return weights


def load_model(path: str | PathLike[str]) -> tuple[Card, Network]:
    card = read_card(path)
    network = build(card.recipe, card.family, card.params)
    network.load_state_dict(_read_weights(path, card))
    return card, network.eval().requires_grad_(False)


def start_from(network: Network, path: Path) -> None:
    """Take a saved model's weights. Layers that other inputs or outputs reshape start afresh."""
    own, saved = network.state_dict(), _read_weights(path, read_card(path))
    fitting = {name: t for name, t in saved.items() if name in own and own[name].shape == t.shape}
    network.load_state_dict(fitting, strict=False)
    print(f"starting with {len(fitting)} of {len(own)} tensors from {path}")
