"""The signal store: a batch of shots in one Zarr group that xarray opens.

Each signal is a variable along its clock, laid out as `shot_arrays` describes. Signals share a
clock if they do in every shot of the batch.
"""

import hashlib
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from shotflow.config.signals import Layout
from shotflow.errors import ShotflowError
from shotflow.files import read_json
from shotflow.shots.shot import UNLABELLED, Array, Shot, Trace
from shotflow.shots.shot_arrays import (
    METADATA,
    Column,
    ShotArrays,
    ShotArraysWriter,
    class_attrs,
    size_of_arrays,
)

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 2
LABELS = "labels"


class StoreWriter:
    """Writes shots as they come, so that memory holds one shot at most."""

    def __init__(self, path: Path, layout: Layout) -> None:
        self.path, self.layout = path, layout
        self.arrays = ShotArraysWriter(path)
        self.shots: list[dict[str, Any]] = []
        self.rejected: list[dict[str, str]] = []

    def add(self, shot: Shot) -> None:
        columns = {}
        content = hashlib.sha256()
        for name, trace in shot.signals.items():
            unit = self.layout.signals[name].unit
            columns[name] = Column(trace.time, np.asarray(trace.values, "f4"), {"units": unit})
            content.update(np.ascontiguousarray(trace.values).data)
        if self.layout.labels:
            labels = shot.labels or Trace(np.empty(0), np.empty(0))
            about = class_attrs(self.layout.labels.classes) | {"unlabelled": UNLABELLED}
            columns[LABELS] = Column(labels.time, np.asarray(labels.values, "i1"), about)
        self.arrays.add(shot.name, columns)
        gains = {name: trace.gain for name, trace in shot.signals.items() if trace.gain != 1}
        offsets = {name: trace.offset for name, trace in shot.signals.items() if trace.offset}
        record = {"shot": shot.name, "content": content.hexdigest(), "gains": gains}
        if offsets:
            record["offsets"] = offsets
        self.shots.append(record | shot.provenance)

    def reject(self, name: str, file: str, reason: str) -> None:
        self.rejected.append({"shot": name, "file": file, "reason": reason})

    def close(self, provenance: dict[str, Any]) -> None:
        attrs = {
            "shotflow_format": FORMAT_VERSION,
            "shots": self.shots,
            "rejected": self.rejected,
            "provenance": provenance,
        }
        self.arrays.close(attrs)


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
