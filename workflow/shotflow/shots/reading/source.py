"""An open raw file seen through a study's layout: its shots, and their arrays on clocks."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from shotflow.config.locator import Locator
from shotflow.config.signals import Layout, Signal
from shotflow.errors import BadShotError, ShotflowError
from shotflow.plugins import suggestion
from shotflow.shots.clocks.seconds import Clock
from shotflow.shots.clocks.timebase import Timebase
from shotflow.shots.clocks.timing import AttributeLevels
from shotflow.shots.names import SHOT_COLUMNS, shot_key, shot_name
from shotflow.shots.reader import Raw, Reader, damaged, may_be_a_signal, usual_clock
from shotflow.shots.reading.arrays import text
from shotflow.shots.reading.channels import find_channel
from shotflow.shots.reading.gain import gain_and_offset
from shotflow.shots.reading.surroundings import Scalars, levels, scalar_settings
from shotflow.shots.reading.unstored import CURE, check_stored
from shotflow.shots.shot import Array


class AbsentError(BadShotError):
    """The file lacks a signal, which the layout may allow."""


class PlaceholderError(AbsentError):
    """The file has a signal's path, but nothing in it."""


@dataclass(frozen=True)
class Located:
    """One channel of one shot, still in the file's order and unit."""

    values: Array
    raw: Raw
    clock: Clock
    path: str


def wanted_paths(layout: Layout, truth: bool) -> list[str]:
    """Every path that reading a shot may ask for."""
    locators: dict[str, Locator] = dict(layout.signals if truth else layout.inputs)
    if truth and layout.labels:
        locators["labels"] = layout.labels
    paths = [path for key, where in locators.items() for path in (*where.paths(key), where.time)]
    shots = (layout.shot,) if layout.shot else SHOT_COLUMNS
    return [path for path in (*paths, layout.time, *shots) if path]


def is_blank(values: Array) -> bool:
    """Whether there are no samples, or only empty ones. The first one mostly settles it."""
    if not values.size:
        return True
    if values.dtype.kind == "f":
        return bool(np.isnan(values.flat[0]) and np.isnan(values).all())
    return values.dtype.kind in "USO" and not any(
        one is not None and text(one) for one in values.flat
    )


