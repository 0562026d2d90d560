"""MDSplus, through its thin client: `mdsplus://[user@]host[:port]/tree/shot`.

A path is a node or a TDI expression, which the server evaluates.
"""

from collections.abc import Collection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import mdsthin
import numpy as np
from mdsthin import exceptions

from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.clocks.seconds import OTHER_QUANTITY, is_time_unit
from shotflow.shots.limits import check_shape
from shotflow.shots.names import SHOT_COLUMNS
from shotflow.shots.reader import Raw, Reader
from shotflow.shots.reading.arrays import text
from shotflow.shots.remote.fetch import retry

ABSENT = (exceptions.TreeNNF, exceptions.TreeNODATA, exceptions.TreeNOT_OPEN)
NO_SHOT = (exceptions.TreeFOPENR, exceptions.TreeFILE_NOT_FOUND)
SIGNAL = 195  # the kind of a signal


def _may_be_time(dimension: Raw) -> bool:
    """For a dimension that was never stored, `dim_of` gives the index."""
    values = dimension.values
    is_index = values.dtype.kind in "iu" and np.array_equal(values, np.arange(values.size))
    return not is_index and not OTHER_QUANTITY.fullmatch(dimension.unit or "")


class MdsplusReader(Reader):
    def __init__(self, path: Path, wanted: Collection[str] = (), url: str = "") -> None:
        self.url = url
        super().__init__(path, wanted)

    @classmethod
    def from_url(cls, url: str, wanted: Collection[str]) -> Reader:
        return cls(Path(), wanted, url)

    def open(self) -> None:
        parts = urlsplit(self.url)
        tree, _, shot = parts.path.strip("/").partition("/")
        # Shots 0 and -1 are the current shot and the model, which change.
        if not (tree and shot.isdecimal() and 0 < int(shot) < 2**31):
            raise BadShotError("an MDSplus shot is mdsplus://host/tree/number")
        self.server = retry(lambda: self._connect(parts.netloc), self.url, OSError)
        try:
            self.server.openTree(tree, int(shot))  # sent as arguments, never as code
        except exceptions.MdsException as error:
            self.close()
            kind = BadShotError if isinstance(error, NO_SHOT) else ShotflowError
            raise kind(f"cannot open shot {shot} of the tree {tree}: {error}") from None

    def _connect(self, address: str) -> Any:
        try:
            return mdsthin.Connection(address)
        except exceptions.MdsException as error:
            raise ShotflowError(f"the MDSplus server {address} refuses: {error}") from None

    def names(self) -> list[str]:
        found = self._get('getnci("***", "FULLPATH", "SIGNAL")')
        return [text(name) for name in np.ravel(found)]

    def _get(self, expression: str) -> Any:
        return self.server.get(expression).data()

    def _size(self, name: str) -> int:
        """Evaluate a path once, into the server's variable `_shotflow`."""
        try:
            return int(self._get(f"_shotflow = ({name}); size(data(_shotflow))"))
        except ABSENT:
            return 0
        except exceptions.MdsException as error:
            raise BadShotError(f"the server cannot evaluate {name}: {error}") from None

    def find(self, name: str) -> str | None:
        # A table's column of shots is looked for in every file. A tree holds one shot.
        return name if name not in SHOT_COLUMNS and self._size(name) else None

    def _dimension(self, axis: int) -> Raw | None:
        expression = f"dim_of(_shotflow, {axis})" if axis else "dim_of(_shotflow)"
        try:
            # `units_of` is blank for a digitiser's dimension, whose unit is its clock's.
            unit = text(self._get(f"units({expression})"))
            return Raw(np.asarray(self._get(f"data({expression})")), unit)
        except exceptions.MdsException:
            return None

    def _time_axis(self, dimensions: dict[int, Raw]) -> int | None:
        """The one dimension that is in a unit of time, or else the one that may be."""
        timed = [axis for axis, one in dimensions.items() if is_time_unit(one.unit)]
        if not timed and int(self._get("kind(_shotflow)")) == SIGNAL:
            timed = [axis for axis, one in dimensions.items() if _may_be_time(one)]
        return timed[0] if len(timed) == 1 else None

    def read(self, name: str) -> Raw:
        check_shape(name, [self._size(name)])
        values = np.asarray(self._get("data(_shotflow)"))
        unit = text(self._get("units_of(_shotflow)"))
        dimensions = {axis: one for axis in range(values.ndim) if (one := self._dimension(axis))}
        if (axis := self._time_axis(dimensions)) is None:
            return Raw(values, unit)
        if values.ndim != 2:
            return Raw(values, unit, dimensions[axis])
        values = values.T if axis else values  # NumPy's axes are MDSplus's in reverse
        return Raw(values, unit, dimensions[axis], [str(at) for at in range(len(values))])

    def close(self) -> None:
        self.server.disconnect()


READER = MdsplusReader
