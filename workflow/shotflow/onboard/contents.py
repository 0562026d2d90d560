"""What a raw file holds, found with no config."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field

import numpy as np

from shotflow.config.locator import Locator
from shotflow.config.signals import Layout, Signal
from shotflow.errors import BadShotError
from shotflow.onboard.columns import aligned
from shotflow.shots.clocks.seconds import time_unit
from shotflow.shots.finding.listing import shot_order
from shotflow.shots.labels.codes import whole_codes
from shotflow.shots.names import CLOCKS, SHOT_COLUMNS, loose
from shotflow.shots.reader import Raw, open_reader, reading
from shotflow.shots.reading.arrays import text
from shotflow.shots.reading.clean import COUNTS
from shotflow.shots.reading.source import Located, Source
from shotflow.shots.shot import Array, Trace
from shotflow.units import stated

MOST_CHANNELS = 40
MOST_NUMBERED = 8  # channels with no names
MOST_CODES = 12
TIME_LIKE = re.compile(r"(?i:time|zeit)|(^|[/_])t(b|base|vec|axis|\d+|_[^/]{2,})?$")
PLOT_POINTS = 4000  # of one signal


@dataclass(eq=False)
class Item:
    """An array, or one channel of it."""

    path: str
    channel: str | None = None
    shape: tuple[int, ...] = ()
    unit: str | None = None
    ends: tuple[float, float] | None = None
    missing: float = 0
    codes: list[str] = field(default_factory=list)
    """Its few distinct values, if it looks like labels."""
    clock: str = ""
    time: str | None = None
    """The clock's path, if a config must name it."""
    time_unit: str | None = None
    step: float = np.nan
    outline: Trace | None = None
    """Few enough points to plot. Time is in seconds, or as in the file if it has no unit."""
    remark: str = ""
    problem: str = ""
    """Why it cannot be a signal, and the cure."""

    @property
    def title(self) -> str:
        return self.path if self.channel is None else f"{self.path} [{self.channel}]"


@dataclass(frozen=True)
class Contents:
    items: list[Item]
    shots: list[str]
    """The shots that the file names. `items` describe the first."""
    provenance: dict[str, str]


def _outline(time: Array, values: Array) -> Trace:
    """The least and greatest value of each stretch, so that spikes still show."""
    if len(time) <= PLOT_POINTS:
        return Trace(time, values)
    starts = np.linspace(0, len(time), PLOT_POINTS // 2, endpoint=False).astype(int)
    ends = [np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)]
    times = [time[starts], time[np.append(starts[1:], 0) - 1]]
    return Trace(np.column_stack(times).ravel(), np.column_stack(ends).ravel())


def _describe(item: Item, values: Array) -> None:
    item.shape = values.shape
    if values.dtype.kind in "fiub":
        known = values[np.isfinite(values)]
        item.missing = 1 - known.size / max(values.size, 1)
        item.ends = (float(known.min()), float(known.max())) if known.size else None
        if item.ends and max(map(abs, item.ends)) < 1000:
            codes = whole_codes(known.astype(float))
            # A signal that is only tiny rounds to zero too.
            if (codes % 1 == 0).all() and (codes.any() or not known.any()):
                item.codes = [f"{code:g}" for code in np.unique(codes)]
    elif values.dtype.kind in "USOT":
        item.codes = sorted({text(code) for code in set(values.flat)} - {""})
    item.codes = item.codes if len(item.codes) <= MOST_CODES else []


def _of_shot(source: Source, values: Array) -> Array:
    """A long table's rows of the first shot, for an array that has no clock to place it."""
    with suppress(BadShotError):  # it is not a column of the table
        return source.of_shot(values) if values.ndim else values
    return values


def _samples(source: Source, found: Located, item: Item) -> tuple[Trace, list[str]]:
    """Describe an array as a study would read it. Give its samples, and any remarks."""
    values = found.values
    notes: list[str] = []
    if values.dtype.kind not in "fiub":
        _describe(item, values)
        return Trace(found.clock.time, np.zeros(len(found.clock.time))), notes
    try:
        gain, offset = source.scaling(found, Signal())
        if (gain, offset) != (1, 0):
            values = values.astype(float) * gain + offset
            item.unit = None if (item.unit or "").lower() in COUNTS else item.unit
    except BadShotError as error:
        notes.append(str(error).partition(": set ")[0])
    _describe(item, values)
    values = values.astype(np.float32)
    try:
        return Trace(*found.clock.place(values)), notes + found.clock.notes(values)
    except BadShotError as error:
        notes.append(str(error).partition(":")[0])
        return Trace(found.clock.time, found.clock.arrange(values)), notes


