"""Read one shot as a study's layout describes it."""

from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from shotflow.config.signals import Layout, Signal
from shotflow.errors import BadShotError
from shotflow.shots.finding.file_state import path_state
from shotflow.shots.finding.listing import shot_order
from shotflow.shots.formats import default_name
from shotflow.shots.labels.read import read_labels
from shotflow.shots.names import shot_name
from shotflow.shots.reader import numbers, open_reader, reading
from shotflow.shots.reading.clean import clean_values, saturated_share, unit_factor
from shotflow.shots.reading.in_memory import DatasetReader, without_padding
from shotflow.shots.reading.source import (
    AbsentError,
    Located,
    PlaceholderError,
    Source,
    is_blank,
    wanted_paths,
)
from shotflow.shots.shot import Array, Shot, Trace
from shotflow.units import stated

Result = TypeVar("Result")
ABSENT = Trace(np.empty(0), np.empty(0, np.float32))
# The long table that was read last, so that its shots do not each parse it again.
_long_table: dict[object, Source] = {}


def _absent(source: Source, key: str, signal: Signal, cause: str) -> Trace:
    taken = "zero" if signal.absent == "idle" else "a gap"
    source.notes.append(f"{key} is absent, and is taken as {taken}: {cause}")
    return ABSENT


def _trace(source: Source, found: Located, signal: Signal) -> Trace:
    raw = numbers(found.raw, found.values)
    gain, offset = source.scaling(found, signal)
    to_unit = unit_factor(found.raw.unit, signal, scaled=gain != 1)
    gain, offset = gain * to_unit, offset * to_unit
    source.notes += found.clock.notes(raw)
    return Trace(*found.clock.place(clean_values(raw, signal, gain, offset)), gain, offset)


def _why_empty(raw: Array, trace: Trace) -> str:
    if np.isfinite(raw).any():
        ends = np.array([raw[np.isfinite(raw)].min(), raw[np.isfinite(raw)].max()], float)
        low, high = sorted(ends * trace.gain + trace.offset)
        return f"every value ({low:g} to {high:g}) is a fill or out of range: check unit and sign"
    if np.isinf(raw).any():
        return "every value is infinite, or marked as invalid by the file"
    return "every value is NaN or empty (set `absent` if it may be)"


def _signal(
    source: Source, key: str, signal: Signal, required: bool, origins: dict[str, Mapping[str, str]]
) -> Trace:
    try:
        found = source.locate(key, signal)
    except AbsentError as error:
        if required:
            cause = str(error) or source.missing(signal.path or key)
            cure = "" if isinstance(error, PlaceholderError) else "path or aliases, or "
            raise BadShotError(f"{cause} (set {cure}`absent` if it may be)") from None
        if not isinstance(error, PlaceholderError):
            source.facts.setdefault("not_in_file", []).append(key)
        return _absent(source, key, signal, str(error) or f"the file has no {signal.path or key!r}")
    if signal.compare and found.raw.origin:
        origins[key] = found.raw.origin
    trace = _trace(source, found, signal)
    if not np.isnan(trace.values).all():
        if signal.absent == "idle" and is_blank(found.values):
            return _absent(source, key, signal, "every value is NaN or empty")
        return trace
    cause = _why_empty(found.values, trace)
    # Values that are wrong are not those of an actuator that was off.
    wrong = signal.absent == "idle" and not np.isin(found.values, signal.fill).all()
    if required or wrong:
        raise BadShotError(cause)
    return _absent(source, key, signal, cause.partition(" (set")[0])


def _origin(origins: dict[str, Mapping[str, str]]) -> Mapping[str, str]:
    """The one release that a shot's signals are from. Scales may differ between releases."""
    releases = {origin["release"]: key for key, origin in origins.items()}
    if len(releases) > 1:
        listed = ", ".join(f"{key} is from {release}" for release, key in releases.items())
        raise BadShotError(
            f"it mixes releases ({listed}): fetch it again, or set `compare: false` on a signal "
            "that is the same in both"
        )
    return next(iter(origins.values()), {})


def _disjoint(signals: dict[str, Trace], required: list[str]) -> list[str]:
    """Required signals that share no instant most often have clocks in different units."""
    spans = {key: signals[key].time[[0, -1]] for key in required if len(signals[key].time)}
    if not spans:
        return []
    late = max(spans, key=lambda key: spans[key][0])
    early = min(spans, key=lambda key: spans[key][1])
    if spans[late][0] <= spans[early][1]:
        return []
    return [
        f"{early} ends at {spans[early][1]:g} s, before {late} begins at {spans[late][0]:g} s: "
        "check their time_unit"
    ]


