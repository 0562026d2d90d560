"""An open raw file seen through a study's layout: its shots, and their arrays on clocks."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from shotflow.config.locator import Locator
from shotflow.config.signals import Layout
from shotflow.errors import BadShotError, ShotflowError
from shotflow.plugins import suggestion
from shotflow.shots.arrays import text
from shotflow.shots.clocks import Clock, regular_clock, time_unit, to_seconds
from shotflow.shots.names import SHOT_COLUMNS, match, shot_key, shot_name
from shotflow.shots.reader import Raw, Reader
from shotflow.shots.shot import Array
from shotflow.units import factor


class AbsentError(BadShotError):
    """The file lacks a signal, which the layout may allow."""


@dataclass(frozen=True)
class Located:
    """One channel of one shot, still in the file's order and unit."""

    values: Array
    raw: Raw
    clock: Clock


def wanted_paths(layout: Layout, truth: bool) -> list[str]:
    """Every path that reading a shot may ask for."""
    locators: dict[str, Locator] = dict(layout.signals if truth else layout.inputs)
    if truth and layout.labels:
        locators["labels"] = layout.labels
    paths = [path for key, where in locators.items() for path in (*where.paths(key), where.time)]
    shots = (layout.shot,) if layout.shot else SHOT_COLUMNS
    return [path for path in (*paths, layout.time, *shots) if path]


def numbers(raw: Raw, values: Array) -> Array:
    if values.dtype.kind not in "fiubm":
        kind = "text" if values.dtype.kind in "USTO" else values.dtype
        raise BadShotError(raw.fault or f"it holds {kind}, not plain numbers")
    return values


