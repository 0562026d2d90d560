"""What a reader must do, and which reader opens a file."""

import errno
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from shotflow.errors import BadShotError, ShotflowError
from shotflow.plugins import find
from shotflow.shots.formats import FORMATS, format_of, is_url, last_part
from shotflow.shots.names import CLOCKS, loose, match
from shotflow.shots.remote.fetch import download, public
from shotflow.shots.shot import Array

EXTRAS = {"imas": "imas", "mdsthin": "mdsplus", "netCDF4": "netcdf"}
# The machine's fault and not the file's: the job fails, so that it can be run again.
MACHINE_ERRORS = {errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EMFILE, errno.ENOMEM, errno.ESTALE}
INVALID = math.inf
"""A sample that its file marks as wrong. It is missing even where NaN means an idle actuator."""


@dataclass(frozen=True)
class Raw:
    """An array as a file holds it."""

    values: Array
    unit: str | None = None
    clock: "str | Raw | None" = None
    """The clock that the file ties to it, or that clock's path."""
    channels: list[str] | None = None
    """The names along the first axis of a 2-D array, whose second axis is then time."""
    attrs: Mapping[str, Any] = field(default_factory=dict)
    """Attributes, which may give a sample rate and a start."""
    fault: str | None = None
    """Why `values` are text and not numbers."""
    outer: Sequence[Mapping[str, Any]] = ()
    """The attributes of the groups that hold it, from the nearest to the file's own."""
    clock_is_nearby: bool = False
    """`clock` only lies near it in the file, so its own rate and start come first."""
    counts: bool = False
    """The file holds integers, though `values` may be floats to make room for NaN."""
    unstored: Array | None = None
    """The samples that the file does not hold, and that its library has filled in."""
    refusal: ShotflowError | None = None
    """Set if a server refused those samples, and so may have them."""
    origin: Mapping[str, str] = field(default_factory=dict)
    """What the file says of this array's origin, such as its `release`."""
    note: str | None = None
    """A choice that the reader made, for the report."""

    @property
    def holds_counts(self) -> bool:
        return self.counts or self.values.dtype.kind in "iu"


def numbers(raw: Raw, values: Array) -> Array:
    if values.dtype.kind not in "fiubm":
        kind = "text" if values.dtype.kind in "USTO" else values.dtype
        raise BadShotError(raw.fault or f"it holds {kind}, not plain numbers")
    return values


class Reader(ABC):
    """An open raw file. `wanted` holds the paths that a study may ask for."""

    has_scalars = False
    """Whether a rate, a start or a gain may be a variable of its own in this format."""

    def __init__(self, path: Path, wanted: Collection[str] = ()) -> None:
        self.path, self.wanted = path, wanted
        self.open()

    @classmethod
    def from_url(cls, url: str, wanted: Collection[str]) -> "Reader":
        """A reader that can fetch less than the whole file overrides this."""
        return cls(download(url), wanted)

    @abstractmethod
    def open(self) -> None:
        """Open `self.path`."""

    @abstractmethod
    def names(self) -> list[str]:
        """The paths of the arrays in the file."""

    @abstractmethod
    def read(self, name: str) -> Raw:
        """The array at a path that `names` or `find` gave."""

    def find(self, name: str) -> str | None:
        """The file's own spelling of a path, if the file has it."""
        return match(name, self.names())

    def provenance(self) -> dict[str, str]:
        """What the file says of its origin. `release` names the version of a published set."""
        return {}

    def close(self) -> None:  # noqa: B027 - most readers hold nothing open
        pass


def may_be_a_temperature(path: str) -> bool:
    """`T` and `T_coil` may be temperatures, where `t` and `t_coil` are clocks."""
    return "T" in re.split(r"[\s_-]+", path.rpartition("/")[2])


def may_be_a_signal(path: str) -> bool:
    """`ip_t` may be the clock of `ip`, but `beta_t` is not that of `beta`."""
    leaf = loose(path.rpartition("/")[2])
    return may_be_a_temperature(path) or ("t" in leaf.split("_") and leaf not in CLOCKS)


def _clocks_near(name: str, names: Collection[str]) -> Iterator[str]:
    folder, _, leaf = name.rpartition("/")
    leaves = [f"{leaf}_time", f"time_{leaf}", f"{leaf}_t", f"t_{leaf}", *CLOCKS]
    while True:
        siblings = [other for other in names if other.rpartition("/")[0] == folder]
        for candidate in leaves:
            if found := match(f"{folder}/{candidate}".lstrip("/"), siblings):
                yield found
        if not folder:
            return
        folder = folder.rpartition("/")[0]


def usual_clock(name: str, names: Collection[str]) -> str | None:
    """The clock that is named after an array, or else lies beside it or in a group above."""
    last_resort = None
    for found in _clocks_near(name, names):
        if not may_be_a_temperature(found):
            return found
        last_resort = last_resort or found
    return last_resort


def damaged(error: Exception) -> str:
    cause = str(error).strip().partition("\n")[0][:200]
    return f"cut short, damaged or of another format ({type(error).__name__}: {cause})"


def shown(location: str) -> str:
    return public(location) if is_url(location) else location


@contextmanager
def reading(location: str) -> Iterator[None]:
    """Turn whatever a library raises for a damaged file into a message that names the file."""
    try:
        yield
    except BadShotError as error:
        raise BadShotError(f"{shown(location)}: {error}") from error
    except ImportError as error:
        if error.name not in EXTRAS:
            raise
        cure = f"pip install 'shotflow[{EXTRAS[error.name]}]'"
        raise ShotflowError(f"{shown(location)} needs {error.name}: {cure}") from None
    except (ShotflowError, MemoryError, ConnectionError, TimeoutError):
        raise
    except Exception as error:
        number = (error.errno or 0) if isinstance(error, OSError) else 0
        is_in_the_cache = number > 0 and is_url(location)
        if number in MACHINE_ERRORS or is_in_the_cache:
            raise
        if isinstance(error, PermissionError):
            raise BadShotError(f"{location}: you have no permission to read it") from error
        raise BadShotError(f"{shown(location)}: the file is {damaged(error)}") from error


def open_reader(location: str, format: str | None = None, wanted: Collection[str] = ()) -> Reader:
    path = Path(location)
    if not is_url(location):
        if not path.exists():
            raise BadShotError("there is no such file")
        if path.is_file() and not path.stat().st_size:
            raise BadShotError("the file is empty")
    if not (format := format or format_of(location)):
        raise BadShotError(
            f"the ending {last_part(location).suffix!r} is not one of {' '.join(FORMATS)}: "
            "set signals.format"
        )
    kind: type[Reader] = find("shotflow.shots.readers", format, "READER")
    return kind.from_url(location, wanted) if is_url(location) else kind(path, wanted)
