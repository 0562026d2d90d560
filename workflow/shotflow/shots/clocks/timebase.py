"""Which clock each array of a shot is on."""

from __future__ import annotations

import weakref
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from shotflow.config.locator import Locator
from shotflow.config.signals import Signal
from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.clocks.seconds import (
    OTHER_QUANTITY,
    Clock,
    dated_seconds,
    is_time_unit,
    time_unit,
    unrounded,
)
from shotflow.shots.clocks.timing import start_of, stated_rate, stated_start
from shotflow.shots.names import loose
from shotflow.shots.reader import Raw, may_be_a_signal, may_be_a_temperature, numbers
from shotflow.shots.reading.gain import gain_and_offset
from shotflow.shots.reading.unstored import check_stored
from shotflow.shots.shot import Array
from shotflow.units import factor

if TYPE_CHECKING:
    from shotflow.shots.reading.source import Source


def _scaled(times: Raw) -> Array:
    """A clock may be ticks, with a gain and an offset."""
    try:
        gain, offset = gain_and_offset(times, Signal(), [])
    except BadShotError as error:
        cause = str(error).partition(":")[0]
        raise BadShotError(f"{cause}: set the signal's time_unit to read it as it is") from None
    return times.values if (gain, offset) == (1, 0) else times.values * gain + offset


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
            # `Time` is a label and no unit. `ticks` may be anything, and is refused.
            return usual if "time" in loose(own or "") else own
        return own or usual

    def _is_as_long(self, name: str, raw: Raw) -> bool:
        return self.source.stored(name).values.size in set(raw.values.shape) - {0, 1}

    def _agrees(self, name: str, raw: Raw, rate: float | None, start: float | None) -> bool:
        """Whether an array could be the clock of one that has this rate and start."""
        times = self.source.stored(name)
        if times.values.dtype.kind not in "fiumM" or not self._is_as_long(name, raw):
            return False
        unit = time_unit(times, name) or self.layout.time_unit or "s"
        if not is_time_unit(unit):
            return False
        seconds, _ = dated_seconds(np.ravel(times.values), unit, None)
        steps = np.diff(seconds)
        rises, falls = (steps > 0).sum(), (steps < 0).sum()
        steps = steps[steps >= 0]  # in a long table, time falls from one shot to the next
        if not rises or rises < 4 * falls:
            return False
        # The mean suits a rounded clock, and the median one with gaps.
        if rate and not np.isclose([np.mean(steps), np.median(steps)], 1 / rate, 0.01, 0).any():
            return False
        return start is None or abs(seconds[0] - start) <= steps.mean() / 2

    def _own_timing(self, raw: Raw) -> tuple[float | None, float | None]:
        """The rate and start in an array's own attributes. They outrank a clock that is nearby."""
        if raw.clock_is_nearby:
            with suppress(BadShotError):
                return stated_rate([raw.attrs], self.layout), stated_start([raw.attrs], self.layout)
        return None, None

    def is_clock_of(self, name: str, path: str, raw: Raw) -> bool:
        """Whether the array that a reader found by its name really is this array's clock."""
        rate, start = self._own_timing(raw)
        if rate and start is not None:
            return False
        if may_be_a_signal(name) or name.rpartition("/")[2] == "t":
            times = self.source.stored(name)
            if OTHER_QUANTITY.fullmatch(times.unit or ""):
                return False
            signals = self.layout.signals.items()
            is_signal = name == path or any(name in one.paths(key) for key, one in signals)
            is_sure = is_time_unit(times.unit) or times.values.dtype.kind in "mM"
            if not is_sure and is_signal and may_be_a_signal(name):
                return False
            if not is_sure and (is_signal or may_be_a_temperature(name)):
                return self._agrees(name, raw, rate or self._rate(path, raw, None), start)
            if not is_sure and may_be_a_signal(name):  # it need not have the file's usual rate
                return self._agrees(name, raw, rate, start)
        return (not rate and start is None) or self._agrees(name, raw, rate, start)

    def _refuse_a_rival_clock(self, path: str) -> None:
        """The attribute may be from before a decimation, or the clock may be another array's."""
        raw = self.source.stored(path)
        rate, start = self._own_timing(raw)
        if not isinstance(raw.clock, str) or may_be_a_signal(raw.clock):
            return
        if rate and start is None and self._is_as_long(raw.clock, raw):
            raise BadShotError(
                f"it states a rate of {rate:g} Hz, which is not that of {raw.clock} beside it: "
                f"check signals.time_unit, and set its time to {raw.clock} or else name the "
                "rate in signals.rate_attribute"
            )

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
            values = times.values
            if values.dtype.kind != "M":
                values = numbers(times, values)
            if times.attrs and times.holds_counts and not where.time_unit:
                values = _scaled(times)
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
                    times, name = found
                    _, date = self._seconds(times, name, where)
                    dates.append(date)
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
                origin = min(self._dates, default=date)
                seconds = seconds + (date - origin) / np.timedelta64(1, "s")
            self.clocks[key] = self._shared(self._unrounded(seconds, times, path, raw))
        return self.clocks[key]

    def regular(self, path: str, raw: Raw, where: Locator, size: int) -> Clock:
        """The clock of an array that has only a rate, in the file or in the config."""
        if not (rate := self._rate(path, raw, where.time_unit)):
            raise BadShotError("it has no clock: set its time, signals.time or signals.rate")
        if not self.layout.rate_attribute:
            self._refuse_a_rival_clock(path)
        start = start_of(self.source.levels(path, raw), self.layout, where.time_unit)
        self.clocks[start, rate, size] = self._shared(start + np.arange(size) / rate)
        return self.clocks[start, rate, size]

    def _shared(self, seconds: Array) -> Clock:
        """Equal clocks are one object, so that later stages work on each once."""
        for clock in self.clocks.values():
            if clock.order is None and np.array_equal(clock.time, seconds):
                return clock
        return Clock.of(seconds)
