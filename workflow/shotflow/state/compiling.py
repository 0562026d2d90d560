"""How the loops of the features, the events and the stream are compiled with Numba."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

KEEP_NAN = {"reassoc", "contract", "arcp", "nsz"}
"""Every fast-math licence but those that would break the tests for NaN."""

Record = Any
"""One element of an array of `record_type`. Setting one of its fields changes the array."""


def record_type(**fields: Any) -> np.dtype[Any]:
    """A type of array element whose fields are read as `element.name`, compiled or not."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


def kernel(**options: Any) -> Any:
    """Mark a loop to be compiled into the `njit` functions that call it. It may not allocate.

    Counting references to a stream's arrays would take a sixth of its step. `_nrt=False` stops
    that within a kernel, and `forceinline` lets the compiler drop it in the caller. `_nrt` is a
    private option: Numba refuses one that it does not know, and a test fails if it has no effect.
    """
    return register_jitable(error_model="numpy", forceinline=True, _nrt=False, **options)
