"""Windows, as indices into whole shots."""

import numpy as np

from shotflow.shots.shot import Array


def cut(values: Array, starts: Array, length: int) -> Array:
    """The windows (window, time, ...) at `starts`. Past either end, the end sample holds."""
    return values.take(np.add.outer(starts, np.arange(length)), 0, mode="clip")


def covering_starts(samples: int, length: int, step: int) -> Array:
    """Starts a step apart, and one more that ends on the last sample, so that all are covered."""
    last = max(0, samples - length)
    return np.append(np.arange(0, last, min(step, length)), last)


def overlap_average(windows: Array, starts: Array, samples: int) -> Array:
    """Undo `cut`: each sample is the mean of the windows that hold it."""
    total = np.zeros((samples, windows.shape[2]), np.float32)
    count = np.zeros((samples, 1), np.float32)
    for start, window in zip(starts, windows, strict=True):
        total[start : start + len(window)] += window[: samples - start]
        count[start : start + len(window)] += 1
    return total / count


class WindowPool:
    """Draws evenly from the allowed positions of many shots."""

    def __init__(self, positions: list[Array]) -> None:
        self.shots = np.repeat(np.arange(len(positions), dtype=np.int32), [*map(len, positions)])
        self.positions = np.concatenate(positions, dtype=np.int32)

    def __len__(self) -> int:
        return len(self.positions)

    def draw(self, rng: np.random.Generator, count: int) -> list[tuple[int, int]]:
        """Pairs of a shot's number and a position in it."""
        chosen = rng.integers(len(self), size=count)
        return list(zip(self.shots[chosen].tolist(), self.positions[chosen].tolist(), strict=True))
