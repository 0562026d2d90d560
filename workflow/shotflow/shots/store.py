"""The signal store: a batch of shots in one Zarr group that xarray opens.

Each signal is a variable along its clock, laid out as `shot_arrays` describes. Signals share a
clock if they do in every shot of the batch.
"""

import hashlib
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from shotflow.config.signals import Layout
from shotflow.errors import ShotflowError
from shotflow.files import read_json
from shotflow.shots.shot import UNLABELLED, Array, Shot, Trace
from shotflow.shots.shot_arrays import (
    METADATA,
    Clock,
    ShotArrays,
    Variable,
    class_attrs,
    size_of_arrays,
    write_shot_arrays,
)

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 2
LABELS = "labels"


@dataclass(frozen=True)
class _Spilled:
    """Where an array lies in the spill file."""

    offset: int
    length: int
    dtype: np.dtype


class StoreWriter:
    """Spills shots to one flat file as they come, so that memory holds one shot at most."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self.path, self.layout = path, layout
        path.mkdir(parents=True)
        self.spill_path = path / "spill"
        self.spill = self.spill_path.open("w+b")
        self.shots: list[dict[str, Any]] = []
        self.rejected: list[dict[str, str]] = []
        self.values: dict[str, list[_Spilled]] = defaultdict(list)
        self.times: dict[str, list[_Spilled]] = defaultdict(list)

    def _put(self, array: Array) -> _Spilled:
        spilled = _Spilled(self.spill.tell(), len(array), array.dtype)
        self.spill.write(np.ascontiguousarray(array).data)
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
            self.spill.seek(piece.offset)
            self.spill.readinto(array.data)
            yield array

    def add(self, shot: Shot) -> None:
        traces = dict(shot.signals)
        if self.layout.labels:
            traces[LABELS] = shot.labels or Trace(np.empty(0), np.empty(0, np.int8))
        written: dict[_Spilled, Array] = {}
        content = hashlib.sha256()
        for name, trace in traces.items():
            self.times[name].append(self._put_time(trace.time, written))
            self.values[name].append(self._put(trace.values))
            if name != LABELS:
                content.update(np.ascontiguousarray(trace.values).data)
        gains = {name: trace.gain for name, trace in shot.signals.items() if trace.gain != 1}
        offsets = {name: trace.offset for name, trace in shot.signals.items() if trace.offset}
        record = {"shot": shot.name, "content": content.hexdigest(), "gains": gains}
        if offsets:
            record["offsets"] = offsets
        self.shots.append(record | shot.provenance)

    def reject(self, name: str, file: str, reason: str) -> None:
        self.rejected.append({"shot": name, "file": file, "reason": reason})

    def close(self, provenance: dict[str, Any]) -> None:
        clock_names: dict[tuple[_Spilled, ...], str] = {}
        clocks: dict[str, Clock] = {}
        variables: dict[str, Variable] = {}
        for name, times in self.times.items():
            clock = clock_names.setdefault(tuple(times), f"time_{name}" if clocks else "time")
            clocks[clock] = Clock([time.length for time in times], self._read_back(times))
            rows = self._read_back(self.values[name])
            if self.layout.labels and name == LABELS:
                about = class_attrs(self.layout.labels.classes) | {"unlabelled": UNLABELLED}
                variables[name] = Variable(clock, rows, "int8", about)
            else:
                unit = self.layout.signals[name].unit
                variables[name] = Variable(clock, rows, "float32", {"units": unit})
        attrs = {
            "shotflow_format": FORMAT_VERSION,
            "shots": self.shots,
            "rejected": self.rejected,
            "provenance": provenance,
        }
        names = [record["shot"] for record in self.shots]
        write_shot_arrays(self.path, names, clocks, variables, attrs)
        self.spill.close()
        self.spill_path.unlink()


class _EndToEndArrays:
    """Format 1, read as `ShotArrays` reads. Its shots lie end to end in flat arrays."""

    def __init__(self, path: Path, counts: dict[str, list[int]]) -> None:
        import zarr

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Object at .snakemake_timestamp")
            self._arrays: dict[str, Any] = dict(zarr.open_group(path, mode="r").arrays())
        self._edges = {clock: np.cumsum([0, *lengths]) for clock, lengths in counts.items()}
        self.clock_of = {n: array.metadata.dimension_names[0] for n, array in self._arrays.items()}
        self.attrs_of = {name: dict(array.attrs) for name, array in self._arrays.items()}

    def read(self, name: str, shot: int) -> Array:
        edges = self._edges[self.clock_of[name]]
        return np.asarray(self._arrays[name][edges[shot] : edges[shot + 1]])


class Store:
    """A signal store, open for reading. Iterate over it for each `Shot` in turn.

    Args:
        path: The store's folder, such as `results/my-study/stores/0.zarr`.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        try:
            self.attrs = read_json(self.path / METADATA)["attributes"]
        except (FileNotFoundError, ValueError):
            self.attrs = {}
        version = self.attrs.get("shotflow_format", FORMAT_VERSION)
        if version not in (1, FORMAT_VERSION):
            raise ShotflowError(f"{path} comes from a later shotflow: upgrade shotflow")
        if self.attrs.get("bytes") != size_of_arrays(self.path):
            raise ShotflowError(f"{path} is incomplete or damaged: delete it, and run again")
        self.shots: list[dict[str, Any]] = self.attrs["shots"]
        self.rejected: list[dict[str, str]] = self.attrs["rejected"]
        self._arrays: ShotArrays | _EndToEndArrays
        if version == 1:
            self._arrays = _EndToEndArrays(self.path, self.attrs["counts"])
        else:
            self._arrays = ShotArrays(self.path)

    def _read(self, index: int) -> dict[str, Array]:
        return {name: self._arrays.read(name, index) for name in sorted(self._arrays.clock_of)}

    def __iter__(self) -> Iterator[Shot]:
        for index, record in enumerate(self.shots):
            arrays, traces = self._read(index), {}
            for name, values in arrays.items():
                clock = self._arrays.clock_of[name]
                if name != clock:
                    gain = record["gains"].get(name, 1)
                    offset = record.get("offsets", {}).get(name, 0)
                    traces[name] = Trace(arrays[clock], values, gain, offset)
            labels = traces.pop(LABELS, None)
            labels = labels if labels and len(labels.time) else None
            yield Shot(record["shot"], traces, labels, record)

    def dataset(self, shot: str | int) -> "xr.Dataset":
        """One shot as an xarray Dataset with no padding, which `model.predict` accepts.

        Args:
            shot: The shot's name.
        """
        import xarray as xr

        names = [record["shot"] for record in self.shots]
        if str(shot) not in names:
            raise ShotflowError(f"{self.path} has no shot {shot}")
        variables = {}
        for name, values in self._read(names.index(str(shot))).items():
            about = dict(self._arrays.attrs_of[name])
            about.pop("_FillValue", None)  # labels stay whole numbers here
            variables[name] = xr.Variable(self._arrays.clock_of[name], values, about)
        attrs = {"shotflow_format": self.attrs["shotflow_format"], "shot": str(shot)}
        return xr.Dataset(variables, attrs=attrs)
