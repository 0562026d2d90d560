"""Zarr 2 and 3. Arrays are opened by path, so a server need not list or consolidate them."""

import asyncio
import base64
import struct
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

import zarr
from zarr.storage import LocalStore, MemoryStore, WrapperStore

from shotflow.errors import BadShotError
from shotflow.files import sha256
from shotflow.shots.arrays import Dimensioned, Variable
from shotflow.shots.fetch import NotFoundError, download

ROOTS = {"zarr.json": 3, ".zgroup": 2}


class _Fetched(WrapperStore):
    """A remote store that is read through the cache, one object at a time."""

    def __init__(self, url: str) -> None:
        super().__init__(MemoryStore(read_only=True))
        self.url, self.absent = url.rstrip("/"), set[str]()
        # Archives regenerate stores in place. The root's metadata dates a store, so it is
        # fetched anew, and objects that were cached under another date are not used.
        self.roots: dict[str, Path] = {}
        for key in ("zarr.json", ".zgroup", ".zattrs", ".zmetadata"):
            if "zarr.json" not in self.roots and (path := self._download(key, fresh=True)):
                self.roots[key] = path
        self.version = "".join(map(sha256, self.roots.values()))

    def _download(self, key: str, **options: Any) -> Path | None:
        try:
            return None if key in self.absent else download(f"{self.url}/{key}", **options)
        except NotFoundError:
            self.absent.add(key)
            return None

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        path = self.roots.get(key) or await asyncio.to_thread(
            self._download, key, version=self.version
        )
        if path is None:
            return None
        return await LocalStore(path.parent, read_only=True).get(path.name, prototype, byte_range)


class ZarrReader(Dimensioned):
    def __init__(self, path: Path, wanted: Collection[str] = (), url: str = "") -> None:
        self.url = url
        super().__init__(path, wanted)

    @classmethod
    def from_url(cls, url: str, wanted: Collection[str]) -> "ZarrReader":
        return cls(Path(), wanted, url)

    def open(self) -> None:
        store: Any = _Fetched(self.url) if self.url else self.path
        held = [
            key for key in ROOTS if (key in store.roots if self.url else (store / key).exists())
        ]
        if not held:
            raise BadShotError("there is no Zarr group here: neither zarr.json nor .zgroup")
        version: Any = ROOTS[held[0]]
        consolidated = None if self.url else False  # a local copy may lack what its index lists
        self.group = zarr.open_group(
            store, mode="r", zarr_format=version, use_consolidated=consolidated
        )
        self.variables: dict[str, Variable | None] = {}
        self.listed: list[str] | None = None

    def names(self) -> list[str]:
        if self.listed is None:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Object at")
                members = self.group.members(max_depth=None)
            self.listed = sorted(name for name, node in members if isinstance(node, zarr.Array))
        return self.listed

    def find(self, name: str) -> str | None:
        # Listing a store is slow, and aliases that a store lacks are the usual case.
        return name.strip("/") if self.variable(name.strip("/")) else None

    def _open(self, name: str) -> Variable | None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The data type|Numcodecs")
            array = self.group.get(name)
        if not isinstance(array, zarr.Array):
            return None
        attrs: dict[str, Any] = dict(array.attrs)
        dims = attrs.get("_ARRAY_DIMENSIONS") or getattr(array.metadata, "dimension_names", None)
        if isinstance(fill := attrs.get("_FillValue"), str) and array.dtype.kind == "f":
            attrs["_FillValue"] = struct.unpack("<d", base64.b64decode(fill))[0]  # xarray's way
        elif "_ARRAY_DIMENSIONS" in attrs and array.fill_value:  # 0 is only Zarr's default
            attrs.setdefault("_FillValue", array.fill_value)
        return Variable(array, tuple(map(str, dims or ())), attrs)

    def variable(self, name: str) -> Variable | None:
        if name not in self.variables:
            self.variables[name] = self._open(name)
        return self.variables[name]

    def provenance(self) -> dict[str, str]:
        attrs = self.group.attrs
        found = {key: str(attrs[key]) for key in ("ingested_at", "commit_url") if key in attrs}
        # FAIR-MAST stamps each shot with its own time, so the commit names the release.
        commit = found.get("commit_url", "").rstrip("/").rpartition("/")[2][:12]
        return found | {"release": commit or found.get("ingested_at", "")[:7] or "unstated"}


READER = ZarrReader
