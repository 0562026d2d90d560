"""The ingest stage: a batch of raw shots becomes a signal store."""

import logging
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

from shotflow.config.shots import Shots
from shotflow.config.signals import Layout
from shotflow.errors import BadShotError
from shotflow.files import atomic, sha256
from shotflow.provenance import versions
from shotflow.shots.finding.file_state import path_state
from shotflow.shots.finding.listing import Entry, batches, list_shots
from shotflow.shots.formats import format_of, is_url
from shotflow.shots.reader import reading, shown
from shotflow.shots.reading.read import read_shot
from shotflow.shots.remote.fetch import download
from shotflow.shots.shot import Shot
from shotflow.shots.store import StoreWriter

logger = logging.getLogger(__name__)


@lru_cache(maxsize=2)  # the shot that is being read, and the one that is being stored
def _file_hash(path: str, state: object) -> str:
    """The shots of a long table share their file."""
    return sha256(Path(path))


def _check_hash(location: str, expected: str) -> None:
    if is_url(location) or Path(location).is_dir():
        raise BadShotError(f"{location} is not one file, so has no SHA-256: empty the sheet's cell")
    if Path(location).is_file() and _file_hash(location, path_state(location)) != expected:
        raise BadShotError(
            f"{location}: its SHA-256 is not the sheet's: copy the file again or, if it was "
            "meant to change, correct the sheet"
        )


def _fetch_and_read(
    entry: Entry, layout: Layout, truth: bool = True, optional: Collection[str] = ()
) -> tuple[Shot, str]:
    """The shot, and the file that it was read from."""
    location = entry.location
    try:
        if is_url(location) and entry.sha256 and format_of(location) not in ("zarr", "mdsplus"):
            with reading(location):
                location = str(download(location, entry.sha256))
        elif entry.sha256:
            _check_hash(location, entry.sha256)
        return read_shot(location, layout, entry.name, truth, optional, entry.location), location
    except BadShotError as error:
        message = str(error).replace(location, shown(entry.location))
        prefix = f"shot {entry.name}: "  # a long table's message has it already
        raise BadShotError(prefix + message.replace(prefix, "", 1)) from error


def _with_provenance(entry: Entry, shot: Shot, location: str) -> Shot:
    shot.provenance["file"] = shown(entry.location)
    if not is_url(location) and Path(location).is_file():
        shot.provenance["sha256"] = _file_hash(location, path_state(location))
    return shot


def read_entry(
    entry: Entry, layout: Layout, truth: bool = True, optional: Collection[str] = ()
) -> Shot:
    """Fetch, check and read one listed shot."""
    return _with_provenance(entry, *_fetch_and_read(entry, layout, truth, optional))


def store_shots(entries: list[Entry], signals: Layout, out: Path, simulated: bool) -> None:
    """Write these shots to the store `out`. Bad shots are set aside in it."""
    with atomic(out) as partial, ThreadPoolExecutor(1) as background:
        writer = StoreWriter(partial, signals)

        def store(entry: Entry, shot: Shot, location: str) -> None:
            writer.add(_with_provenance(entry, shot, location))

        # One shot is hashed and written while the next is fetched and parsed.
        storing = background.submit(lambda: None)
        for number, entry in enumerate(entries, 1):
            if is_url(entry.location):
                logger.info("[%d/%d] %s", number, len(entries), shown(entry.location))
            try:
                read = _fetch_and_read(entry, signals)
            except BadShotError as error:
                writer.reject(entry.name, shown(entry.location), str(error))
                logger.warning("set aside: %s", error)
                continue
            storing.result()
            storing = background.submit(store, entry, *read)
        storing.result()
        writer.close(versions() | {"simulated": simulated})
    logger.info("%d shots stored, %d set aside", len(writer.shots), len(writer.rejected))


def ingest_shots(shots: Shots, signals: Layout, out: Path, batch: str | None = None) -> None:
    """Write one batch, or all shots, to the store `out`."""
    entries = list_shots(shots, signals)
    chosen = entries if batch is None else batches(entries, shots.batch)[batch]
    store_shots(chosen, signals, out, shots.simulated)
