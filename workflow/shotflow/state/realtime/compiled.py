"""Calls from Python into the stream's compiled loops, at the least cost that Numba allows."""

from collections.abc import Callable
from functools import cache, partial
from types import BuiltinFunctionType
from typing import Any

import numba
from numba import njit, typeof, types
from numba.experimental import structref

from shotflow.sources import source_hash


@cache
def kernels_hash() -> str:
    """The fast stepper imports every loop of the stream, and every constant that they use."""
    return source_hash("shotflow.state.realtime.fast_stepper")[:16]


def entry(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and keep the machine code for the next process.

    Numba's cache misses an edit to a loop in another file. It names its files after the
    function, so the hash of all the loops goes into that name.
    """
    function.__qualname__ += f"_{kernels_hash()}"
    return njit(cache=True)(function)


@structref.register
class _BoxType(types.StructRef):
    pass


class Box(structref.StructRefProxy):
    """Many arrays behind one pointer. As arguments, each would be converted on each call."""

    contents: Any


structref.define_proxy(Box, _BoxType, ["contents"])


@entry
def boxed(contents: Any) -> Box:
    return Box(contents)  # type: ignore[call-arg]


def bind(function: Any, box: Box, *examples: Any) -> Callable[..., Any]:
    """An `entry` with `box` as its first argument, for other arguments like the `examples`.

    The result checks no types, so its caller must.
    """
    # Numba does not document that `compile` returns the machine code's own entry point.
    machine_code = function.compile((typeof(box), *map(typeof, examples)))
    if not isinstance(machine_code, BuiltinFunctionType):
        raise RuntimeError(
            f"the stream cannot call its compiled code in Numba {numba.__version__}: "
            "install the version in envs/constraints.txt"
        )
    return partial(machine_code, box)
