"""A remote Zarr store that is read through the cache, one object at a time."""

import asyncio
import threading
from functools import cached_property
from pathlib import Path
from typing import Any

from zarr.storage import LocalStore, MemoryStore, WrapperStore

from shotflow.files import sha256
from shotflow.shots.remote.fetch import ForbiddenError, NotFoundError, download

ROOTS = {"zarr.json": 3, ".zgroup": 2}
NO_SUCH_KEY = ".shotflow-no-such-key"


class FetchedStore(WrapperStore):
    """Where listing is not allowed, S3 answers 403 for a key that it does not have."""

    def __init__(self, url: str) -> None:
        super().__init__(MemoryStore(read_only=True))
        self.url, self.absent = url.rstrip("/"), set[str]()
        self.refused: dict[str, ForbiddenError] = {}
        """The absent keys that got 403. Metadata may be absent so, but a chunk may be withheld."""
        self.roots: dict[str, Path] = {}
        self.stamps: dict[str, Path | None] = {}
        self.versions: dict[str, str] = {}
        self.lock = threading.Lock()  # Zarr asks for several keys at once
        for key in ROOTS:
            if not self.roots and (path := self._try(key, fresh=True)):
                self.roots[key] = path
        if self.refused and not self.roots:
            raise next(iter(self.refused.values()))
        if ".zgroup" in self.roots:
            for key in (".zattrs", ".zmetadata"):
                if path := self._download(key, fresh=True):
                    self.roots[key] = path

    def _try(self, key: str, **options: Any) -> Path | None:
        try:
            return None if key in self.absent else download(f"{self.url}/{key}", **options)
        except NotFoundError:
            pass
        except ForbiddenError as error:
            self.refused[key] = error
        self.absent.add(key)
        return None

    @cached_property
    def _hides_missing_keys(self) -> bool:
        self._try(NO_SUCH_KEY, fresh=True)
        return NO_SUCH_KEY in self.refused

    def _download(self, key: str, **options: Any) -> Path | None:
        is_new = key not in self.absent
        path = self._try(key, **options)
        if key in self.refused:
            if not self._hides_missing_keys:
                raise self.refused[key]
            if is_new:  # access that has since been lost fails here
                download(f"{self.url}/{next(iter(self.roots))}", fresh=True)
        return path

    def _fetch(self, key: str) -> Path | None:
        """Archives regenerate stores in place, a group at a time.

        The metadata of the root and of the top group date an object, so they are fetched anew,
        and a copy that was cached under another date is not used.
        """
        if key in self.roots or "/" not in key:
            return self.roots.get(key)
        stamp = f"{key.partition('/')[0]}/{'zarr.json' if 'zarr.json' in self.roots else '.zattrs'}"
        with self.lock:
            if stamp not in self.versions:
                self.stamps[stamp] = self._download(stamp, fresh=True)
                dates = filter(None, [*self.roots.values(), self.stamps[stamp]])
                self.versions[stamp] = "".join(map(sha256, dates))
        if key == stamp:
            return self.stamps[stamp]
        return self._download(key, version=self.versions[stamp])

    async def get(self, key: str, prototype: Any, byte_range: Any = None) -> Any:
        if (path := await asyncio.to_thread(self._fetch, key)) is None:
            return None
        return await LocalStore(path.parent, read_only=True).get(path.name, prototype, byte_range)
