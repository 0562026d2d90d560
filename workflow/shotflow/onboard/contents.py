"""What a raw file holds, found with no config."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from shotflow.config.locator import Locator
from shotflow.config.signals import Layout, Signal
from shotflow.errors import BadShotError
from shotflow.onboard.columns import aligned
from shotflow.shots.arrays import text
from shotflow.shots.clocks import time_unit
from shotflow.shots.listing import shot_order
from shotflow.shots.names import CLOCKS, SHOT_COLUMNS, loose
from shotflow.shots.reader import Raw, open_reader, reading
from shotflow.shots.shot import Array, Trace
from shotflow.shots.source import Source
from shotflow.units import stated

MOST_CHANNELS = 40
MOST_CODES = 12
KEPT = 4000  # points of a signal, for plots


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
    time_unit: str | None = None
    step: float = np.nan
    outline: Trace | None = None
    """Few enough points to plot. Time is in seconds, or as in the file if it has no unit."""
    remark: str = ""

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
    if len(time) <= KEPT:
        return Trace(time, values)
    starts = np.linspace(0, len(time), KEPT // 2, endpoint=False).astype(int)
    ends = [np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)]
    times = [time[starts], time[np.append(starts[1:], 0) - 1]]
    return Trace(np.column_stack(times).ravel(), np.column_stack(ends).ravel())


def _describe(item: Item, values: Array) -> None:
    item.shape = values.shape
    if values.dtype.kind in "fiub":
        known = values[np.isfinite(values)]
        item.missing = 1 - known.size / max(values.size, 1)
        item.ends = (float(known.min()), float(known.max())) if known.size else None
        if item.ends and max(map(abs, item.ends)) < 1000 and (known % 1 == 0).all():
            item.codes = [f"{code:g}" for code in np.unique(known.astype(float))]
    elif values.dtype.kind in "USOT":
        item.codes = sorted({text(code) for code in set(values.flat)} - {""})
    item.codes = item.codes if len(item.codes) <= MOST_CODES else []


def _item(source: Source, path: str, raw: Raw, channel: str | None) -> Item:
    item = Item(path, channel, unit=stated(raw.unit), remark=raw.fault or "")
    try:
        found = source.locate(path, Locator(path=path, channel=channel))
        _describe(item, found.values)
        numeric = found.values.dtype.kind in "fiub"
        values = found.values.astype(np.float32) if numeric else np.zeros(len(found.values))
        values, time = found.clock.arrange(values, average=False), found.clock.time
    except BadShotError as error:
        _describe(item, raw.values)
        item.remark = str(error).partition(":")[0] if raw.values.size > 1 else ""
        return item
    item.clock, item.time_unit = "its rate", "s"
    if isinstance(raw.clock, str):
        item.clock = raw.clock
        item.time_unit = time_unit(source.read(raw.clock), raw.clock)
    elif raw.clock:
        item.clock, item.time_unit = "its own", time_unit(raw.clock)
    if len(time) > 1:
        item.step, item.outline = Trace(time, values).step, _outline(time, values)
    remarks = ["" if item.codes else item.remark, *found.clock.notes(np.zeros(found.clock.size))]
    item.remark = "; ".join(filter(None, remarks))
    return item


def _items(source: Source) -> Iterator[Item]:
    for path in source.reader.names():
        leaf = loose(path.rpartition("/")[2])
        if leaf in CLOCKS or loose(path) in SHOT_COLUMNS:
            continue
        try:
            raw = source.read(path)
        except BadShotError as error:
            yield Item(path, remark=str(error))
            continue
        names = raw.channels or []
        # Channels that are numbers are a profile's radii, and too many to list.
        named = len(names) <= MOST_CHANNELS and any(char.isalpha() for char in "".join(names))
        if raw.clock != path:
            yield from (_item(source, path, raw, one) for one in (names if named else [None]))
            del source.raws[path]


def contents(location: str, format: str | None = None) -> Contents:
    layout = Layout(time_unit="s", inputs={"any": Signal()})
    with reading(location), closing(open_reader(location, format)) as reader:
        source = Source(reader, layout)
        shots = sorted(source.shots, key=shot_order)
        source.select(shots[0] if shots else None, strict=False)
        items = list(_items(source))
        clocks = {item.clock for item in items}
        items = [item for item in items if item.path not in clocks]
        if not items:
            raise BadShotError("the file holds no signals, or its server cannot list them")
        return Contents(items, shots, reader.provenance())


def _row(item: Item) -> list[str]:
    span = rate = ""
    if item.outline:
        first, last = item.outline.time[[0, -1]]
        span = f"{first:.5g} to {last:.5g} {'s' if item.time_unit else '(no unit)'}"
        rate = f"{item.step:.3g}"
    values = "{:.4g} to {:.4g}".format(*item.ends) if item.ends else ""
    values = ", ".join(item.codes) or values
    missing = "all" if item.missing == 1 else f"{item.missing:.1%}" if item.missing else ""
    shape = " x ".join(map(str, item.shape)) or "1"
    return [
        item.title,
        item.unit or "",
        shape,
        values,
        missing,
        item.clock,
        span,
        rate,
        item.remark,
    ]


def summary(found: Contents) -> str:
    lines = [f"{key}: {value}" for key, value in found.provenance.items() if value != "unstated"]
    if len(found.shots) > 1:
        lines.append(f"A long table of {len(found.shots)} shots. This is shot {found.shots[0]}:")
    header = ["signal", "unit", "samples", "values", "missing", "clock", "from, to", "step", ""]
    return "\n".join([*lines, aligned([header, *map(_row, found.items)])])