def _item(source: Source, raw: Raw, where: Locator) -> Item:
    assert where.path
    item = Item(where.path, where.channel, unit=stated(raw.unit), remark=raw.fault or "")
    try:
        found = source.locate(item.path, where)
    except BadShotError as error:
        _describe(item, _of_shot(source, raw.values))
        item.problem = str(error)
        item.remark = item.problem.partition(": set ")[0] if raw.values.size > 1 else ""
        return item
    trace, notes = _samples(source, found, item)
    item.clock, item.time_unit, item.time = "its rate", "s", where.time
    if isinstance(clock := where.time or raw.clock, str):
        item.clock, item.time_unit = clock, time_unit(source.read(clock), clock)
    elif clock:
        item.clock, item.time_unit = "its own", time_unit(clock)
    if len(trace.time) > 1:
        item.step, item.outline = trace.step, _outline(trace.time, trace.values)
    remarks = [
        "" if item.codes else item.remark,
        f"its clock is a guess: set time: {where.time}" if where.time else "",
        *notes,
    ]
    item.remark = "; ".join(filter(None, remarks))
    return item


def _unusual_clock(source: Source, raw: Raw) -> str | None:
    """The one rising array that is named like a clock, and is as long as an axis of `raw`."""
    clocks = []
    for path in filter(TIME_LIKE.search, source.reader.names()):
        with suppress(BadShotError), reading(path):
            values = source.read(path).values.squeeze()
            fits = values.ndim == 1 and len(values) in raw.values.shape
            if fits and values.dtype.kind in "fiu":
                steps = np.diff(_of_shot(source, values).astype(float))
                if steps.any() and (steps >= 0).all():
                    clocks.append(path)
    return clocks[0] if len(clocks) == 1 else None


def _channels(source: Source, path: str) -> list[Item]:
    """An array, or each of its channels."""
    raw = source.read(path)
    if raw.clock == path:
        return []

    def items(channels: Sequence[str | None], time: str | None = None) -> list[Item]:
        return [_item(source, raw, Locator(path=path, channel=one, time=time)) for one in channels]

    names, shape = raw.channels or [], raw.values.squeeze().shape
    # Channels that are numbers are a profile's radii, and too many to list.
    named = len(names) <= MOST_CHANNELS and any(char.isalpha() for char in "".join(names))
    options: list[Sequence[str | None]] = [names if named else [None]]
    if not names and len(shape) == 2 and 0 < min(shape) <= MOST_NUMBERED:
        options.append([str(at) for at in range(min(shape))])
    plain = items(options[0])
    if plain[0].clock or not shape:
        return plain
    time = None if raw.clock else _unusual_clock(source, raw)
    tries = (items(channels, time) for channels in options)
    return next((found for found in tries if found[0].clock), plain)


def _items(source: Source) -> Iterator[Item]:
    for path in source.reader.names():
        leaf = path.rpartition("/")[2]
        if (loose(leaf) in CLOCKS and leaf != "T") or loose(path) in SHOT_COLUMNS:
            continue
        try:
            with reading(path):  # whatever one odd entry raises, the others are still listed
                items = _channels(source, path)
        except BadShotError as error:
            problem = str(error).removeprefix(f"{path}: ")
            items = [Item(path, remark=problem, problem=problem)]
        yield from items
        if not TIME_LIKE.search(path):
            source.raws.pop(path, None)


def contents(location: str, format: str | None = None) -> Contents:
    layout = Layout(time_unit="s", inputs={"any": Signal()})
    with reading(location), closing(open_reader(location, format)) as reader:
        source, items = Source(reader, layout), []
        try:
            shots = sorted(source.shots, key=shot_order)
        except BadShotError as error:
            shots, source.shots = [], {}
            items.append(Item("the column of shots", remark=str(error)))
        source.select(shots[0] if shots else None, strict=False)
        items += _items(source)
        clocks = {item.clock for item in items}
        items = [item for item in items if item.path not in clocks]
        if not items:
            raise BadShotError("the file holds no signals, or its server cannot list them")
        return Contents(items, shots, reader.provenance())


def _row(item: Item) -> list[str]:
    span = step = ""
    if item.outline:
        first, last = item.outline.time[[0, -1]]
        span = f"{first:.5g} to {last:.5g} {'s' if item.time_unit else '(no unit)'}"
        step = f"{item.step:.3g}"
    values = "{:.4g} to {:.4g}".format(*item.ends) if item.ends else ""
    values = ", ".join(item.codes) or values
    missing = {0.0: "", 1.0: "all"}.get(item.missing, f"{item.missing:.1%}")
    shape = " x ".join(map(str, item.shape)) or "1"
    return [
        item.title,
        item.unit or "",
        shape,
        values,
        missing,
        item.clock,
        span,
        step,
        item.remark,
    ]


def summary(found: Contents) -> str:
    lines = [f"{key}: {value}" for key, value in found.provenance.items() if value != "unstated"]
    if len(found.shots) > 1:
        lines.append(f"A long table of {len(found.shots)} shots. This is shot {found.shots[0]}:")
    header = ["signal", "unit", "samples", "values", "missing", "clock", "from, to", "step", ""]
    return "\n".join([*lines, aligned([header, *map(_row, found.items)])])
