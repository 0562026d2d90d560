"""A split's windows as a torch Dataset, for a training loop of the user's own."""

import numpy as np
import torch
from torch import Tensor
from torch.utils import data

from shotflow.datasets.dataset import Dataset, read_split
from shotflow.datasets.prepare import Prepared
from shotflow.datasets.windows import WindowPool
from shotflow.errors import ShotflowError
from shotflow.shots.shot import Array
from shotflow.tasks import find_task
from shotflow.units import quantity


def _samples(duration: str, rate: float) -> int:
    count = round(quantity(duration, "s") * rate)
    if count < 1:
        raise ShotflowError(f"{duration} is under one sample of the grid, which is {1 / rate:g} s")
    return count


def _whole_window_starts(shot: Prepared, length: int, step: int) -> Array:
    """Of the windows that lie inside the shot, and in which no input is missing."""
    starts = np.arange(0, len(shot.inputs) - length + 1, step)
    missing_before = np.r_[0, np.cumsum(~shot.valid)]
    return np.asarray(starts[missing_before[starts + length] == missing_before[starts]])


class WindowDataset(data.Dataset[tuple[Tensor, ...]]):
    """Each item is `(inputs, truth)`, or `(inputs,)` in the unlabelled split.

    `inputs` is float32 (time, input). The task's `window_truth` gives the truth of each sample.
    The shots stay on disk, mapped into memory.

    Attributes:
        recipe: The names of the inputs and the outputs, and their scalers.
        length: The samples in a window.
    """

    def __init__(self, dataset: Dataset, split: str, length: str | None, step: str | None) -> None:
        self.recipe, self.split = dataset.recipe, split
        rate = self.recipe.preprocessing.rate
        self.length = self.recipe.window if length is None else _samples(length, rate)
        stride = self.recipe.stride if step is None else _samples(step, rate)
        self._task = find_task(self.recipe.task)
        self._shots = read_split(dataset.folder / split, self.recipe)
        if not self._shots:
            raise ShotflowError(f"the study has no {split} shots")
        self._pool = WindowPool([_whole_window_starts(s, self.length, stride) for s in self._shots])
        if not len(self._pool):
            raise ShotflowError(
                f"no {split} shot has {self.length / rate:g} s with all its inputs: "
                "give a shorter length"
            )

    def __len__(self) -> int:
        return len(self._pool)

    def _place(self, index: int) -> tuple[Prepared, int]:
        return self._shots[self._pool.shots[index]], int(self._pool.positions[index])

    def __getitem__(self, index: int) -> tuple[Tensor, ...]:
        shot, start = self._place(index)
        inputs = torch.tensor(shot.inputs[start : start + self.length])
        if self.split == "unlabelled":
            return (inputs,)
        return inputs, torch.tensor(self._task.window_truth(shot, start, self.length))

    def locate(self, index: int) -> tuple[str, float]:
        """Find a window's shot, and the time of its first sample in seconds.

        Args:
            index: The window's number.
        """
        shot, start = self._place(index)
        return shot.name, shot.start + start / shot.rate
