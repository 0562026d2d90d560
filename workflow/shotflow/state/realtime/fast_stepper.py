"""`FastNetwork.forward` as a compiled loop, with one new column of each layer for each stride."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from shotflow.errors import ShotflowError
from shotflow.shots.shot import Array
from shotflow.state.compiling import kernel
from shotflow.state.features import CHANNEL_MEMORY, stride_features
from shotflow.state.models.fast import RESIDUAL, FastNetwork
from shotflow.state.realtime.compiled import Box, bind, boxed, entry
from shotflow.state.realtime.joining import EXAMPLE_LATEST, EXAMPLE_SAMPLES, Advance
from shotflow.state.realtime.stages import Stages, after_network, before_network

# The two polynomials in x**2 of `_tanh`, highest power first.
TANH_TOP = np.array([1, 2145, 675675, 64324260, 1964187225, 13749310575], np.float32)
TANH_BOTTOM = np.array([66, 45045, 7567560, 413513100, 6547290750, 13749310575], np.float32)


class Weights(NamedTuple):
    """Each matrix is a row of biases, and then a row of weights for each input."""

    stem: Array
    layers: Array
    """A matrix for each layer. Its inputs are the present, and then the past."""
    lstm: Array
    """Its inputs are the last layer's output, and then the LSTM's own."""
    head: Array
    """Its inputs are the same."""


class FastState(NamedTuple):
    """The network's weights, what it carries from stride to stride, and room to work in."""

    weights: Weights
    stride: int
    done: Array
    """One number: the strides so far."""
    memories: Array
    """A `CHANNEL_MEMORY` for each channel."""
    pasts: Array
    """(row, width): layer d's last 2**d inputs, as a ring that begins at row 2**d - 1."""
    lstm_output: Array
    lstm_cell: Array
    features: Array
    hidden: Array
    """What a matrix takes: the `width` present values, then a layer's past or the LSTM's output."""
    sums: Array
    """What a matrix gives."""


class WholeStep(NamedTuple):
    stages: Stages
    network: FastState


def _matrix(weight: Tensor, bias: Tensor) -> Tensor:
    return torch.vstack([bias, weight.T]).detach().cpu()


def _weights_of(network: FastNetwork) -> Weights:
    width, lstm = network.params.width, network.lstm.state_dict()
    layers: list[Any] = list(network.layers)
    present_first = [_matrix(layer.weight.roll(width, 1), layer.bias) for layer in layers]
    lstm_weight = torch.hstack([lstm["weight_ih_l0"], lstm["weight_hh_l0"]])
    return Weights(
        stem=_matrix(network.stem.weight, network.stem.bias).numpy(),
        layers=torch.stack(present_first).numpy(),
        lstm=_matrix(lstm_weight, lstm["bias_ih_l0"] + lstm["bias_hh_l0"]).numpy(),
        head=_matrix(network.head.weight, network.head.bias).numpy(),
    )


def _zeros(*shape: int) -> Array:
    """Torch starts an array on a cache line, where vector instructions are quickest."""
    return torch.zeros(shape, dtype=torch.float32).numpy()


