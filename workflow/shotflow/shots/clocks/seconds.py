"""From a file's clock to seconds that strictly rise."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.clocks.pace import Pace, is_sampled, is_waveform
from shotflow.shots.names import loose
from shotflow.shots.reader import Raw
from shotflow.shots.shot import Array
from shotflow.units import factor, is_time, stated

MAX_STRAYS = 8  # at each end of a clock
DAY = 86_400
# Units that a clock is sometimes confused with. A clock's own may be anything, such as `Time`.
OTHER_QUANTITY = re.compile(r"[mck]?(m|eV|A|V|Hz|K|T)|(deg ?|°)?C|[Kk]elvin|[Cc]elsius|rad|deg")


def is_time_unit(unit: str | None) -> bool:
    return is_time((unit or "").partition(" since ")[0])


def time_unit(raw: Raw, name: str = "") -> str | None:
    """The unit that a file gives a clock, in an attribute or as in `time_ms`."""
    suffix = re.search(r"_([mnu]?s)$", loose(name))
    unit = stated(raw.unit) or (suffix[1] if suffix else None)
    if raw.values.dtype.kind in "mM":
        return "s"
    return unit.partition(" since ")[0] if unit else None


def to_seconds(values: Array, unit: str | None) -> Array:
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s")
    if not unit:
        raise BadShotError("the file gives time no unit: set signals.time_unit, such as s or ms")
    try:
        scale = factor(unit, "s")
    except ShotflowError:
        raise BadShotError(f"{unit!r} is not a unit of time: set the signal's time_unit") from None
    # 1000 is exact as a float, and 0.001 is not.
    values = np.asarray(values, np.float64)
    return values if scale == 1 else values / float(f"{1 / scale:.15g}")


def _epoch(unit: str | None) -> np.datetime64 | None:
    """The date in a unit such as `seconds since 2024-05-01 10:00:00`."""
    written = (unit or "").partition(" since ")[2].removesuffix("UTC").strip()
    with suppress(ValueError):
        date = datetime.fromisoformat(written)
        return np.datetime64(date.astimezone(UTC).replace(tzinfo=None) if date.tzinfo else date)
    return None


def dated_seconds(
    values: Array, unit: str | None, file_unit: str | None
) -> tuple[Array, np.datetime64 | None]:
    """A clock in seconds, and the date that they count from, if the clock has one."""
    if values.dtype.kind == "M":
        if not len(known := _without_strays(np.sort(values[~np.isnat(values)]))):
            return np.full(len(values), np.nan), None
        return to_seconds(values - known[0], "s"), known[0]
    seconds, epoch = to_seconds(values, unit), _epoch(file_unit)
    if epoch is not None and np.isfinite(seconds).any() and np.nanmin(seconds) > DAY:
        first = np.nanmin(values)  # the epoch, such as 1970, is not the shot's own
        elapsed = np.timedelta64(round(float(to_seconds(first, unit)) * 1e6), "us")
        return to_seconds(values - first, unit), epoch + elapsed
    return seconds, epoch


def unrounded(seconds: Array, stored: Array, rate: float, start: float | None) -> Array:
    """The regular clock of which a file's is a rounded copy, or else the file's as it is."""
    if len(seconds) < 2 or not np.isfinite(seconds).all():
        return seconds
    counted, steps = np.arange(len(seconds)) / rate, np.diff(seconds)
    rounding = 0.75 / rate
    if (steps == 0).any() and (steps > 0).any():
        # Larger times may keep fewer decimals. The two longest steps may be gaps instead.
        ticks = np.sort(steps[steps > 0])
        tick = max(np.median(ticks), ticks[-3:][0])
        if tick < counted[-1] / 2:  # or else they are breakpoints, with a step
            rounding = max(rounding, tick)
    if stored.dtype == np.float32:
        rounding = max(rounding, np.abs(seconds).max() * 2.0**-23)
    for first in (start, np.mean(seconds - counted)):
        if first is not None and (error := np.abs(first + counted - seconds).max()) <= rounding:
            return seconds if error * rate < 1e-6 else first + counted
    return seconds


def _main_part(time: Array) -> slice:
    """All of a sorted clock but a few times that lie further from the rest than those last."""
    most = min(MAX_STRAYS, len(time) // 5)
    if not most or time[-1] - time[0] <= 2 * (body := time[-1 - most] - time[most]):
        return slice(0, len(time))
    gaps = [at for at in Pace.of(time).gaps if time[at + 1] - time[at] > body]
    return slice(
        max((at + 1 for at in gaps if at < most), default=0),
        min((at + 1 for at in gaps if at >= len(time) - 1 - most), default=len(time)),
    )


def _without_strays(dates: Array) -> Array:
    dates = np.unique(dates)
    return dates[_main_part(to_seconds(dates - dates[:1], "s"))]


@dataclass(frozen=True)
class Clock:
    """Times that strictly rise, and how to bring a file's samples onto them."""

    time: Array
    size: int
    """The number of samples in the file."""
    order: Array | None = None
    """The samples that have a time, in time order. None where all are in order already."""
    firsts: Array | None = None
    """Where each run of equal times begins in `order`. None where no time repeats."""
    strays: tuple[float, ...] = ()
    """Times far from all the others, whose samples are left out."""
    with_strays: "Clock | None" = None
    """This clock with those times kept."""

    @classmethod
    def of(cls, time: Array) -> "Clock":
        whole = cls._sorted(time)
        if (kept := _main_part(whole.time)) == slice(0, len(whole.time)):
            return whole
        order, bounds = whole._runs()
        order = order[bounds[kept.start] : bounds[kept.stop]]
        firsts = bounds[kept] - bounds[kept.start]
        repeats = firsts if len(firsts) < len(order) else None
        strays = tuple(np.delete(whole.time, kept).tolist())
        return cls(whole.time[kept], len(time), order, repeats, strays, whole)

    @classmethod
    def _sorted(cls, time: Array) -> "Clock":
        if len(time) and (time[1:] > time[:-1]).all() and np.isfinite(time[[0, -1]]).all():
            return cls(time, len(time))
        known = np.flatnonzero(np.isfinite(time))
        if len(time) and not len(known):
            raise BadShotError("every time is NaN or empty")
        order = known[np.argsort(time[known], kind="stable")]
        firsts = np.flatnonzero(np.diff(time[order], prepend=-np.inf))
        repeats = firsts if len(firsts) < len(order) else None
        return cls(time[order][firsts], len(time), order, repeats)

    def _runs(self) -> tuple[Array, Array]:
        """The samples in time order, and the bounds of each run of equal times among them."""
        order = np.arange(self.size) if self.order is None else self.order
        firsts = np.arange(len(order)) if self.firsts is None else self.firsts
        return order, np.append(firsts, len(order))

    def _has_waveform(self, values: Array) -> bool:
        order, bounds = self._runs()
        return is_waveform(values[order].astype(float), bounds[Pace.of(self.time).gaps + 1] - 1)

    def suited_to(self, values: Array) -> "Clock":
        """A waveform's far corners are no strays."""
        if (
            self.with_strays
            and values.dtype.kind in "fiu"
            and self.with_strays._has_waveform(values)
        ):
            return self.with_strays
        return self

    def notes(self, values: Array) -> list[str]:
        if self.order is None:
            return []
        lost = np.isfinite(values).sum() - np.isfinite(values[self.order]).sum()
        strays = ", ".join(f"{time:g} s" for time in self.strays)
        repeats = 0 if self.firsts is None else len(self.order) - len(self.firsts)
        steps = len(self._steps(values.astype(np.float64))) if repeats else 0
        notes = []
        if lost > len(self.strays):
            notes.append("samples with no time were left out")
        if strays:
            notes.append(f"samples at stray times, far from the rest, were left out: {strays}")
        if (np.diff(self.order) < 0).any():
            notes.append("times were out of order, and are now sorted")
        if repeats > steps:
            notes.append("samples with the same time were averaged")
        if steps:
            notes.append("two samples with the same time were read as a step")
        return notes

    def _steps(self, values: Array) -> Array:
        """The times, by index, at which two samples are a step and not one measured twice."""
        if self.order is None or self.firsts is None or (np.diff(self.order) < 0).any():
            return np.empty(0, int)
        values = np.where(np.isfinite(values), values, np.nan)
        has_corners = not is_sampled(np.diff(self.time)) or self._has_waveform(values)
        values = values[self.order]
        counts = np.diff(self.firsts, append=len(values))
        before, after = values[self.firsts], values[self.firsts + counts - 1]
        jumps, changes = np.abs(after - before), np.nan_to_num(np.abs(before[1:] - after[:-1]))
        if not len(changes):
            return np.empty(0, int)
        beside = np.maximum(np.append(changes, 0), np.append(0, changes))
        is_step = jumps > np.maximum(5 * beside, 8 * changes.mean())
        # A corner may be listed twice, but a step has only two values.
        moves = np.add.reduceat(np.append(0, np.diff(values) != 0), self.firsts)
        moves[1:][before[1:] != after[:-1]] -= 1  # a move from the time before is not its own
        if counts.min() == 1 and moves.max() == 1 and has_corners:
            # Among breakpoints, a ramp may be as tall as a step. Noise is never exactly flat.
            span = np.fmax.reduce(values) - np.fmin.reduce(values)
            is_step |= jumps > (0 if (before[1:] == after[:-1]).any() else span / 10)
        return np.flatnonzero(is_step & (moves == 1))

    def arrange(self, values: Array, average: bool = True) -> Array:
        """Sort the samples. Of those with one time, take the mean, or else the first."""
        if self.order is None:
            return values
        values = values[self.order]
        if self.firsts is None:
            return values
        if not average:
            return values[self.firsts]
        known = np.isfinite(values)
        sums = np.add.reduceat(np.where(known, values, 0), self.firsts, dtype=np.float64)
        with np.errstate(invalid="ignore"):
            return (sums / np.add.reduceat(known, self.firsts, dtype=int)).astype(np.float32)

    def place(self, values: Array) -> tuple[Array, Array]:
        """A signal's times and values. A step keeps both its samples, the first a little early."""
        arranged = self.arrange(values)
        if self.order is None or self.firsts is None:
            return self.time, arranged
        steps, values = self._steps(values), values[self.order]
        spread = np.fmax.reduceat(values, self.firsts) - np.fmin.reduceat(values, self.firsts)
        if (clashes := int((spread > 0).sum()) - len(steps)) > max(3, len(self.firsts) / 4):
            raise BadShotError(
                f"{clashes} times repeat with different values: if time has too few digits, set "
                "signals.rate and signals.start to the true ones, and if the file holds several "
                "shots, set signals.shot"
            )
        if not len(steps):
            return self.time, arranged
        at = self.time[steps]
        early = np.minimum(at - 1e-6 * np.diff(self.time).min(), np.nextafter(at, -np.inf))
        _, bounds = self._runs()
        before, after = values[bounds[steps]], values[bounds[steps + 1] - 1]
        arranged[steps] = after
        return np.insert(self.time, steps, early), np.insert(arranged, steps, before)
