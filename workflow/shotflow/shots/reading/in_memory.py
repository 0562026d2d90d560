"""An xarray Dataset in memory, read like a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from shotflow.errors import BadShotError
from shotflow.shots.reading.decode import LIMITS, valid_limits
from shotflow.shots.reading.dimensions import Dimensioned, Variable

PACKING = ("scale_factor", "add_offset", "_Unsigned")


def _described(variable: Any) -> Variable:
    attrs = dict(variable.attrs)
    # xarray unpacks what it opens, but leaves the valid range in packed units.
    if variable.encoding.keys() & PACKING and attrs.keys() & LIMITS:
        stored = np.dtype(variable.encoding.get("dtype", variable.dtype))
        attrs["valid_range"] = np.array(valid_limits(variable.encoding | attrs, stored))
    return Variable(variable, tuple(map(str, variable.dims)), attrs)


class DatasetReader(Dimensioned):
    def __init__(self, dataset: Any) -> None:
        self.attrs = dataset.attrs
        self.variables = {str(name): _described(one) for name, one in dataset.variables.items()}
        super().__init__(Path())

    def open(self) -> None:
        pass

    def names(self) -> list[str]:
        return list(self.variables)

    def group_attrs(self, group: str) -> Mapping[str, Any]:
        return dict(self.attrs)

    def variable(self, name: str) -> Variable | None:
        return self.variables.get(name)


def without_padding(shot: Any) -> Any:
    """One shot that xarray has selected from a store, with each clock cut after its last value."""
    if "shot" in shot.dims:
        raise BadShotError("the Dataset holds a list of shots: pick one with .sel(shot=NAME)")
    cuts = {}
    for clock in shot.attrs["counts"].keys() & shot.dims:
        last = -1
        for variable in shot.data_vars.values():
            if clock in variable.dims:
                last = np.flatnonzero(variable.notnull()).max(initial=last)
        cuts[clock] = slice(last + 1)
    return shot.isel(cuts).drop_vars("shot").assign_attrs(shot=shot["shot"].item())
