"""Check that a network's stepper gives the answers of its `decide`, before a stream uses it."""

import math

import numpy as np
import torch

from shotflow.errors import ShotflowError
from shotflow.state.network import StateNetwork

SPARE_STRIDES = 16  # of the test signal, beyond those that the network looks back on
TOLERANCE = 1e-3  # on logits, both absolute and relative


def require_parity(network: StateNetwork) -> None:
    """Refuse a network that looks ahead, looks back further than it says, or steps wrongly."""
    name, stride = type(network).__name__, network.recipe.stride
    strides = math.ceil((network.look_back or 0) / stride) + SPARE_STRIDES
    shape = (strides * stride, network.n_inputs)
    inputs = np.random.default_rng(0).standard_normal(shape, np.float32)
    # Pieces of several lengths, with short ones both before and after the look back is full.
    cuts = np.array([1, 3, strides - 4, strides - 2, strides - 1]) * stride
    with torch.no_grad():
        wanted = network.decide(inputs.copy(), np.arange(strides))
        stepper, parts = network.stepper(), []
        for piece in np.split(inputs, cuts):
            logits, right_shape = stepper(piece), (len(piece) // stride, network.n_outputs)
            if not isinstance(logits, torch.Tensor) or logits.shape != right_shape:
                raise ShotflowError(
                    f"{name} cannot stream: for {len(piece)} samples its stepper must return a "
                    f"tensor of shape {right_shape}, not a {type(logits).__name__} of shape "
                    f"{tuple(np.shape(logits))}"
                )
            parts.append(logits.cpu().numpy().copy())
    stepped, whole = np.concatenate(parts), wanted.cpu().numpy()
    if not np.allclose(stepped, whole, TOLERANCE, TOLERANCE):
        raise ShotflowError(
            f"{name} cannot stream: stride by stride, its logits differ from those of `decide` by "
            f"{np.abs(stepped - whole).max():.2g}. Check that a decision uses no later sample, "
            "that `look_back` covers all that it uses, and that `stepper` carries its whole state"
        )
