"""The ingest stage: a batch of raw shots becomes a signal store."""

from pathlib import Path

from shotflow.config.shots import Shots
from shotflow.config.signals import Layout
from shotflow.errors import BadShotError
from shotflow.files import atomic, sha256
from shotflow.provenance import versions
from shotflow.shots.listing import Entry, batches, list_shots
from shotflow.shots.read import read_shot
from shotflow.shots.shot import Shot
from shotflow.shots.store import StoreWriter


def read_entry(entry: Entry, layout: Layout, truth: bool = True) -> Shot:
    """Fetch, check and read one listed shot."""
    shot = read_shot(entry.location, layout, entry.name, truth)
    shot.provenance.update(file=entry.location, sha256=sha256(Path(entry.location)))
    return shot


def ingest(shots: Shots, signals: Layout, out: Path, batch: str | None = None) -> None:
    """Write one batch, or all shots, to the store `out`. Bad shots are set aside in it."""
    entries = list_shots(shots)
    if batch is not None:
        entries = batches(entries, shots.batch)[batch]
    with atomic(out) as partial:
        writer = StoreWriter(partial, signals)
        for entry in entries:
            try:
                writer.add(read_entry(entry, signals))
            except BadShotError as error:
                writer.reject(entry.name, entry.location, str(error))
                print(f"set aside: {error}", flush=True)
        writer.close(versions() | {"simulated": shots.simulated})
    print(f"{len(writer.shots)} shots stored, {len(writer.rejected)} set aside")
