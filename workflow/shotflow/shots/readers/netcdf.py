"""netCDF 3 and 4, with groups. disruption-py's output is a long table along `idx`."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import netCDF4

from shotflow.errors import BadShotError
from shotflow.shots.reading.dimensions import Dimensioned, Variable


def _walk(group: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    yield from ((prefix + name, variable) for name, variable in group.variables.items())
    for name, child in group.groups.items():
        yield from _walk(child, f"{prefix}{name}/")


def _attrs(node: Any) -> dict[str, Any]:
    found = {}
    for key in node.ncattrs():
        with suppress(KeyError):  # a type that the library does not read
            found[key] = node.getncattr(key)
    return found


class NetcdfReader(Dimensioned):
    def __new__(cls, path: Path, wanted: Collection[str] = ()) -> Any:
        with netCDF4.Dataset(path) as file:
            if str(_attrs(file).get("Conventions")) != "IMAS":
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

    def group_attrs(self, group: str) -> Mapping[str, Any]:
        return _attrs(self.file[group] if group else self.file)

    def variable(self, name: str) -> Variable | None:
        if (found := self.variables.get(name)) is None:
            return None
        attrs = _attrs(found)
        # What was never written holds the type's default fill. Bytes have none.
        if getattr(found.dtype, "kind", "") in ("f", "i", "u") and found.dtype.itemsize > 1:
            default = netCDF4.default_fillvals[found.dtype.str[1:]]
            attrs.setdefault("_FillValue", found.dtype.type(default))
        return Variable(found, found.dimensions, attrs)

    def close(self) -> None:
        self.file.close()


READER = NetcdfReader
