"""From a file's clock to seconds that strictly rise."""

import re
from dataclasses import dataclass

import numpy as np

from shotflow.config.signals import Layout
from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.arrays import attribute, text
from shotflow.shots.names import loose
from shotflow.shots.reader import Raw
from shotflow.shots.shot import Array
from shotflow.units import factor, quantity, stated

RATES = ("sample_rate", "sampling_rate", "samplerate", "sampling_frequency", "rate", "fs")
STEPS = ("dt", "sample_interval", "time_step")
STARTS = ("t0", "start", "start_time", "t_start", "tstart", "time_start")


def time_unit(raw: Raw, name: str = "") -> str | None:
    """The unit that a file gives a clock, in an attribute or as in `time_ms`."""
    suffix = re.search(r"_([mnu]?s)$", loose(name))
    unit = stated(raw.unit) or (suffix[1] if suffix else None)
    return "s" if raw.values.dtype.kind == "m" else unit and unit.partition(" since ")[0]


def to_seconds(values: Array, unit: str | None) -> Array:
    if values.dtype.kind == "m":
        return values / np.timedelta64(1, "s")
    if not unit:
        raise BadShotError("the file gives time no unit: set signals.time_unit, such as s or ms")
    try:
        scale = factor(unit, "s")
    except ShotflowError:
        raise BadShotError(f"{unit!r} is not a unit of time: set the signal's time_unit") from None
    values = np.asarray(values, np.float64)
    # 1000 is exact as a float, and 0.001 is not.
    return values if scale == 1 else values / float(f"{1 / scale:.15g}")


def _setting(raw: Raw, names: tuple[str, ...], unit: str, usual: str) -> float | None:
    """An attribute such as `rate`: a text with a unit, or a number beside `rate_units`."""
    for name in names:
        if (value := attribute(raw.attrs, name)) is not None:
            own = attribute(raw.attrs, f"{name}_units", f"{name}_unit")
            bare = not re.search(r"[^\d\s.eE+-]", text(value))
            try:
                return quantity(f"{text(value)} {text(own or usual) if bare else ''}", unit)
            except ShotflowError as error:
                raise BadShotError(f"the attribute {name}: {error}") from None
    return None


def regular_clock(raw: Raw, layout: Layout, unit: str | None) -> tuple[float, float] | None:
    """The start and rate of an array with no clock, from its attributes or the config."""
    unit = unit or text(attribute(raw.attrs, "time_units", "time_unit") or layout.time_unit or "s")
    rate = _setting(raw, (layout.rate_attribute,) if layout.rate_attribute else RATES, "Hz", "Hz")
    if rate is None and (step := _setting(raw, STEPS, "s", unit)):
        rate = 1 / step
    if not (rate := rate or layout.rate) or rate < 0:
        return None
    start = _setting(
        raw, (layout.start_attribute,) if layout.start_attribute else STARTS, "s", unit
    )
    if start is None and layout.start_attribute:
        raise BadShotError(f"there is no attribute {layout.start_attribute}")
    return layout.start if start is None else start, rate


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

    @classmethod
    def of(cls, time: Array) -> "Clock":
        if len(time) and (time[1:] > time[:-1]).all() and np.isfinite(time[[0, -1]]).all():
            return cls(time, len(time))
        known = np.flatnonzero(np.isfinite(time))
        if len(time) and not len(known):
            raise BadShotError("every time is NaN or empty")
        order = known[np.argsort(time[known], kind="stable")]
        firsts = np.flatnonzero(np.diff(time[order], prepend=-np.inf))
        return cls(
            time[order][firsts], len(time), order, firsts if len(firsts) < len(order) else None
        )

    def notes(self, values: Array) -> list[str]:
        if self.order is None:
            return []
        lost = np.isfinite(values).sum() - np.isfinite(values[self.order]).sum()
        notes = {
            "samples with no time were left out": lost,
            "times were out of order, and are now sorted": (np.diff(self.order) < 0).any(),
            "samples with the same time were averaged": self.firsts is not None,
        }
        return [note for note, applies in notes.items() if applies]

    def arrange(self, values: Array, average: bool = True) -> Array:
        """Sort the samples. Of those with one time, take the mean, or else the first."""
        if self.order is None:
            return values
        values = values[self.order]
        if self.firsts is None:
            return values
        if not average:
            return values[self.firsts]
        spread = np.fmax.reduceat(values, self.firsts) - np.fmin.reduceat(values, self.firsts)
        if (clashes := int((spread > 0).sum())) > max(3, len(self.firsts) / 4):
            raise BadShotError(
                f"{clashes} times repeat with different values: time is written with too few "
                "digits, or the file holds several shots and needs signals.shot"
            )
        known = np.isfinite(values)
        sums = np.add.reduceat(np.where(known, values, 0), self.firsts, dtype=np.float64)
        with np.errstate(invalid="ignore"):
            return (sums / np.add.reduceat(known, self.firsts, dtype=int)).astype(np.float32)
