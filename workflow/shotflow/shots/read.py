"""Read one shot as a study's layout describes it."""

from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from shotflow.config.signals import Labels, Layout, Signal
from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.clean import clean_values, gain_of, saturated_share
from shotflow.shots.dataset import DatasetReader
from shotflow.shots.fetch import NotFoundError, download
from shotflow.shots.formats import default_name, is_url
from shotflow.shots.label_table import paint, read_intervals
from shotflow.shots.labels import WHOLE_ELM, class_number, class_numbers, decode, split_elms
from shotflow.shots.listing import label_table, path_state, shot_order
from shotflow.shots.pattern import SHOT
from shotflow.shots.reader import open_reader, reading
from shotflow.shots.shot import UNLABELLED, Shot, Trace
from shotflow.shots.source import AbsentError, Source, numbers, wanted_paths
from shotflow.units import stated

ABSENT = Trace(np.empty(0), np.empty(0, np.float32))
# The long table that was read last, so that its shots do not each parse it again.
_long_table: dict[object, Source] = {}


def _signal(source: Source, key: str, signal: Signal, required: bool) -> Trace:
    try:
        found = source.locate(key, signal)
    except AbsentError as error:
        if not required:
            return ABSENT
        cause = str(error) or source.missing(signal.path or key)
        raise BadShotError(f"{cause} (set path or aliases, or `absent` if it may be)") from None
    gain = gain_of(found.raw.unit, signal)
    raw = numbers(found.raw, found.values)
    values = clean_values(raw, signal, gain)
    source.notes += found.clock.notes(raw)
    values = found.clock.arrange(values)
    if not np.isnan(values).all():
        return Trace(found.clock.time, values, gain)
    if np.isfinite(raw).any():
        low, high = np.nanmin(raw) * gain, np.nanmax(raw) * gain
        cause = f"every value ({low:g} to {high:g}) is a fill or out of range: check unit and sign"
        source.notes.append(f"{key}: {cause}")
    else:
        cause = "every value is NaN or empty (set `absent` if it may be)"
    if required:
        raise BadShotError(cause)
    return ABSENT


def _column_labels(source: Source, labels: Labels) -> tuple[Trace | None, list[int]]:
    try:
        found = source.locate("labels", labels)
    except AbsentError as error:
        source.notes.append(f"unlabelled: {str(error) or source.missing(labels.path or 'labels')}")
        return None, []
    codes = found.clock.arrange(found.values, average=False)
    classes = decode(codes, labels)
    # Where the file codes both edges, a return to the first code begins the next ELM.
    elm = classes == WHOLE_ELM
    onsets = np.flatnonzero(elm[1:] & elm[:-1] & (codes[1:] < codes[:-1])) + 1
    return Trace(found.clock.time, classes), list(onsets)


def _table_labels(
    source: Source, labels: Labels, table: str, name: str, signals: dict[str, Trace]
) -> tuple[Trace | None, list[int]]:
    shared, intervals = SHOT not in (labels.table or labels.beside or ""), None
    try:
        with reading(table), suppress(*(() if shared else (NotFoundError,))):
            path = download(table, fresh=not shared) if is_url(table) else Path(table)
            if path.exists():
                intervals = read_intervals(path, labels, name, shared)
            elif shared:
                raise BadShotError("there is no such file")
    except BadShotError as error:  # a table that all shots share is no one shot's fault
        raise (ShotflowError(f"cannot use the label table {error}") if shared else error) from None
    under = _column_labels(source, labels)[0] if labels.elms and labels.path else None
    clocks = [signals[labels.split_elms]] if labels.split_elms else []
    time = next((one.time for one in (*clocks, *signals.values()) if len(one.time)), None)
    if intervals is None or time is None:
        source.notes += [] if under else ["unlabelled: it has no label table, or is not in it"]
        return under, []
    if under is None:
        numbers = class_numbers(labels)
        rest = class_number(labels.background, numbers) if labels.background else UNLABELLED
        under = Trace(time, np.full(len(time), rest, np.int8))
    with reading(table):
        values, onsets, outside = paint(intervals, under, labels)
    if outside:
        source.notes.append(f"{outside} rows of the label table lie outside the shot")
    return Trace(under.time, values), onsets


