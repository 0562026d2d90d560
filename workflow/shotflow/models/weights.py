"""Save and load a network: safetensors beside the card, and no pickle."""

import logging
from os import PathLike
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor, nn

from shotflow.errors import ShotflowError
from shotflow.files import atomic, sha256, without_secrets, write_json
from shotflow.folders import CARD, WEIGHTS
from shotflow.models.card import Card, model_folder
from shotflow.models.network import Network

logger = logging.getLogger(__name__)


def weights_of(network: nn.Module) -> dict[str, Tensor]:
    return {name: t.detach().cpu().clone().contiguous() for name, t in network.state_dict().items()}


def save_model(folder: Path, card: Card, network: Network) -> None:
    with atomic(folder / WEIGHTS) as partial:
        partial.write_bytes(save(weights_of(network)))
    card = card.model_copy(update={"weights_sha256": sha256(folder / WEIGHTS)})
    write_json(folder / CARD, without_secrets(card))


def read_weights(path: str | PathLike[str], card: Card) -> dict[str, Tensor]:
    file = model_folder(path) / WEIGHTS
    cure = "copy the model again, or run its study again"
    try:
        weights = load(file.read_bytes())
    except (SafetensorError, FileNotFoundError) as error:
        raise ShotflowError(f"{file} is missing or damaged ({error}): {cure}") from error
    if card.weights_sha256 not in (None, sha256(file)):
        raise ShotflowError(f"{file} is damaged, or is not the one that {CARD} describes: {cure}")
    return weights


def start_from(network: Network, path: Path, card: Card) -> None:
    """Take a saved model's weights. Layers that other inputs or outputs reshape start afresh."""
    own, saved = network.state_dict(), read_weights(path, card)
    fitting = {name: t for name, t in saved.items() if name in own and own[name].shape == t.shape}
    network.load_state_dict(fitting, strict=False)
    logger.info(f"starting with {len(fitting)} of {len(own)} tensors from {path}")