class Source:
    def __init__(self, reader: Reader, layout: Layout) -> None:
        self.reader, self.layout = reader, layout
        self.raws: dict[str, Raw] = {}
        self.own_clocks: dict[str, str | None] = {}
        self.timebase = Timebase(self)
        self.shot: str | None = None
        self.notes: list[str] = []
        self.unnamed_rows = 0
        self.facts: dict[str, Any] = {}
        """What reading has found out about the chosen shot, for its provenance."""

    def stored(self, path: str) -> Raw:
        """An array as the reader gives it. One that cannot be read spoils no other."""
        if path not in self.raws:
            try:
                self.raws[path] = self.reader.read(path)
            except (ShotflowError, ImportError, MemoryError, ConnectionError, TimeoutError):
                raise
            except Exception as error:
                if isinstance(error, OSError) and error.errno:  # not this array's fault
                    raise
                raise BadShotError(f"{path} is {damaged(error)}") from error
        return self.raws[path]

    def read(self, path: str) -> Raw:
        """An array with its own clock, which need not be the first that has a clock's name."""
        raw = self.stored(path)
        if isinstance(raw.clock, str) and path not in self.own_clocks:
            self.own_clocks[path] = raw.clock
            with suppress(BadShotError):  # a clock that cannot be read is reported where it is used
                self.own_clocks[path] = self._own_clock(path, raw, raw.clock)
        clock = self.own_clocks.get(path, raw.clock)
        return raw if clock is raw.clock else replace(raw, clock=clock)

    def _own_clock(self, path: str, raw: Raw, clock: str | None) -> str | None:
        rejected = set()
        while clock and not self.timebase.is_clock_of(clock, path, raw):
            if not may_be_a_signal(clock):
                return None
            rejected.add(clock)
            clock = usual_clock(path, set(self.reader.names()) - rejected)
            raw = replace(raw, clock_is_nearby=True)
        return clock

    @cached_property
    def _scalars(self) -> Scalars:
        paths = self.reader.names() if self.reader.has_scalars else []
        return scalar_settings(paths, self.stored, self.layout)

    def levels(self, path: str, raw: Raw) -> AttributeLevels:
        return levels(path, raw, self._scalars)

    def scaling(self, found: Located, signal: Signal) -> tuple[float, float]:
        """The gain and the offset that turn an array's values into the file's unit."""
        # A gain that the whole file states may be meant for counts, but hardly for final values.
        around = self.levels(found.path, found.raw)[1:] if found.raw.holds_counts else []
        return gain_and_offset(found.raw, signal, around)

    def missing(self, path: str) -> str:
        """Listing a file can be slow, so this message is made only when it will be shown."""
        names = self.reader.names()
        return f"the file has no {path!r}" + (f": {suggestion(path, names)}" if names else "")

    @cached_property
    def shot_column(self) -> Array | None:
        candidates = (self.layout.shot,) if self.layout.shot else SHOT_COLUMNS
        signals = {where.path or key for key, where in self.layout.signals.items()}
        for name in candidates:
            try:
                path = None if name in signals else self.reader.find(name)
                column = np.ravel(self.stored(path).values) if path else np.empty(0)
            except BadShotError:
                if self.layout.shot:
                    raise
                continue
            if not len(column) or column.dtype.kind in "Vc":
                continue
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
        self.timebase = Timebase(self)
        self.shot = None
        self.notes, self.facts = [], {}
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

    def of_shot(self, values: Array) -> Array:
        """A long table's rows of the chosen shot."""
        if self.shot is None or self.shot_column is None:
            return values
        if len(self.shot_column) == len(self.shots):  # the shot is a dimension
            return values[self.shots[self.shot][0]] if values.ndim > 1 else values
        if values.shape[-1] != len(self.shot_column):
            raise BadShotError("it is not as long as the column of shots")
        return values[..., self.shots[self.shot]]

    def _channel(self, raw: Raw, where: Locator, clock: Clock | None) -> Array:
        names = raw.channels if len(raw.channels or ()) > 1 or where.channel else None
        values = self.of_shot(raw.values if names else np.atleast_1d(raw.values.squeeze()))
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
        if (found := find_channel(where.channel, names)) is None:
            raise AbsentError(f"no channel {where.channel!r}: {suggestion(where.channel, names)}")
        return values[names.index(found)]

    def _refuse_a_placeholder(self, raw: Raw, where: Locator) -> None:
        """Exporters mark what they lack in these ways, often with no clock to match."""
        if raw.fault or raw.unstored is not None or (self.shot and raw.values.size > 1):
            return
        fills = where.fill if isinstance(where, Signal) else ()
        if is_blank(raw.values) or (raw.values.size == 1 and raw.values.flat[0] in fills):
            raise PlaceholderError("every value is NaN or empty")

    def _locate(self, key: str, path: str, raw: Raw, where: Locator) -> Located:
        self._refuse_a_placeholder(raw, where)
        clock = self.timebase.clock(path, raw, where)
        values = self._channel(raw, where, clock)
        if raw.unstored is not None:
            unstored = self._channel(replace(raw, values=raw.unstored), where, clock)
            if unstored.all() and not (self.layout.empty_chunks or raw.refusal):
                raise PlaceholderError(f"the store has none of its chunk files: {CURE}")
            notes = check_stored(values, unstored, raw, self.layout)
            self.notes += [f"{key}: {note}" for note in notes]
        size = len(values)
        clock = clock or self.timebase.regular(path, raw, where, size)
        if clock.size != size:
            raise BadShotError(f"it has {size} samples, its clock {clock.size}: set its time")
        if raw.note:
            self.notes.append(raw.note)
        if not isinstance(where, Signal) and values.dtype.kind == "f":
            values = np.where(np.isinf(values), np.nan, values)  # an invalid label is no label
        return Located(values, raw, clock.suited_to(values), path)

    def locate(self, key: str, where: Locator) -> Located:
        """The first of a signal's paths at which the file has something."""
        kind, cause = AbsentError, ""
        for path in filter(None, map(self.reader.find, where.paths(key))):
            if path == self.stored(path).clock and path not in where.paths(key):
                continue  # `T` is not the clock `t`
            try:
                return self._locate(key, path, self.read(path), where)
            except AbsentError as error:
                if kind is not PlaceholderError:
                    kind, cause = type(error), str(error)
        raise kind(cause)
