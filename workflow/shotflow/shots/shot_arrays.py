"""Arrays with a row a shot, in a Zarr 3 group that xarray opens: stores, datasets, predictions.

A variable has the dimensions (shot, CLOCK), and so has its clock, whose name is that of its
dimension. Once a shot is selected, the clock is thus an ordinary coordinate for `.sel` and `.plot`.
Rows are padded to the longest shot. The attribute `counts` gives each shot's true length.

Each array is one file, a Zarr shard: compressed chunks, and then the offset and size of each.
The files are written and read here, since zarr rewrites a whole shard to add one shot to it, and
importing it would slow every job. The tests read them with zarr and xarray.
https://zarr-specs.readthedocs.io/en/latest/v3/codecs/sharding-indexed/
"""

import json
import math
import os
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numcodecs import Blosc, VLenUTF8

from shotflow.files import plain, read_json
from shotflow.shots.shot import UNLABELLED, Array

SHOT = "shot"
CHUNK = 2**17  # the most samples in one
METADATA = "zarr.json"
ABSENT = 2**64 - 1  # the offset and size of a chunk that holds only padding
LITTLE_ENDIAN = {"name": "bytes", "configuration": {"endian": "little"}}
BLOSC = Blosc(cname="lz4", clevel=1, shuffle=Blosc.SHUFFLE)


@dataclass(frozen=True)
class Column:
    """One shot's samples of one variable."""

    time: Array
    """In seconds, strictly rising."""
    values: Array
    """Floats with NaN where missing, or class numbers with UNLABELLED."""
    attrs: Mapping[str, Any] = field(default_factory=dict)
    clock: str | None = None
    """The name of its dimension. With none, variables share one if their times always agree."""


@dataclass(frozen=True)
class _Spilled:
    """Where an array lies in the spill file."""

    offset: int
    length: int
    dtype: np.dtype


def class_attrs(classes: Sequence[str]) -> dict[str, Any]:
    """The attributes of int8 class numbers. xarray shows a sample that has none as NaN."""
    return {
        "classes": list(classes),
        "flag_values": list(range(len(classes))),
        "flag_meanings": " ".join(classes),
        "_FillValue": UNLABELLED,
    }


def _run_on(time: Array, length: int) -> Array:
    """A clock that goes on after its shot has ended, as `.sel` needs times that rise strictly.

    The added step is a power of two near the shot's own, which compresses to almost nothing.
    """
    if len(time) == length:
        return time
    end = time[-1] if len(time) else 0.0
    mean_step = (end - time[0]) / (len(time) - 1) if len(time) > 1 else 1.0
    step = 2.0 ** math.ceil(math.log2(mean_step))
    first = math.ceil(end / step) + 1
    return np.concatenate([time, step * np.arange(first, first + length - len(time))])


def _array_metadata(
    sizes: dict[str, int], data_type: str, fill: Any, codec: dict[str, Any], file_shape: list[int]
) -> dict[str, Any]:
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": list(sizes.values()),
        "dimension_names": list(sizes),
        "data_type": data_type,
        "fill_value": fill,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": file_shape}},
        "chunk_key_encoding": {"name": "default", "configuration": {"separator": "."}},
        "codecs": [codec],
    }


def _write_names(folder: Path, shots: Sequence[str]) -> dict[str, Any]:
    folder.mkdir()
    if shots:
        (folder / "c.0").write_bytes(VLenUTF8().encode(np.array(shots, object)))
    codec = {"name": "vlen-utf8", "configuration": {}}
    return _array_metadata({SHOT: len(shots)}, "string", "", codec, [max(len(shots), 1)])


def _write_rows(
    folder: Path, rows: Iterable[Array], dtype: np.dtype, sizes: dict[str, int]
) -> dict[str, Any]:
    """Write an array of the sizes (shots, samples), and return its metadata."""
    shots, length = sizes.values()
    dtype = dtype.newbyteorder("<")
    fill = np.nan if dtype.kind == "f" else UNLABELLED
    chunks_a_shot = max(math.ceil(length / CHUNK), 1)
    chunk = max(math.ceil(length / chunks_a_shot), 1)
    places = np.full((shots, chunks_a_shot, 2), ABSENT, "<u8")
    folder.mkdir()
    with (folder / "c.0.0").open("wb") as file:
        for shot, row in enumerate(rows):
            for number, start in enumerate(range(0, len(row), chunk)):
                samples = np.ascontiguousarray(row[start : start + chunk], dtype)
                if len(samples) < chunk:
                    samples = np.concatenate([samples, np.full(chunk - len(samples), fill, dtype)])
                packed = BLOSC.encode(samples)
                places[shot, number] = file.tell(), len(packed)
                file.write(packed)
        file.write(places.tobytes())
    blosc = {"cname": BLOSC.cname, "clevel": BLOSC.clevel, "shuffle": "shuffle"}
    blosc |= {"typesize": dtype.itemsize, "blocksize": 0}
    sharding = {
        "chunk_shape": [1, chunk],
        "codecs": [LITTLE_ENDIAN, {"name": "blosc", "configuration": blosc}],
        "index_codecs": [LITTLE_ENDIAN],
        "index_location": "end",
    }
    return _array_metadata(
        sizes,
        dtype.name,
        "NaN" if dtype.kind == "f" else fill,
        {"name": "sharding_indexed", "configuration": sharding},
        file_shape=[shots, chunks_a_shot * chunk],
    )


