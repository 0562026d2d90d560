"""A network's answers for prepared shots, and their calibration."""

from typing import Any

import numpy as np
import torch

from shotflow.datasets.prepare import Prepared
from shotflow.evaluation.rows import per_shot
from shotflow.shots.shot import Array, runs
from shotflow.state.card import StateCalibration
from shotflow.state.events.transitions import choose_rules
from shotflow.state.network import StateNetwork, described
from shotflow.state.recipe import LONG_GAP, LabelledShot
from shotflow.tasks import ShotPlot


def _softmax(logits: Array, temperature: float) -> Array:
    return torch.softmax(torch.from_numpy(logits.T / np.float32(temperature)), 0).numpy().T


def _logits_over_gaps(network: StateNetwork, shot: Prepared, index: Array) -> Array:
    """The network never sees a stride with a gap, so its memory comes through a fault unharmed.

    The logits are NaN for such a stride, and while the network settles after a long gap.
    """
    stride, samples = network.recipe.stride, len(shot.inputs)
    strides = (index + network.recipe.delay) // stride
    length = max(strides.max(initial=0) + 1, -(-samples // stride)) * stride
    valid = np.pad(shot.valid, (0, length - samples), "edge")
    whole = np.asarray(valid.reshape(-1, stride).all(1))
    kept, dropped = whole[strides], np.cumsum(~whole)[strides]
    logits = np.full((len(index), network.n_outputs), np.nan, np.float32)
    inputs = np.pad(shot.inputs, ((0, length - samples), (0, 0)), "edge")
    logits[kept] = network.logits(inputs[whole.repeat(stride)], (index - dropped * stride)[kept])
    for start, stop in runs(~whole):
        if stop - start >= LONG_GAP:
            logits[slice(*np.searchsorted(strides, [stop, stop + network.recipe.settling]))] = (
                np.nan
            )
    return logits


def columns(network: StateNetwork, calibration: StateCalibration, shot: Prepared) -> dict[str, Any]:
    """A prediction's columns. Where inputs are missing or faulty, the state is empty."""
    recipe, answerable = network.recipe, shot.answerable
    index = described(recipe, len(shot.inputs))
    if shot.valid.all():
        logits = network.logits(shot.inputs, index)
    else:
        logits = _logits_over_gaps(network, shot, index)
    probabilities = _softmax(logits, calibration.temperature)
    state = np.array(recipe.outputs)[probabilities.argmax(1)]
    if not answerable.all():
        missing, made = np.r_[0, np.cumsum(~answerable)], index + recipe.delay
        since = missing.take(made - recipe.blind_span, mode="clip")
        blind = missing.take(made + 1, mode="clip") > since
        blind |= np.isnan(logits[:, 0])
        probabilities[blind], state[blind] = np.nan, ""
    named = {f"p_{name}": p for name, p in zip(recipe.outputs, probabilities.T, strict=True)}
    return {"time": shot.start + index / shot.rate, "state": state, **named}


def score_rows(
    network: StateNetwork, calibration: StateCalibration, shots: list[LabelledShot]
) -> dict[str, Array]:
    """Every decision on the shots, end to end, with its true label."""
    indices = [described(network.recipe, len(shot.inputs)) for shot in shots]
    pairs = list(zip(shots, indices, strict=True))
    logits = np.concatenate([network.logits(shot.inputs, index) for shot, index in pairs])
    return {
        "counts": np.array([len(index) for index in indices]),
        "time": np.concatenate([shot.start + index / shot.rate for shot, index in pairs]),
        "truth": np.concatenate([shot.labels[index] for shot, index in pairs]),
        "predicted": _softmax(logits, calibration.temperature),
    }


def calibrate(network: StateNetwork, shots: list[LabelledShot]) -> StateCalibration:
    """Fit a temperature, which changes no decision, and then the rules that read events."""
    from scipy.optimize import minimize_scalar

    rows = score_rows(network, StateCalibration(), shots)
    log_p, known = np.log(np.maximum(rows["predicted"], 1e-30)), rows["truth"] >= 0

    def brier(log_temperature: float) -> float:
        # Unlike the log loss, this is not ruled by the few labels that are plainly wrong.
        p = _softmax(log_p[known], np.exp(log_temperature)).astype(np.float64)
        is_right = p.argmax(1) == rows["truth"][known]
        return float(((p.max(1) - np.where(is_right, 1.0, 0.0)) ** 2).mean())

    temperature = float(np.exp(minimize_scalar(brier, bounds=(-1.5, 2.5)).x))
    tempered = per_shot(rows | {"predicted": _softmax(log_p, temperature)})
    return choose_rules(tempered, network.recipe).model_copy(update={"temperature": temperature})


def plot_answers(
    plot: ShotPlot, network: StateNetwork, calibration: StateCalibration, shot: LabelledShot
) -> None:
    answers, classes = columns(network, calibration, shot), network.recipe.outputs
    time, answered = answers["time"], answers["state"] != ""
    truth = shot.labels[described(network.recipe, len(shot.inputs))]
    likeliest = np.argmax([answers[f"p_{name}"] for name in classes], 0)
    true = np.where(answered & (truth >= 0), truth, np.nan)
    plot.levels("state", classes, time, true, np.where(answered, likeliest, np.nan))
    for number, name in enumerate(classes):
        plot.line("p", f"p_{name}", time, answers[f"p_{name}"], colour=number)
