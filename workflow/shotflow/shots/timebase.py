"""Which clock each array of a shot is on."""

from __future__ import annotations

import weakref
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from shotflow.config.locator import Locator
from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.clocks import (
    OTHER_QUANTITY,
    Clock,
    dated_seconds,
    is_time_unit,
    time_unit,
    to_seconds,
    unrounded,
)
from shotflow.shots.reader import Raw, may_be_a_temperature, numbers
from shotflow.shots.shot import Array
from shotflow.shots.timing import start_of, stated_rate, stated_start
from shotflow.shots.unstored import check_stored
from shotflow.units import factor

if TYPE_CHECKING:
    from shotflow.shots.source import Source


class Timebase:
    """The clocks of the one shot that a source has chosen."""

    def __init__(self, source: Source) -> None:
        # The source holds this, and a cycle would keep a shot's arrays in memory.
        self.source: Source = weakref.proxy(source)
        self.layout = source.layout
        self.clocks: dict[object, Clock] = {}

    def _unit(self, times: Raw, name: str) -> str | None:
        """What the file says comes first, if it is a unit of time."""
        own, usual = time_unit(times, name), self.layout.time_unit
        try:
            if own and usual and factor(own, usual) != 1 and times.values.dtype.kind not in "mM":
                self.source.notes.append(f"time is read in {own}, as the file says, not in {usual}")
        except ShotflowError:
            return usual
        return own or usual

    def _agrees(self, name: str, raw: Raw, rate: float | None, start: float | None) -> bool:
        """Whether an array could be the clock of one that has this rate and start."""
        times = self.source.stored(name)
        values = np.ravel(times.values)
        if (
            values.dtype.kind not in "fiumM"
            or len(values) not in raw.values.shape
            or len(values) < 2
        ):
            return False
        seconds = dated_seconds(
            values, time_unit(times, name) or self.layout.time_unit or "s", None
        )[0]
        steps = np.diff(seconds)
        steps = steps[steps >= 0]  # in a long table, time falls from one shot to the next
        if len(steps) < 0.8 * (len(seconds) - 1):
            return False
        if rate and min(abs(np.mean(steps) * rate - 1), abs(np.median(steps) * rate - 1)) > 0.01:
            return False
        return start is None or abs(seconds[0] - start) <= steps.mean() / 2

    def is_clock_of(self, name: str, path: str, raw: Raw) -> bool:
        """Whether the array that a reader found by its name really is this array's clock."""
        rate = start = None
        if raw.clock_is_nearby:  # what an array says of itself comes first
            with suppress(BadShotError):
                rate = stated_rate([raw.attrs], self.layout)
                start = stated_start([raw.attrs], self.layout)
        if rate and start is not None:
            return False
        if may_be_a_temperature(name) or name.rpartition("/")[2] == "t":
            times = self.source.stored(name)
            if OTHER_QUANTITY.fullmatch(times.unit or ""):
                return False
            declared = any(name in one.paths(key) for key, one in self.layout.signals.items())
            sure = is_time_unit(times.unit) or times.values.dtype.kind in "mM"
            if not sure and (declared or may_be_a_temperature(name)):
                rate = rate or self._rate(path, raw, None)
                if declared and may_be_a_temperature(name) and not rate:
                    return False
                return self._agrees(name, raw, rate, start)
        return (not rate and start is None) or self._agrees(name, raw, rate, start)

    def _times(self, raw: Raw, where: Locator) -> tuple[Raw, str] | None:
        """The array of times that the config or else the file gives a signal, and its path."""
        given = where.time or self.layout.time
        clock = self.source.reader.find(given) if given else raw.clock
        if clock is None:
            if given:
                raise BadShotError(f"the clock: {self.source.missing(given)}")
            return None
        return (self.source.stored(clock), clock) if isinstance(clock, str) else (clock, "")

    def _seconds(self, times: Raw, name: str, where: Locator) -> tuple[Array, np.datetime64 | None]:
        try:
            values = (
                times.values if times.values.dtype.kind == "M" else numbers(times, times.values)
            )
            values = self.source.of_shot(np.atleast_1d(values.squeeze()))
            if times.unstored is not None:
                unstored = self.source.of_shot(np.atleast_1d(times.unstored.squeeze()))
                self.source.notes += check_stored(values, unstored, times, self.layout)
        except BadShotError as error:
            raise BadShotError(f"the clock: {error}") from None
        if values.ndim != 1:
            raise BadShotError(f"the clock has the shape {values.shape}, and must be 1-D")
        return dated_seconds(values, where.time_unit or self._unit(times, name), times.unit)

    @cached_property
    def _dates(self) -> list[np.datetime64]:
        """Where each dated clock begins. Targets count, so that a prediction has the same times."""
        dates = []
        for key, where in self.layout.signals.items():
            with suppress(BadShotError):
                path = next(filter(None, map(self.source.reader.find, where.paths(key))), None)
                if path and (found := self._times(self.source.read(path), where)):
                    dates.append(self._seconds(*found, where)[1])
        return [date for date in dates if date is not None]

    def _rate(self, path: str, raw: Raw, unit: str | None) -> float | None:
        return stated_rate(self.source.levels(path, raw), self.layout, unit) or self.layout.rate

    def _unrounded(self, seconds: Array, times: Raw, path: str, raw: Raw) -> Array:
        """A rate in the config repairs any rounding. One in the file repairs times that repeat."""
        if self.layout.rate:
            seconds = unrounded(seconds, times.values, self.layout.rate, self.layout.start)
        if (seconds[1:] == seconds[:-1]).any():
            with suppress(BadShotError):
                levels = self.source.levels(path, raw)
                if rate := stated_rate(levels, self.layout):
                    return unrounded(seconds, times.values, rate, stated_start(levels, self.layout))
        return seconds

    def clock(self, path: str, raw: Raw, where: Locator) -> Clock | None:
        """The clock of an array for which the file holds an array of times."""
        if not (found := self._times(raw, where)):
            return None
        times, name = found
        if (key := (name or id(times), where.time_unit)) not in self.clocks:
            seconds, date = self._seconds(times, name, where)
            if date is not None:
                seconds = seconds + to_seconds(
                    np.asarray(date - min(self._dates, default=date)), "s"
                )
            self.clocks[key] = self._shared(self._unrounded(seconds, times, path, raw))
        return self.clocks[key]

    def regular(self, path: str, raw: Raw, where: Locator, size: int) -> Clock:
        """The clock of an array that has only a rate, in the file or in the config."""
        if not (rate := self._rate(path, raw, where.time_unit)):
            raise BadShotError("it has no clock: set its time, signals.time or signals.rate")
        start = start_of(self.source.levels(path, raw), self.layout, where.time_unit)
        self.clocks[start, rate, size] = self._shared(start + np.arange(size) / rate)
        return self.clocks[start, rate, size]

    def _shared(self, seconds: Array) -> Clock:
        """Equal clocks are one object, so that later stages work on each once."""
        for clock in self.clocks.values():
            if clock.order is None and np.array_equal(clock.time, seconds):
                return clock
        return Clock.of(seconds)
