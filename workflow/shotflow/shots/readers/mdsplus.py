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
from shotflow.shots.arrays import text
from shotflow.shots.fetch import retry
from shotflow.shots.limits import check_shape
from shotflow.shots.reader import Raw, Reader

ABSENT = (exceptions.TreeNNF, exceptions.TreeNODATA, exceptions.TreeNOT_OPEN)
NO_SHOT = (exceptions.TreeFOPENR, exceptions.TreeFILE_NOT_FOUND)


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
        self.server = retry(lambda: self._connect(parts.netloc), self.url, (OSError,))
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
        # A plain word such as `shot` is a usual column name, and to TDI it is an error.
        return name if not name.isidentifier() and self._size(name) else None

    def _with_unit(self, expression: str) -> tuple[Any, str]:
        return np.asarray(self._get(f"data({expression})")), text(
            self._get(f"units_of({expression})")
        )

    def read(self, name: str) -> Raw:
        check_shape(name, [self._size(name)])
        values, unit = self._with_unit("_shotflow")
        try:
            return Raw(values, unit, Raw(*self._with_unit("dim_of(_shotflow)")))
        except exceptions.MdsException:  # an array that is not a signal has no clock
            return Raw(values, unit)

    def close(self) -> None:
        self.server.disconnect()


READER = MdsplusReader
