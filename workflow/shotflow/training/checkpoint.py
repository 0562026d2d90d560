"""The state of a training run, in one safetensors file."""

import hashlib
import json
import logging
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.optim import Optimizer

from shotflow.files import atomic
from shotflow.models.weights import weights_of

logger = logging.getLogger(__name__)


@dataclass
class Progress:
    step: int = 0
    finished: bool = False
    best_loss: float = math.inf
    checks_since_best: int = 0
    loss_sum: float = 0.0
    """Of the steps since the last check."""
    history: list[dict[str, float]] = field(default_factory=list)


def _hash(tensors: dict[str, Tensor]) -> str:
    """safetensors notices a short file, and not one whose bytes have changed."""
    return hashlib.sha256(save(tensors)).hexdigest()


def save_checkpoint(
    path: Path,
    progress: Progress,
    best: dict[str, Tensor],
    network: nn.Module,
    optimizers: list[Optimizer],
) -> None:
    """A finished run keeps its best weights alone."""
    tensors = {f"best/{name}": tensor for name, tensor in best.items()}
    if not progress.finished:
        tensors |= {f"now/{name}": tensor for name, tensor in weights_of(network).items()}
        for number, optimizer in enumerate(optimizers):
            for index, state in optimizer.state_dict()["state"].items():
                tensors |= {f"{number}/{index}/{key}": t.cpu() for key, t in state.items()}
    metadata = {"progress": json.dumps(asdict(progress)), "sha256": _hash(tensors)}
    with atomic(path) as partial:
        partial.write_bytes(save(tensors, metadata))


def load_checkpoint(
    path: Path, network: nn.Module, optimizers: list[Optimizer]
) -> tuple[Progress, dict[str, Tensor]] | None:
    """Restore the network and the optimisers. A missing or damaged file gives None."""
    try:
        with safe_open(path, "pt") as file:
            progress = Progress(**json.loads(file.metadata()["progress"]))
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
            if file.metadata().get("sha256") != _hash(tensors):
                raise SafetensorError("its hash differs")
    except FileNotFoundError:
        return None
    except SafetensorError as error:
        logger.warning(f"{path} is damaged ({error}), so training starts again")
        return None

    def under(prefix: str) -> dict[str, Tensor]:
        return {k.removeprefix(prefix): t for k, t in tensors.items() if k.startswith(prefix)}

    if not progress.finished:
        network.load_state_dict(under("now/"))
        for number, optimizer in enumerate(optimizers):
            indices = {int(name.split("/")[0]) for name in under(f"{number}/")}
            state = {index: under(f"{number}/{index}/") for index in indices}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return progress, under("best/")