class Source:
    def __init__(self, reader: Reader, layout: Layout) -> None:
        self.reader, self.layout = reader, layout
        self.raws: dict[str, Raw] = {}
        self.clocks: dict[object, Clock] = {}
        self.shot: str | None = None
        self.notes: list[str] = []
        self.unnamed_rows = 0
        self.facts: dict[str, Any] = {}
        """What reading has found out about the chosen shot, for its provenance."""

    def read(self, path: str) -> Raw:
        if path not in self.raws:
            self.raws[path] = self.reader.read(path)
        return self.raws[path]

    def missing(self, path: str) -> str:
        """Listing a file can be slow, so this message is made only when it will be shown."""
        names = self.reader.names()
        return f"the file has no {path!r}" + (f": {suggestion(path, names)}" if names else "")

    @cached_property
    def shot_column(self) -> Array | None:
        candidates = (self.layout.shot,) if self.layout.shot else SHOT_COLUMNS
        signals = {where.path or key for key, where in self.layout.signals.items()}
        found = (self.reader.find(name) for name in candidates if name not in signals)
        for path in filter(None, found):
            column = np.ravel(self.read(path).values)
            if self.layout.shot or column.dtype.kind not in "fiu":
                return column
            # A column called `pulse` may be a waveform or a flag instead.
            known = column[:1] if (column == column[:1]).all() else column[np.isfinite(column)]
            if (known >= 1).all() and (known % 1 == 0).all():
                return column
        return None

    @cached_property
    def shots(self) -> dict[str, Array]:
        """The rows of each shot that the file names. There are several in a long table."""
        if (column := self.shot_column) is None or not len(column):
            return {}
        if (column == column[0]).all():
            groups = [np.arange(len(column))]
        else:
            order = np.argsort(column, kind="stable")
            order = order[column[order] == column[order]]  # NaN names no shot
            groups = np.split(order, np.flatnonzero(column[order][1:] != column[order][:-1]) + 1)
        shots: dict[str, Array] = {}
        for rows in groups:
            if len(rows) and (value := text(column[rows[0]])):
                name = shot_name(value)
                shots[name] = np.union1d(shots[name], rows) if name in shots else rows
        self.unnamed_rows = len(column) - sum(map(len, shots.values()))
        return shots

    @cached_property
    def by_key(self) -> dict[str, str]:
        return {shot_key(name): name for name in self.shots}

    def select(self, name: str | None, strict: bool) -> None:
        """Choose the shot to read. With `strict`, a file that names one shot must name this."""
        self.clocks, self.notes, self.facts, self.shot = {}, [], {}, None
        held, own = list(islice(self.shots, 4)), self.by_key.get(shot_key(name or "?"))
        if len(held) > 1 and own:
            self.shot = own
            if self.unnamed_rows:
                self.notes.append("rows that name no shot were left out")
        elif len(held) > 1 or (held and name and not own and strict and self.layout.shot):
            listed = ", ".join(held[:3]) + (", ..." if len(held) > 3 else "")
            raise BadShotError(
                f"the file holds the shots {listed}"
                + (f" and not {name}" if name else "")
                + ": name one of them, or set signals.shot to list them all"
            )
        elif held and name and not own and name.isdigit():
            self.notes.append(f"the file calls this shot {held[0]}")

    def _of_shot(self, values: Array) -> Array:
        """A long table's rows of the chosen shot."""
        if self.shot is None or self.shot_column is None:
            return values
        if len(self.shot_column) == len(self.shots):  # the shot is a dimension
            return values[self.shots[self.shot][0]] if values.ndim > 1 else values
        if values.shape[-1] != len(self.shot_column):
            raise BadShotError("it is not as long as the column of shots")
        return values[..., self.shots[self.shot]]

    def _time_unit(self, times: Raw, name: str) -> str | None:
        """What the file says comes first, if it is a unit of time."""
        own, usual = time_unit(times, name), self.layout.time_unit
        try:
            if own and usual and factor(own, usual) != 1:
                self.notes.append(f"time is read in {own}, as the file says, not in {usual}")
        except ShotflowError:
            return usual
        return own or usual

    def _clock(self, raw: Raw, where: Locator) -> Clock | None:
        given = where.time or self.layout.time
        clock = self.reader.find(given) if given else raw.clock
        if clock is None:
            if given:
                raise BadShotError(f"the clock: {self.missing(given)}")
            return None
        times, name = (self.read(clock), clock) if isinstance(clock, str) else (clock, "")
        if (key := (name or id(times), where.time_unit)) not in self.clocks:
            try:
                values = self._of_shot(np.atleast_1d(numbers(times, times.values).squeeze()))
            except BadShotError as error:
                raise BadShotError(f"the clock: {error}") from None
            if values.ndim != 1:
                raise BadShotError(f"the clock has the shape {values.shape}, and must be 1-D")
            unit = where.time_unit or self._time_unit(times, name)
            self.clocks[key] = self._shared(to_seconds(values, unit))
        return self.clocks[key]

    def _regular_clock(self, raw: Raw, where: Locator, size: int) -> Clock:
        if not (regular := regular_clock(raw, self.layout, where.time_unit)):
            raise BadShotError("it has no clock: set its time, signals.time or signals.rate")
        start, rate = regular
        self.clocks[regular, size] = self._shared(start + np.arange(size) / rate)
        return self.clocks[regular, size]

    def _shared(self, seconds: Array) -> Clock:
        """Equal clocks are one object, so that later stages work on each once."""
        for clock in self.clocks.values():
            if clock.order is None and np.array_equal(clock.time, seconds):
                return clock
        return Clock.of(seconds)

    def _channel(self, raw: Raw, where: Locator, clock: Clock | None) -> Array:
        names = raw.channels if len(raw.channels or ()) > 1 or where.channel else None
        values = self._of_shot(raw.values if names else np.atleast_1d(raw.values.squeeze()))
        if values.ndim == 1:
            return values
        if values.ndim > 2:
            raise BadShotError(f"it has the shape {values.shape}: a signal has one or two axes")
        if not names:
            samples = clock.size if clock else max(values.shape)
            values = values if values.shape[1] == samples else values.T
            names = [str(at) for at in range(len(values))]
        if where.channel is None:
            raise BadShotError(f"it has several channels: set channel; {suggestion('', names)}")
        if (found := match(where.channel, names)) is None:
            raise AbsentError(f"no channel {where.channel!r}: {suggestion(where.channel, names)}")
        return values[names.index(found)]

    def locate(self, key: str, where: Locator) -> Located:
        """The first of a signal's paths that the file has."""
        absence = None
        for path in filter(None, map(self.reader.find, where.paths(key))):
            raw = self.read(path)
            if path == raw.clock and path not in where.paths(key):  # `T` is not the clock `t`
                continue
            clock = self._clock(raw, where)
            try:
                values = self._channel(raw, where, clock)
            except AbsentError as error:
                absence = error
                continue
            size = len(values)
            clock = clock or self._regular_clock(raw, where, size)
            if clock.size != size:
                raise BadShotError(f"it has {size} samples, its clock {clock.size}: set its time")
            return Located(values, raw, clock)
        raise absence or AbsentError("")
