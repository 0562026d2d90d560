"""netCDF 3 and 4, with groups. disruption-py's output is a long table along `idx`."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import netCDF4

from shotflow.errors import BadShotError
from shotflow.shots.arrays import Dimensioned, Variable


def _walk(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    yield from ((prefix + name, variable) for name, variable in group.variables.items())
    for name, child in group.groups.items():
        yield from _walk(child, f"{prefix}{name}/")


class NetcdfReader(Dimensioned):
    def __new__(cls, path: Path, wanted: Collection[str] = ()) -> Any:
        with netCDF4.Dataset(path) as file:
            if getattr(file, "Conventions", None) != "IMAS":
                return super().__new__(cls)
        from shotflow.shots.readers.imas import ImasReader

        return ImasReader(path, wanted)

    def open(self) -> None:
        self.file = netCDF4.Dataset(self.path)
        self.file.set_auto_maskandscale(False)
        self.variables = dict(_walk(self.file))
        # The library reads zeros past the end of a netCDF 3 file.
        held = self.variables.values() if self.file.data_model.startswith("NETCDF3") else ()
        if sum(one.size * one.dtype.itemsize for one in held) > self.path.stat().st_size:
            self.close()
            raise BadShotError("the file is cut short")

    def names(self) -> list[str]:
        return list(self.variables)

    def variable(self, name: str) -> Variable | None:
        if (found := self.variables.get(name)) is None:
            return None
        attrs = dict(found.__dict__)
        if (kind := getattr(found.dtype, "str", "")[1:]) in ("f4", "f8", "i4", "i8"):
            attrs.setdefault("_FillValue", found.dtype.type(netCDF4.default_fillvals[kind]))
        return Variable(found, found.dimensions, attrs)

    def close(self) -> None:
        self.file.close()


READER = NetcdfReader
