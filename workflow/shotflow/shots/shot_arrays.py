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
from collections.abc import Iterable, Mapping, Sequence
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
class Variable:
    clock: str
    rows: Iterable[Array]
    """Each shot's samples. They are asked for once, so a generator keeps memory small."""
    dtype: str = "float32"
    attrs: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Clock:
    counts: Sequence[int]
    """Each shot's number of samples."""
    rows: Iterable[Array]
    """Each shot's times in seconds, strictly rising."""


def class_attrs(classes: Sequence[str]) -> dict[str, Any]:
    """The attributes of int8 class numbers. xarray shows a sample that has none as NaN."""
    return {
        "classes": list(classes),
        "flag_values": list(range(len(classes))),
        "flag_meanings": " ".join(name.replace(" ", "_") for name in classes),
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


def _write_variable(folder: Path, variable: Variable, shots: int, length: int) -> dict[str, Any]:
    dtype = np.dtype(variable.dtype).newbyteorder("<")
    fill = np.nan if dtype.kind == "f" else UNLABELLED
    chunks_a_shot = max(math.ceil(length / CHUNK), 1)
    chunk = max(math.ceil(length / chunks_a_shot), 1)
    places = np.full((max(shots, 1), chunks_a_shot, 2), ABSENT, "<u8")
    folder.mkdir()
    with (folder / "c.0.0").open("wb") as file:
        for shot, row in enumerate(variable.rows):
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
    metadata = _array_metadata(
        {SHOT: shots, variable.clock: length},
        dtype.name,
        "NaN" if dtype.kind == "f" else fill,
        {"name": "sharding_indexed", "configuration": sharding},
        file_shape=[len(places), chunks_a_shot * chunk],
    )
    return metadata | {"attributes": plain(variable.attrs)}


def write_shot_arrays(
    path: Path,
    shots: Sequence[str],
    clocks: Mapping[str, Clock],
    variables: Mapping[str, Variable],
    attrs: Mapping[str, Any],
) -> None:
    """Write the group into the folder `path`. The caller makes that atomic."""
    path.mkdir(parents=True, exist_ok=True)
    lengths = {name: max(clock.counts, default=0) for name, clock in clocks.items()}
    arrays = {SHOT: _write_names(path / SHOT, shots)}
    for name, clock in clocks.items():
        padded = (_run_on(time, lengths[name]) for time in clock.rows)
        times = Variable(name, padded, "float64", {"units": "s"})
        arrays[name] = _write_variable(path / name, times, len(shots), lengths[name])
    for name, variable in variables.items():
        arrays[name] = _write_variable(path / name, variable, len(shots), lengths[variable.clock])
    for name, metadata in arrays.items():
        (path / name / METADATA).write_text(json.dumps(metadata))
    counts = {name: clock.counts for name, clock in clocks.items()}
    group = {
        "zarr_format": 3,
        "node_type": "group",
        "attributes": plain({**attrs, "counts": counts, "bytes": size_of_arrays(path)}),
        # With this, xarray does not list the folder, and so never meets Snakemake's timestamp.
        "consolidated_metadata": {"kind": "inline", "must_understand": False, "metadata": arrays},
    }
    (path / METADATA).write_text(json.dumps(group))


def size_of_arrays(path: Path) -> int:
    """By this a damaged group is noticed. Zarr reads a lost chunk as NaN, with no error."""
    return sum(file.stat().st_size for file in path.glob("*/*") if not file.name.startswith("."))


class ShotArrays:
    """What `write_shot_arrays` wrote, read a shot at a time, as stored and with no padding."""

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
