"""The one training loop.

Each step seeds itself from (seed, step), so a run that resumes from a checkpoint gives exactly
what an unbroken run gives.
"""

import logging
import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch.optim import SGD, Adam, AdamW, Muon, Optimizer

from shotflow.config.models import Training
from shotflow.models.network import Network, TrainingShots
from shotflow.models.weights import weights_of
from shotflow.training.checkpoint import Progress, load_checkpoint, save_checkpoint

logger = logging.getLogger(__name__)


def _optimizers(network: Network, settings: Training) -> list[Optimizer]:
    rate, decay = settings.learning_rate, settings.weight_decay
    if settings.optimizer == "sgd":
        return [SGD(network.parameters(), rate, momentum=0.9)]
    if settings.optimizer == "adam":
        return [Adam(network.parameters(), rate, fused=True)]
    hidden = network.hidden_matrices() if settings.optimizer == "muon" else []
    rest = [p for p in network.parameters() if not any(p is matrix for matrix in hidden)]
    optimizers: list[Optimizer] = [AdamW(rest, rate, (0.9, 0.99), weight_decay=decay, fused=True)]
    if hidden:
        optimizers.append(Muon(hidden, rate, weight_decay=decay, adjust_lr_fn="match_rms_adamw"))
    return optimizers


def learning_rate(settings: Training, step: int) -> float:
    if settings.schedule == "constant":
        return settings.learning_rate
    done = (step + 0.5) / settings.steps
    share = done / 0.1 if done < 0.1 else (1 + math.cos(math.pi * (done - 0.1) / 0.9)) / 2
    return settings.learning_rate * share


def train(
    network: Network,
    shots: TrainingShots,
    validate: Callable[[], float],
    settings: Training,
    seed: int,
    checkpoint: Path | None = None,
    label: str = "",
) -> Progress:
    """Leave `network` on the CPU with the weights that were best on validation."""
    torch.set_num_threads(settings.threads)
    torch.set_flush_denormal(True)  # decayed weights otherwise slow a CPU many times over
    network.to("cuda" if torch.cuda.is_available() else "cpu")
    optimizers = _optimizers(network, settings)
    resumed = load_checkpoint(checkpoint, network, optimizers) if checkpoint else None
    progress, best = resumed or (Progress(), weights_of(network))
    if resumed:
        logger.info(f"{label} resumes at step {progress.step}")
    if not progress.finished:
        objective = network.objective(shots, settings.batch)
    parameters, between = list(network.parameters()), math.ceil(settings.steps / settings.checks)
    began = saved = time.monotonic()
    network.train()
    while not progress.finished:
        rng = np.random.default_rng([seed, progress.step])
        torch.manual_seed(int(rng.integers(2**62)))
        loss = objective(rng)
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(parameters, settings.clip, foreach=True)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = learning_rate(settings, progress.step)
            optimizer.step()
        progress.step += 1
        progress.loss_sum += loss.item()
        progress.finished = progress.step == settings.steps
        if not math.isfinite(progress.loss_sum):
            progress.finished = True
            logger.info(f"{label} diverged at step {progress.step}")
        elif progress.finished or progress.step % between == 0:
            network.eval()
            score = validate()
            network.train()
            mean = progress.loss_sum / ((progress.step - 1) % between + 1)
            progress.history.append({"step": progress.step, "training": mean, "validation": score})
            progress.loss_sum = 0.0
            progress.checks_since_best += 1
            if score < progress.best_loss:
                best, progress.best_loss, progress.checks_since_best = weights_of(network), score, 0
            progress.finished |= progress.checks_since_best >= settings.patience
            logger.info(
                f"{label} step {progress.step}/{settings.steps}  loss {mean:.4g}  validation "
                f"{score:.4g}  best {progress.best_loss:.4g}  {time.monotonic() - began:.0f} s",
            )
        due = time.monotonic() - saved >= settings.checkpoint_every
        if checkpoint and (progress.finished or due):
            save_checkpoint(checkpoint, progress, best, network, optimizers)
            saved = time.monotonic()
    network.cpu().eval().load_state_dict(best)
    return progress