def _assemble(
    source: Source, location: str, name: str, truth: bool, optional: Collection[str]
) -> Shot:
    """Read every signal, so that one error can list all that is wrong with a shot."""
    declared = source.layout.signals if truth else source.layout.inputs
    required = [key for key in declared if declared[key].absent == "error" and key not in optional]
    signals, labels = dict.fromkeys(declared, ABSENT), None
    problems: dict[str, list[str]] = {}
    origins: dict[str, Mapping[str, str]] = {}
    for key, signal in declared.items():
        try:
            signals[key] = _signal(source, key, signal, key in required, origins)
        except BadShotError as error:
            problems.setdefault(str(error), []).append(key)
    if truth and source.layout.labels:
        try:
            labels = read_labels(source, location, name, signals)
        except BadShotError as error:
            problems.setdefault(str(error), []).append("labels")
    messages = [f"{', '.join(keys)}: {problem}" for problem, keys in problems.items()]
    if messages := messages + _disjoint(signals, required):
        raise BadShotError((f"shot {name}: " if source.shot else "") + "; ".join(messages))
    provenance: dict[str, Any] = {**source.reader.provenance(), **_origin(origins), **source.facts}
    saturated = {
        key: saturated_share(signals[key].values, signal.saturation)
        for key, signal in declared.items()
        if signal.saturation and len(signals[key].time)
    }
    if saturated:
        provenance["saturated"] = saturated
    if source.notes:
        provenance["notes"] = list(dict.fromkeys(source.notes))
    return Shot(name, signals, labels, provenance)


def _with_source(
    location: str, layout: Layout, truth: bool, work: Callable[[Source], Result]
) -> Result:
    """Call `work` on the open file. A long table stays open for its other shots."""
    key = (location, path_state(location), id(layout), truth) if _long_table else None
    with reading(location):
        if source := _long_table.get(key):
            return work(source)
        source = Source(open_reader(location, layout.format, wanted_paths(layout, truth)), layout)
        with ExitStack() as stack:
            stack.callback(source.reader.close)
            if len(source.shots) > 1:
                stack.pop_all()
                while _long_table:
                    _long_table.popitem()[1].reader.close()
                _long_table[location, path_state(location), id(layout), truth] = source
            return work(source)


def shots_in_file(location: str | Path, layout: Layout) -> list[str] | None:
    """The shots of a long table, or None for a file that holds one shot."""
    names = _with_source(str(location), layout, False, lambda source: list(source.shots))
    return sorted(names, key=shot_order) if len(names) > 1 else None


def named_shots(location: str, layout: Layout) -> list[str]:
    """The shots that a file names. A file that cannot be read is left for ingest to report."""
    with suppress(BadShotError):
        return list(_with_source(location, layout, True, lambda source: source.shots))
    return []


def read_shot(
    location: str | Path,
    layout: Layout,
    name: str | int | None = None,
    truth: bool = True,
    optional: Collection[str] = (),
    origin: str | None = None,
) -> Shot:
    """Read a raw file, or its shot `name`. With `truth` off, labels and targets are left alone.

    Inputs in `optional` may be absent, whatever the layout says. `origin` is the URL of which
    the file is a copy.
    """
    where = origin or str(location)
    chosen = name if name is None or isinstance(name, str) else shot_name(name)

    def read(source: Source) -> Shot:
        source.select(chosen, strict=truth)
        return _assemble(source, where, chosen or default_name(where), truth, optional)

    return _with_source(str(location), layout, truth, read)


def from_dataset(dataset: Any, layout: Layout, optional: Collection[str] = ()) -> Shot:
    """Take the inputs from an xarray Dataset. Time is in seconds unless it has `units`."""
    if "counts" in dataset.attrs and "shot" in dataset.coords:  # from `xarray.open_zarr(store)`
        dataset = without_padding(dataset)
    inputs = {}
    for key, signal in layout.inputs.items():
        own: dict[str, Any] = {
            "path": key,
            "aliases": signal.paths(key),
            "time": None,
            "time_unit": None,
        }
        if "shotflow_format" in dataset.attrs:  # a store's signals are clean already
            own |= {"sign": 1, "fill": (), "file_unit": None, "gain": 1, "offset": 0}
        elif key in dataset.variables and stated(dataset.variables[key].attrs.get("units")):
            # A gain's result is in the config's unit, whatever the counts are called.
            own["file_unit"] = None if signal.gain == 1 else signal.file_unit
        inputs[key] = signal.model_copy(update=own)
    settings = {"inputs": inputs, "time": None, "time_unit": "s"}
    source = Source(DatasetReader(dataset), layout.model_copy(update=settings))
    with reading("the Dataset"):
        source.select(None, strict=False)
        shot = _assemble(source, "", str(dataset.attrs.get("shot", "dataset")), False, optional)
    return shot


def from_frame(
    frame: Any, layout: Layout, name: str | int | None = None, optional: Collection[str] = ()
) -> Shot:
    """Take the inputs from a pandas DataFrame of a raw file's values, or from its shot `name`."""
    from shotflow.shots.reading.data_frame import frame_source  # Parquet is slow to import

    chosen = name if name is None or isinstance(name, str) else shot_name(name)
    with reading("the DataFrame"):
        source = frame_source(frame, layout)
        source.select(chosen, strict=False)
        return _assemble(source, "", chosen or "DataFrame", False, optional)
