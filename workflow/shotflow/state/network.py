"""What all state networks share: decisions a stride apart, each about an earlier instant.

Decision j is made at sample `(j + 1) * stride - 1`, and describes the sample `delay` before.
"""

import numpy as np
import torch

from shotflow.models.network import Network
from shotflow.shots.shot import UNLABELLED, Array
from shotflow.state.metrics import confusion, macro_f1
from shotflow.state.recipe import LabelledShot, StateRecipe
from shotflow.state.stepper import RepeatingStepper, Stepper


def described(recipe: StateRecipe, samples: int) -> Array:
    """The samples of a shot that decisions describe."""
    return np.arange((recipe.stride - 1 - recipe.delay) % recipe.stride, samples, recipe.stride)


def labels_at(labels: Array, index: Array) -> Array:
    """The labels of the samples `index`, with UNLABELLED for those outside the shot."""
    inside = (index >= 0) & (index < len(labels))
    result = np.full(index.shape, UNLABELLED, np.int64)
    result[inside] = labels[index[inside]]
    return result


def class_weights(shots: list[LabelledShot], classes: int, power: float) -> Array:
    """Weights that lift rare classes: none at power 0, to full balance at 1."""
    counts = sum(np.bincount(shot.labels[shot.labels >= 0], minlength=classes) for shot in shots)
    return np.asarray((np.mean(counts) / np.maximum(counts, 1)) ** power, np.float32)


class StateNetwork(Network[LabelledShot]):
    """The base of state networks. A subclass gives `decide` and `objective`."""

    recipe: StateRecipe

    def decide(self, inputs: Array, decisions: Array) -> torch.Tensor:
        """Classify one shot.

        Args:
            inputs: The shot's scaled inputs on the grid, (time, input).
            decisions: The numbers of the decisions that are wanted. Decision j may use the
                samples before `(j + 1) * stride`.

        Returns:
            Their logits, (decision, class).
        """
        raise NotImplementedError

    @property
    def look_back(self) -> int | None:
        """How many of the latest samples a decision depends on, or None if there is no limit."""
        return None

    def stepper(self) -> Stepper:
        """A fresh function with which a stream runs this network, a few strides at a time.

        By default it calls `decide` again on the last `look_back` samples. A network that carries
        a state, as a recurrent one does, overrides this.

        Returns:
            A function that takes the next scaled inputs (time, input), a whole number of strides,
            and returns their logits (decision, class) as `decide` would on the whole shot.
        """
        return RepeatingStepper(self.decide, self.recipe.stride, self.look_back)

    def logits(self, inputs: Array, index: Array) -> Array:
        """The logits for the described samples `index`. Past the end, the last sample holds."""
        if not len(index):
            return np.empty((0, self.n_outputs), np.float32)
        made_at = index + self.recipe.delay
        past_end = max(0, made_at[-1] + 1 - len(inputs))
        padded = np.concatenate([inputs, np.repeat(inputs[-1:], past_end, 0)])
        with torch.no_grad():
            return self.decide(padded, made_at // self.recipe.stride).cpu().numpy()

    def validation_loss(self, shots: list[LabelledShot], thinning: int = 1) -> float:
        """One minus the macro F1."""
        matrix = np.zeros((self.n_outputs, self.n_outputs), int)
        for shot in shots:
            index = described(self.recipe, len(shot.inputs))
            index = index[shot.labels[index] >= 0][::thinning]
            predicted = self.logits(shot.inputs, index).argmax(1)
            matrix += confusion(shot.labels[index], predicted, self.n_outputs)
        return 1 - float(macro_f1(matrix))