def _labels(source: Source, location: str, name: str, signals: dict[str, Trace]) -> Trace | None:
    labels = source.layout.labels
    assert labels
    if table := label_table(source.layout, location, name):
        trace, onsets = _table_labels(source, labels, table, name, signals)
    else:
        trace, onsets = _column_labels(source, labels)
    if trace and labels.split_elms:
        trace = split_elms(trace, signals[labels.split_elms], labels.classes, onsets)
    return trace if trace and (trace.values != UNLABELLED).any() else None


def _disjoint(signals: dict[str, Trace], required: list[str]) -> list[str]:
    """Required signals that share no instant most often have clocks in different units."""
    spans = {key: signals[key].time[[0, -1]] for key in required if len(signals[key].time)}
    if not spans:
        return []
    late, early = (
        max(spans, key=lambda key: spans[key][0]),
        min(spans, key=lambda key: spans[key][1]),
    )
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
    signals, labels, problems = dict.fromkeys(declared, ABSENT), None, dict[str, list[str]]()
    for key in [*declared, *(["labels"] if truth and source.layout.labels else [])]:
        try:
            if key in declared:
                signals[key] = _signal(source, key, declared[key], key in required)
            else:
                labels = _labels(source, location, name, signals)
        except BadShotError as error:
            problems.setdefault(str(error), []).append(key)
    messages = [f"{', '.join(keys)}: {problem}" for problem, keys in problems.items()]
    if messages := messages + _disjoint(signals, required):
        raise BadShotError((f"shot {name}: " if source.shot else "") + "; ".join(messages))
    provenance: dict[str, Any] = dict(source.reader.provenance())
    saturated = {
        key: saturated_share(signals[key].values, signal.saturation)
        for key, signal in declared.items()
        if signal.saturation and len(signals[key].time)
    }
    extras = {"saturated": saturated, "notes": list(dict.fromkeys(source.notes))}
    return Shot(
        name, signals, labels, provenance | {key: one for key, one in extras.items() if one}
    )


def _with_source(location: str, layout: Layout, truth: bool, work: Any) -> Any:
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
    name: str | None = None,
    truth: bool = True,
    optional: Collection[str] = (),
    origin: str | None = None,
) -> Shot:
    """Read a raw file, or its shot `name`. With `truth` off, labels and targets are left alone.

    Inputs in `optional` may be absent, whatever the layout says. `origin` is the URL of which
    the file is a copy.
    """
    where = origin or str(location)

    def read(source: Source) -> Shot:
        source.select(name, strict=truth)
        return _assemble(source, where, name or default_name(where), truth, optional)

    shot: Shot = _with_source(str(location), layout, truth, read)
    return shot


def from_dataset(dataset: Any, layout: Layout, optional: Collection[str] = ()) -> Shot:
    """Take the inputs from an xarray Dataset. Time is in seconds unless it has `units`."""
    inputs = {}
    for key, signal in layout.inputs.items():
        own: dict[str, Any] = {
            "path": key,
            "aliases": signal.paths(key),
            "time": None,
            "time_unit": None,
        }
        if "shotflow_format" in dataset.attrs:  # a store's signals are clean already
            own |= {"sign": 1, "fill": (), "file_unit": None, "absent": signal.absent}
        elif key in dataset.variables and stated(dataset[key].attrs.get("units")):
            own["file_unit"] = None
        inputs[key] = signal.model_copy(update=own)
    settings = {"inputs": inputs, "time": None, "time_unit": "s"}
    source = Source(DatasetReader(dataset), layout.model_copy(update=settings))
    with reading("the Dataset"):
        source.select(None, strict=False)
        shot = _assemble(source, "", str(dataset.attrs.get("shot", "dataset")), False, optional)
    return shot
