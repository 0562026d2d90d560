"""The stream's ways into its kernels. A stride takes one call, since calls are slow."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit, typeof, types
from numba.experimental import structref

from shotflow.shots.shot import Array
from shotflow.sources import source_hash
from shotflow.state.events.tracker import advance_trackers
from shotflow.state.features import kernel
from shotflow.state.realtime.kernels import conclude, condition, decide, watch


@structref.register
class _BoxType(types.StructRef):
    pass


class _Box(structref.StructRefProxy):
    """All the stream's arrays behind one pointer. As arguments, each is converted on each call."""


structref.define_proxy(_Box, _BoxType, ["parts"])


@njit(cache=True)
def _pack(parts: Any) -> Any:
    return _Box(parts)  # type: ignore[call-arg]


@kernel(cache=False)
def _all_stages(parts: Any, samples: Array, rows: Array) -> int:
    conditioning, watching, network, temperature, tracking = parts
    condition(samples, conditioning)
    watch(watching)
    decide(conditioning.scaled, watching.verdicts, *network, rows)
    conclude(rows, temperature, watching.verdicts, conditioning.scaled, watching.stride)
    return advance_trackers(rows, *tracking)


def _cached(source: str) -> tuple[Any, Any]:
    """Numba's cache misses an edit to a kernel in another file, but not a changed closure."""

    @njit(cache=True)
    def one_stride(box: Any, samples: Array, out: Array) -> int:
        _ = source
        return _all_stages(box.parts, samples, out.reshape(1, -1))

    @njit(cache=True)
    def many_strides(scaled: Array, verdicts: Array, network: Any, logits: Array) -> None:
        _ = source
        decide(scaled, verdicts, *network, logits)

    return one_stride, many_strides


_one_stride, decide_strides = _cached(source_hash(__name__))


def bind(parts: tuple[Any, ...]) -> tuple[Callable[[Any, Array, Array], int], Any]:
    """The kernel, and the box to call it with. It checks no types, so the caller must."""
    box = _pack(parts)
    arrays = (typeof(np.empty(shape, np.float32)) for shape in ((1, 1), 1))
    return _one_stride.compile((typeof(box), *arrays)), box
