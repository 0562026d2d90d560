"""Zarr reads a chunk that is not there as its fill value, whether it was left out or lost."""

import numpy as np

from shotflow.config.signals import Layout
from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.reader import Raw
from shotflow.shots.shot import Array, runs

CURE = "copy the store again, or set signals.empty_chunks if its writer left out constant chunks"


def check_stored(values: Array, unstored: Array, raw: Raw, layout: Layout) -> list[str]:
    """Refuse a signal whose absent chunks may have held other numbers, or else give notes.

    A writer leaves out a chunk that is all the fill value. That is believed where the samples
    on both sides rest at that value too.
    """
    if layout.empty_chunks or not unstored.any():
        return []
    if raw.refusal:
        raise ShotflowError(
            f"{raw.refusal}, or set signals.empty_chunks if the store has no such chunk"
        )
    share = f"{unstored.mean():.0%} of its samples are in chunk files that the store lacks"
    fill = values[unstored][0]
    if fill != fill:  # NaN or NaT
        return [f"{share}, and are empty"]
    beside = np.ravel(runs(unstored) - [1, 0])
    beside = beside[(beside >= 0) & (beside < len(values))]
    if not len(beside) or (values[beside] != fill).any():
        raise BadShotError(f"{share}: {CURE}")
    return [f"{share}, and are {fill} like the samples beside them"]
