"""Zarr 2 and 3. Arrays are opened by path, so a server need not list or consolidate them."""

import base64
import math
import struct
import warnings
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.reader import Raw, damaged
from shotflow.shots.reading.decode import is_sentinel
from shotflow.shots.reading.dimensions import Dimensioned, Variable
from shotflow.shots.remote.fetched_store import ROOTS, FetchedStore
from shotflow.shots.shot import Array

ODD_METADATA = (ValueError, TypeError, KeyError)
STAMPS = ("ingested_at", "commit_url")


def _origin(groups: list[Mapping[str, Any]]) -> dict[str, str]:
    """The stamps of the nearest group that has any. FAIR-MAST stamps each group by itself."""
    for attrs in groups:
        found = {key: str(attrs[key]) for key in STAMPS if attrs.get(key)}
        # Each shot has its own time, so the commit names the release.
        commit = found.get("commit_url", "").rstrip("/").rpartition("/")[2][:12]
        if found:
            return found | {"release": commit or found["ingested_at"][:7]}
    return {}


def _from_metadata(array: Any, name: str) -> Any:
    """An array's metadata is of a private class. A change in it must not pass for a bad shot."""
    if not hasattr(array.metadata, name):
        raise ShotflowError(
            f"zarr {zarr.__version__} has no `{name}` in an array's metadata: upgrade shotflow, "
            "or install the zarr that envs/constraints.txt names"
        )
    return getattr(array.metadata, name)


class ZarrReader(Dimensioned):
    def __init__(self, path: Path, wanted: Collection[str] = (), url: str = "") -> None:
        self.remote = FetchedStore(url) if url else None
        super().__init__(path, wanted)

    @classmethod
    def from_url(cls, url: str, wanted: Collection[str]) -> "ZarrReader":
        return cls(Path(), wanted, url)

    def open(self) -> None:
        if self.remote:
            held = list(self.remote.roots)
        else:
            held = [key for key in ROOTS if (self.path / key).exists()]
        version: Any = next((ROOTS[key] for key in ROOTS if key in held), None)
        if not version:
            raise BadShotError("there is no Zarr group here: neither zarr.json nor .zgroup")
        self.nodes: dict[str, Any] = {}
        self.listed: list[str] | None = None
        # A local copy may lack what its index lists, and one odd entry spoils a whole index.
        if self.remote:
            try:
                self.group = zarr.open_group(self.remote, mode="r", zarr_format=version)
                return
            except ShotflowError:
                raise
            except ODD_METADATA:
                pass
        self.group = zarr.open_group(
            self.remote or self.path, mode="r", zarr_format=version, use_consolidated=False
        )

    def _node(self, name: str) -> Any:
        if name not in self.nodes:
            try:
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "The data type|Numcodecs")
                    self.nodes[name] = self.group[name] if name else self.group
            except ShotflowError:
                raise
            except ODD_METADATA as error:
                if not isinstance(error, KeyError) or self._has_metadata(name):
                    raise BadShotError(f"{name} is {damaged(error)}") from error
                self.nodes[name] = None
        return self.nodes[name]

    def _has_metadata(self, name: str) -> bool:
        keys = ("zarr.json", ".zarray")
        return not self.remote and any((self.path / name / key).exists() for key in keys)

    def _walk(self, prefix: str) -> Iterator[str]:
        """Unlike the library's own listing, this goes on past an array that it cannot open."""
        for folder in filter(Path.is_dir, (self.path / prefix).iterdir()):
            with suppress(BadShotError):
                node = self._node(name := prefix + folder.name)
                if isinstance(node, zarr.Group):
                    yield from self._walk(f"{name}/")
                elif node is not None:
                    yield name

    def names(self) -> list[str]:
        if self.listed is None and self.remote:
            members = self.group.members(max_depth=None)
            self.listed = sorted(name for name, node in members if isinstance(node, zarr.Array))
        elif self.listed is None:
            self.listed = sorted(self._walk(""))
        return self.listed

    def find(self, name: str) -> str | None:
        # Listing a store is slow, and aliases that a store lacks are the usual case.
        return name.strip("/") if self.variable(name.strip("/")) else None

    def group_attrs(self, group: str) -> Mapping[str, Any]:
        return dict(getattr(self._node(group), "attrs", {}))

    def variable(self, name: str) -> Variable | None:
        if not isinstance(array := self._node(name), zarr.Array):
            return None
        attrs: dict[str, Any] = dict(array.attrs)
        dims = attrs.get("_ARRAY_DIMENSIONS")
        if not dims and _from_metadata(array, "zarr_format") > 2:
            dims = _from_metadata(array, "dimension_names")
        if isinstance(fill := attrs.get("_FillValue"), str) and array.dtype.kind == "f":
            with suppress(ValueError, struct.error):  # xarray's way, or else a number as text
                attrs["_FillValue"] = struct.unpack("<d", base64.b64decode(fill))[0]
        # In Zarr 2, xarray keeps what means missing as the fill value, unless that is 0.
        elif array.fill_value and ("_ARRAY_DIMENSIONS" in attrs or is_sentinel(array.fill_value)):
            attrs.setdefault("_FillValue", array.fill_value)
        return Variable(array, tuple(map(str, dims or ())), attrs)

    def _chunk_files(self, name: str) -> Iterator[tuple[str, tuple[slice, ...]]]:
        """Each file that an array may have, and the part of the array that it holds."""
        array = self._node(name)
        sizes = array.shards or array.chunks
        counts = [math.ceil(n / max(size, 1)) for n, size in zip(array.shape, sizes, strict=True)]
        if not counts:
            return
        key_of = _from_metadata(array, "encode_chunk_key")
        for index in np.ndindex(*counts):
            part = [
                slice(at * size, (at + 1) * size) for at, size in zip(index, sizes, strict=True)
            ]
            yield f"{name}/{key_of(index)}", tuple(part)

    def _lacks(self, key: str) -> bool:
        return key in self.remote.absent if self.remote else not (self.path / key).exists()

    def unstored(self, name: str) -> Array | None:
        mask = np.zeros(self._node(name).shape, bool)
        for key, part in self._chunk_files(name):
            if self._lacks(key):
                mask[part] = True
        return mask if mask.any() else None

    def read(self, name: str) -> Raw:
        raw = super().read(name)
        refusals = self.remote.refused if self.remote else {}
        refusal = next(
            (refusals[key] for key, _ in self._chunk_files(name) if key in refusals), None
        )
        return replace(raw, origin=_origin(list(raw.outer)), refusal=refusal)

    def provenance(self) -> dict[str, str]:
        """The stamps of the groups that have been opened, or else the root's."""
        groups = [node.attrs for node in self.nodes.values() if isinstance(node, zarr.Group)]
        origins = list(filter(None, (_origin([attrs, self.group.attrs]) for attrs in groups)))
        releases = sorted({origin["release"] for origin in origins})
        return (origins[0] if origins else {}) | {"release": " and ".join(releases) or "unstated"}


READER = ZarrReader