class ShotArraysWriter:
    """Writes a group into a new folder. The caller makes that atomic.

    The longest shot sets the shapes, so shots wait in a spill file. Memory holds one at most.
    """

    def __init__(self, path: Path) -> None:
        path.mkdir(parents=True)
        self.path = path
        self._spill = tempfile.TemporaryFile(dir=path)  # noqa: SIM115
        weakref.finalize(self, self._spill.close)  # an error may keep `close` from being called
        self._shots: list[str] = []
        self._times: dict[str, list[_Spilled]] = defaultdict(list)
        self._values: dict[str, list[_Spilled]] = defaultdict(list)
        self._attrs: dict[str, Mapping[str, Any]] = {}
        self._given_clocks: dict[str, str | None] = {}

    def _put(self, array: Array) -> _Spilled:
        spilled = _Spilled(self._spill.tell(), len(array), array.dtype)
        self._spill.write(np.ascontiguousarray(array).data)
        return spilled

    def _put_time(self, time: Array, written: dict[_Spilled, Array]) -> _Spilled:
        """Spill a clock, unless it equals one that has been written for this shot."""
        for spilled, other in written.items():
            if time is other or np.array_equal(time, other):
                return spilled
        spilled = self._put(time)
        written[spilled] = time
        return spilled

    def _read_back(self, pieces: list[_Spilled]) -> Iterator[Array]:
        for piece in pieces:
            array = np.empty(piece.length, piece.dtype)
            self._spill.seek(piece.offset)
            self._spill.readinto(array.data)
            yield array

    def add(self, shot: str, columns: Mapping[str, Column]) -> None:
        """Every shot has the same columns, though some may have no samples."""
        if self._shots and columns.keys() != self._values.keys():
            raise ValueError(f"shot {shot} has other columns than shot {self._shots[0]}")
        self._shots.append(shot)
        written: dict[_Spilled, Array] = {}
        for name, column in columns.items():
            if column.values.shape != column.time.shape:
                raise ValueError(f"{name} of shot {shot} does not have one value for each time")
            self._times[name].append(self._put_time(column.time, written))
            self._values[name].append(self._put(column.values))
            self._attrs[name] = column.attrs
            self._given_clocks[name] = column.clock

    def _name_clocks(self) -> dict[str, str]:
        """Each variable's clock: `time`, and then `time_` and the first variable on the clock."""
        names: dict[tuple[_Spilled, ...], str] = {}
        clock_of = {}
        for variable, times in self._times.items():
            shared = names.setdefault(tuple(times), f"time_{variable}" if names else "time")
            clock_of[variable] = self._given_clocks[variable] or shared
        return clock_of

    def close(self, attrs: Mapping[str, Any]) -> None:
        arrays = {SHOT: _write_names(self.path / SHOT, self._shots)}
        counts = {}
        for name, clock in self._name_clocks().items():
            times, values = self._times[name], self._values[name]
            longest = max(time.length for time in times)
            sizes = {SHOT: len(self._shots), clock: longest}
            if clock not in counts:
                counts[clock] = [time.length for time in times]
                padded = (_run_on(time, longest) for time in self._read_back(times))
                arrays[clock] = _write_rows(self.path / clock, padded, np.dtype("f8"), sizes)
                arrays[clock]["attributes"] = {"units": "s"}
            rows = self._read_back(values)
            arrays[name] = _write_rows(self.path / name, rows, values[0].dtype, sizes)
            arrays[name]["attributes"] = plain(self._attrs[name])
        self._spill.close()
        for name, metadata in arrays.items():
            (self.path / name / METADATA).write_text(json.dumps(metadata))
        # With this, xarray does not list the folder, and so never meets Snakemake's timestamp.
        consolidated = {"kind": "inline", "must_understand": False, "metadata": arrays}
        group = {
            "zarr_format": 3,
            "node_type": "group",
            "attributes": plain({**attrs, "counts": counts, "bytes": size_of_arrays(self.path)}),
            "consolidated_metadata": consolidated,
        }
        (self.path / METADATA).write_text(json.dumps(group))


def size_of_arrays(path: Path) -> int:
    """By this a damaged group is noticed. Zarr reads a lost chunk as NaN, with no error."""
    return sum(file.stat().st_size for file in path.glob("*/*") if not file.name.startswith("."))


class ShotArrays:
    """What `ShotArraysWriter` wrote, read a shot at a time, as stored and with no padding."""

    def __init__(self, path: Path) -> None:
        self.path = path
        group = read_json(path / METADATA)
        self.attrs: dict[str, Any] = group["attributes"]
        self._arrays = dict(group["consolidated_metadata"]["metadata"])
        del self._arrays[SHOT]
        self.clock_of = {name: one["dimension_names"][1] for name, one in self._arrays.items()}
        """Each array's clock. A clock is its own."""
        self.attrs_of = {name: one["attributes"] for name, one in self._arrays.items()}

    def read(self, name: str, shot: int) -> Array:
        """One array's samples of the shot that has this place in the group."""
        metadata = self._arrays[name]
        shots, padded_length = metadata["chunk_grid"]["configuration"]["chunk_shape"]
        _, chunk = metadata["codecs"][0]["configuration"]["chunk_shape"]
        chunks_a_shot = padded_length // chunk
        count = self.attrs["counts"][self.clock_of[name]][shot]
        dtype = np.dtype(metadata["data_type"]).newbyteorder("<")
        chunks = np.empty((math.ceil(count / chunk), chunk), dtype)
        with (self.path / name / "c.0.0").open("rb") as file:
            index_bytes = 16 * chunks_a_shot  # of one shot
            file.seek(-(shots - shot) * index_bytes, os.SEEK_END)
            places = np.frombuffer(file.read(index_bytes), "<u8").reshape(-1, 2).tolist()
            for samples, (offset, size) in zip(chunks, places, strict=False):
                file.seek(offset)
                BLOSC.decode(file.read(size), out=samples)
        row = chunks.reshape(-1)
        return row if count == len(row) else row[:count].copy()  # a view would hold the padding
