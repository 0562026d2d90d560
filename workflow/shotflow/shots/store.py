"""The signal store: a batch of shots in one Zarr group that xarray opens.

Shots lie end to end, so that the number of files does not grow with the number of shots.
Each signal is a variable along its clock's dimension, and the attribute `counts` gives each
shot's share of it. Signals share a clock if they do in every shot of the batch.
"""

import hashlib
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
import zarr
from zarr.codecs import BloscCodec

from shotflow.config.signals import Layout
from shotflow.errors import ShotflowError
from shotflow.files import plain, read_json
from shotflow.shots.shot import Array, Shot, Trace

FORMAT_VERSION = 1
CHUNK, SHARD = 2**20, 2**24  # samples
LABELS = "labels"
TIMESTAMP_WARNING = "Object at .snakemake_timestamp"


class StoreWriter:
    """Spills shots to one flat file as they come, so that memory holds one shot at most.

    `sharded` packs many chunks in a file, which is slower but spares a large archive's inodes.
    """

    def __init__(self, path: Path, layout: Layout, sharded: bool = False) -> None:
        self.path, self.layout, self.sharded = path, layout, sharded
        self.group = zarr.create_group(path)
        self.spill_path = path / "spill"
        self.spill = self.spill_path.open("w+b")
        self.shots: list[dict[str, Any]] = []
        self.rejected: list[dict[str, str]] = []
        self.values: dict[str, list[tuple[int, int]]] = defaultdict(list)
        self.clocks: dict[str, list[tuple[int, int]]] = defaultdict(list)

    def _put(self, array: Array) -> tuple[int, int]:
        offset = self.spill.tell()
        self.spill.write(np.ascontiguousarray(array).data)
        return offset, len(array)

    def add(self, shot: Shot) -> None:
        traces = dict(shot.signals)
        if self.layout.labels:
            traces[LABELS] = shot.labels or Trace(np.empty(0), np.empty(0, np.int8))
        written: list[tuple[Array, tuple[int, int]]] = []
        content = hashlib.sha256()
        for name, trace in traces.items():
            same = (at for time, at in written if time is trace.time or _equal(time, trace.time))
            if (place := next(same, None)) is None:
                written.append((trace.time, place := self._put(trace.time)))
            self.clocks[name].append(place)
            self.values[name].append(self._put(trace.values))
            if name != LABELS:
                content.update(np.ascontiguousarray(trace.values).data)
        gains = {name: trace.gain for name, trace in shot.signals.items() if trace.gain != 1}
        record = {"shot": shot.name, "content": content.hexdigest(), "gains": gains}
        if offsets := {name: trace.offset for name, trace in shot.signals.items() if trace.offset}:
            record["offsets"] = offsets
        self.shots.append(record | shot.provenance)

    def reject(self, name: str, file: str, reason: str) -> None:
        self.rejected.append({"shot": name, "file": file, "reason": reason})

    def _copy(
        self, name: str, pieces: list[tuple[int, int]], dtype: str, clock: str, attrs: dict
    ) -> None:
        total = sum(length for _, length in pieces)
        chunk = min(CHUNK, max(total, 1))
        sharded = self.sharded and total > CHUNK
        packed = BloscCodec(cname="lz4", clevel=1, shuffle="shuffle")
        array = self.group.create_array(
            name,
            shape=(total,),
            dtype=dtype,
            chunks=(chunk,),
            shards=(min(SHARD, -(-total // CHUNK) * CHUNK),) if sharded else None,
            chunk_key_encoding={"name": "default", "separator": "."},
            compressors=None if dtype == "f4" else packed,  # noise hardly compresses
            fill_value=np.nan if dtype.startswith("f") else -1,
            dimension_names=[clock],
            attributes=attrs,
            config={"write_empty_chunks": True},  # looking for them costs more than writing them
        )
        buffer, filled, done = np.empty(min(total, SHARD if sharded else 4 * CHUNK), dtype), 0, 0
        for offset, length in pieces:
            self.spill.seek(offset)
            while length:
                taken = min(length, len(buffer) - filled)
                self.spill.readinto(buffer[filled : filled + taken].data)
                filled, length = filled + taken, length - taken
                if filled == len(buffer) or done + filled == total:
                    array[done : done + filled] = buffer[:filled]
                    filled, done = 0, done + filled

    def close(self, provenance: dict[str, Any]) -> None:
        clocks: dict[tuple[tuple[int, int], ...], str] = {}
        for name, pieces in self.clocks.items():
            clock = clocks.setdefault(tuple(pieces), f"time_{name}" if clocks else "time")
            if self.layout.labels and name == LABELS:
                classes = {"classes": list(self.layout.labels.classes), "unlabelled": -1}
                self._copy(name, self.values[name], "i1", clock, classes)
            else:
                unit = {"units": self.layout.signals[name].unit}
                self._copy(name, self.values[name], "f4", clock, unit)
        for places, clock in clocks.items():
            self._copy(clock, list(places), "f8", clock, {"units": "s"})
        self.spill.close()
        self.spill_path.unlink()
        counts = {clock: [length for _, length in places] for places, clock in clocks.items()}
        self.group.update_attributes(
            plain(
                {
                    "shotflow_format": FORMAT_VERSION,
                    "shots": self.shots,
                    "counts": counts,
                    "bytes": _bytes(self.path),
                    "rejected": self.rejected,
                    "provenance": provenance,
                }
            )
        )


def _bytes(store: Path) -> int:
    """The size of all arrays. Zarr reads a lost chunk as NaN, with no error."""
    return sum(file.stat().st_size for file in store.glob("*/*") if not file.name.startswith("."))


def _equal(first: Array, second: Array) -> bool:
    return len(first) == len(second) and bool((first == second).all())


class Store:
    """A signal store, open for reading."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        try:
            self.attrs = read_json(self.path / "zarr.json")["attributes"]
        except (FileNotFoundError, ValueError):
            self.attrs = {}
        if self.attrs.get("shotflow_format", FORMAT_VERSION) != FORMAT_VERSION:
            raise ShotflowError(f"{path} comes from a later shotflow: upgrade shotflow")
        if self.attrs.get("bytes") != _bytes(self.path):
            raise ShotflowError(f"{path} is incomplete or damaged: delete it, and run again")
        self.shots: list[dict[str, Any]] = self.attrs["shots"]
        self.rejected: list[dict[str, str]] = self.attrs["rejected"]

    def _arrays(self) -> dict[str, Any]:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", TIMESTAMP_WARNING)
            return dict(sorted(zarr.open_group(self.path, mode="r").arrays()))

    def __iter__(self) -> Iterator[Shot]:
        """Each shot in turn. Short shots are read many at a time, which is far quicker."""
        arrays = self._arrays()
        edges = {clock: np.cumsum([0, *counts]) for clock, counts in self.attrs["counts"].items()}
        clocks = {name: array.metadata.dimension_names[0] for name, array in arrays.items()}
        total, first = np.sum(list(edges.values()), axis=0), 0
        while first < len(self.shots):
            stop = max(first + 1, int(np.searchsorted(total, total[first] + CHUNK * 2)) - 1)
            block = {
                name: np.split(array[at[0] : at[-1]], at[1:-1] - at[0])
                for name, array in arrays.items()
                for at in [edges[clocks[name]][first : stop + 1]]
            }
            for index, record in enumerate(self.shots[first:stop]):
                traces = {
                    name: Trace(
                        block[clock][index],
                        block[name][index],
                        record["gains"].get(name, 1),
                        record.get("offsets", {}).get(name, 0),
                    )
                    for name, clock in clocks.items()
                    if name != clock
                }
                labels = traces.pop(LABELS, None)
                labels = labels if labels and len(labels.time) else None
                yield Shot(record["shot"], traces, labels, record)
            first = stop

    def dataset(self, shot: str | int) -> xr.Dataset:
        """One shot as an xarray Dataset, which `model.predict` accepts."""
        names = [record["shot"] for record in self.shots]
        if str(shot) not in names:
            raise ShotflowError(f"{self.path} has no shot {shot}")
        index = names.index(str(shot))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", TIMESTAMP_WARNING)
            whole = xr.open_zarr(
                self.path, consolidated=False, chunks=None, create_default_indexes=False
            )
        cuts = {
            clock: slice(sum(counts[:index]), sum(counts[: index + 1]))
            for clock, counts in self.attrs["counts"].items()
        }
        part = whole.isel(cuts).load()
        part = part.assign_coords({clock: part[clock].variable for clock in cuts})
        part.attrs = {"shotflow_format": FORMAT_VERSION, "shot": str(shot)}
        return part
