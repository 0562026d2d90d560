"""Which format a location has, and what its shot is called, from its name alone."""

import os
import re
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote, urlsplit

from shotflow.shots.names import safe_name

TEXT = (".csv", ".tsv", ".txt", ".dat")
WORKBOOKS = (".xlsx", ".xlsm")
FORMATS = {
    **dict.fromkeys((*TEXT, *(f"{ending}.gz" for ending in TEXT), *WORKBOOKS), "csv"),
    **dict.fromkeys((".h5", ".hdf5", ".hdf"), "hdf5"),
    **dict.fromkeys((".nc", ".nc4", ".cdf"), "netcdf"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".npy", ".npz"), "npy"),
    ".mat": "mat",
    ".zarr": "zarr",
}
IMAS_MASTER = "master.h5"
FOLDER_MARKS = {IMAS_MASTER: "imas", "zarr.json": "zarr", ".zgroup": "zarr"}


def is_url(location: str) -> bool:
    return "://" in location


def last_part(location: str) -> PurePosixPath:
    path = unquote(urlsplit(location).path) if is_url(location) else Path(location).as_posix()
    return PurePosixPath(PurePosixPath(path).name)


def ending_of(name: str) -> str:
    """Such as `.h5` or `.csv.gz`, in lower case."""
    found = re.search(r"(?<=.)(\.[a-z]\w*)?\.(gz|bz2|xz|zst)$|(?<=.)\.[^./]+$", name.lower())
    return found[0] if found else ""


def format_of(location: str) -> str | None:
    if location.startswith("mdsplus://"):
        return "mdsplus"
    name = last_part(location)
    if name.name == IMAS_MASTER:
        return "imas"
    if known := FORMATS.get(ending_of(name.name)):
        return known
    marks = (kind for mark, kind in FOLDER_MARKS.items() if Path(location, mark).exists())
    return None if is_url(location) else next(marks, None)


def whole(location: str) -> Path:
    """The file, or the folder of files, that a local shot consists of."""
    path = Path(location)
    return path.absolute().parent if path.name == IMAS_MASTER else path


def default_name(location: str) -> str:
    name = last_part(location if is_url(location) else str(whole(location))).name
    return safe_name(name[: len(name) - len(ending_of(name))])


def under(data: str, file: str) -> str:
    if is_url(file):
        return file
    if is_url(data):
        return f"{data.rstrip('/')}/{quote(file) if data.startswith('http') else file}"
    return os.path.join(data, file)  # noqa: PTH118 - Path is slow for 20,000 shots