class FastStepper:
    """What `FastNetwork.stepper` returns."""

    def __init__(self, network: FastNetwork) -> None:
        width, memory = network.params.width, network.params.memory
        self.state = FastState(
            weights=_weights_of(network),
            stride=network.recipe.stride,
            done=np.zeros(1, np.int64),
            memories=np.zeros(network.n_inputs, CHANNEL_MEMORY),
            pasts=_zeros(2 ** len(network.layers) - 1, width),
            lstm_output=_zeros(memory),
            lstm_cell=_zeros(memory),
            features=_zeros(network.stem.in_features),
            hidden=_zeros(width + max(width, memory)),
            sums=_zeros(max(2 * width, 4 * memory)),
        )

    def __call__(self, inputs: Array) -> Tensor:
        channels = len(self.state.memories)
        if inputs.ndim != 2 or inputs.shape[1] != channels:  # the compiled loop does not check
            raise ShotflowError(f"the stepper takes (time, {channels}), not {inputs.shape}")
        classes = self.state.weights.head.shape[1]
        logits = np.empty((len(inputs) // self.state.stride, classes), np.float32)
        _network_alone(self.state, np.ascontiguousarray(inputs, np.float32), logits)
        return torch.from_numpy(logits)

    def joined(self, stages: Stages) -> Advance:
        box = boxed(WholeStep(stages=stages, network=self.state))
        return bind(_whole_step, box, EXAMPLE_SAMPLES, EXAMPLE_LATEST)


@kernel()
def _tanh(value: np.float32) -> np.float32:
    """Lambert's continued fraction to float32's precision. Unlike libm's, it vectorises."""
    x = max(np.float32(-8), min(value, np.float32(8)))
    square = x * x
    top = bottom = np.float32(0)
    for power in range(len(TANH_TOP)):
        top = top * square + TANH_TOP[power]
        bottom = bottom * square + TANH_BOTTOM[power]
    return x * top / bottom


@kernel()
def _sigmoid(value: np.float32) -> np.float32:
    half = np.float32(0.5)
    return half + half * _tanh(half * value)


@kernel(fastmath=True)
def _apply(matrix: Array, inputs: Array, out: Array) -> None:
    """`out = biases + inputs @ weights`. Either vector may be longer than the matrix needs."""
    rows, columns = len(matrix), matrix.shape[1]
    for j in range(columns):
        out[j] = matrix[0, j]
    row = 1
    while row + 4 <= rows:  # four rows a pass, so that `out` is written less
        x, w = inputs[row - 1 :], matrix[row:]
        a, b, c, d = x[0], x[1], x[2], x[3]
        for j in range(columns):
            out[j] += a * w[0, j] + b * w[1, j] + c * w[2, j] + d * w[3, j]
        row += 4
    for last in range(row, rows):
        for j in range(columns):
            out[j] += inputs[last - 1] * matrix[last, j]


@kernel()
def _convolve(state: FastState, depth: int) -> None:
    """Add one gated layer's output to the present values."""
    width, dilation = state.pasts.shape[1], 1 << depth
    present, past = state.hidden, state.hidden[width:]
    place_in_ring = state.done[0] & (dilation - 1)  # as `% dilation`, with no division
    oldest = state.pasts[dilation - 1 + place_in_ring]
    for j in range(width):
        past[j] = oldest[j]
        oldest[j] = present[j]
    _apply(state.weights.layers[depth], state.hidden, state.sums)
    value, gate = state.sums, state.sums[width:]
    for j in range(width):
        present[j] += np.float32(RESIDUAL) * value[j] * _sigmoid(gate[j])


@kernel()
def _remember(state: FastState) -> None:
    """Advance the LSTM, and put its output after the present values."""
    cell, size, sums = state.lstm_cell, len(state.lstm_cell), state.sums
    output = state.hidden[state.pasts.shape[1] :]
    for j in range(size):
        output[j] = state.lstm_output[j]
    _apply(state.weights.lstm, state.hidden, sums)
    enter, forget, update, leave = sums, sums[size:], sums[2 * size :], sums[3 * size :]
    for j in range(size):
        cell[j] = _sigmoid(forget[j]) * cell[j] + _sigmoid(enter[j]) * _tanh(update[j])
    for j in range(size):
        state.lstm_output[j] = output[j] = _sigmoid(leave[j]) * _tanh(cell[j])


@kernel(fastmath=True)
def _decide(state: FastState, inputs: Array, logits: Array) -> None:
    """Write a row of `logits` for each stride of `inputs`."""
    for row in range(len(inputs) // state.stride):
        stride_features(inputs, row * state.stride, state.stride, state.memories, state.features)
        _apply(state.weights.stem, state.features, state.hidden)
        for depth in range(len(state.weights.layers)):
            _convolve(state, depth)
        _remember(state)
        _apply(state.weights.head, state.hidden, logits[row])
        state.done[0] += 1


@entry
def _network_alone(state: FastState, inputs: Array, logits: Array) -> None:
    _decide(state, inputs, logits)


@entry
def _whole_step(box: Box, samples: Array, latest: Array) -> int:
    stages, network = box.contents.stages, box.contents.network
    rows = before_network(stages, samples)
    _decide(network, stages.inputs[:rows], stages.logits)
    return after_network(stages, latest)
