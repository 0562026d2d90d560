"""A few numbers that describe one signal of one shot, for comparing it with other shots'."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from shotflow.config.signals import Layout
from shotflow.shots.shot import Array, Shot, Trace

LABELS = "labels"
SAMPLED = 256
NINES = (99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999, 9999999)
LEAST_INTEGERS = (-(2**15), -(2**31))
OTHER_FILLS = (-1, -999.25, -7777, -8888, -77777, -88888, *LEAST_INTEGERS)
USUAL_FILLS = np.array([*NINES, *(-nines for nines in NINES), *OTHER_FILLS])
HUGE = 1e29  # beyond any quantity in SI units; netCDF's own fill is 1e37


class Fill(NamedTuple):
    """A value in the file that seems to mean missing, and its share of the samples."""

    value: float
    share: float


@dataclass(frozen=True, slots=True)
class Profile:
    start: float
    end: float
    samples: int
    low: float = 0
    high: float = 0
    level: float = 0
    """The magnitude that a tenth of the samples pass, zeros aside."""
    sign: int = 0
    """1 or -1 where nearly all of the signal has that sign, and otherwise 0."""
    roughness: float = 1
    """The usual change between samples over their range: 0.3 for noise, and 1 for a constant."""
    change: float = 0
    """The usual change between samples, which is mostly noise."""
    fill: Fill | None = None

    @property
    def duration(self) -> float:
        return self.end - self.start

    @property
    def step(self) -> float:
        return self.duration / (self.samples - 1)

    @property
    def peak(self) -> float:
        return max(self.high, -self.low)

    @property
    def swing(self) -> float:
        """How far a signal that has a sign goes to the other side of zero, over its level."""
        return (-self.low if self.sign > 0 else self.high) / self.level


def _is_fill(raw: float, value: float, values: Array) -> bool:
    """A fill stands apart from all the measurements, or is far more common than its neighbours."""
    distance = np.abs(values - np.float32(value))
    rest = values[distance > 1e-6 * abs(value)]
    if len(np.unique(rest[:: len(rest) // SAMPLED + 1])) < 5:  # a switch, or all of it is the fill
        return abs(raw) >= 999
    gap = max(rest.min() - value, value - rest.max())
    if abs(raw) < 999:  # a percentage can be 99, and a normalised signal -1
        return bool(gap > np.ptp(rest))
    if raw in LEAST_INTEGERS and abs(value) / 8 < np.abs(rest).max() <= abs(value):
        return False  # a digitiser at its rail
    equal = int((distance <= 1e-6 * abs(value)).sum())
    near = int((distance <= 0.02 * abs(value)).sum()) - equal
    return bool(gap > np.ptp(rest) / 2 or equal >= max(5, 3 * near))


@lru_cache(maxsize=256)
def _stored_fills(gain: float, offset: float, unsigned: bool) -> tuple[Array, Array]:
    """The usual fills as a signal would hold them, and each one's bounds after rounding."""
    fills = USUAL_FILLS * gain + offset
    fills = np.abs(fills) if unsigned else fills
    return fills, fills + np.outer([-1e-6, 1e-6], np.abs(fills))


def _fill(trace: Trace, ordered: Array, unsigned: bool) -> Fill | None:
    """`ordered` is a sorted sample of the values, with the least and the greatest."""
    fills, bounds = _stored_fills(trace.gain, trace.offset, unsigned)
    below, above = ordered.searchsorted(bounds)
    suspects = [(USUAL_FILLS[at], fills[at]) for at in (above > below).nonzero()[0]]
    for extreme in (float(ordered[0]), float(ordered[-1])):
        if abs(extreme) > HUGE:
            suspects.append((extreme / trace.gain, extreme))
    for raw, value in suspects:
        if _is_fill(raw, value, trace.values):
            share = np.isclose(trace.values, value, 1e-6, 0).mean()
            return Fill(float(raw), float(share))
    return None


def _profile(trace: Trace, sign: int | str) -> Profile | None:
    """None for a signal that has next to no samples. `sign` is the setting that it was read by."""
    values, every = trace.values, len(trace.values) // SAMPLED + 1
    if len(values) < 2:
        return None
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    ordered = values[::every].astype(float)
    ordered.sort()
    ordered = ordered[: ordered.searchsorted(np.inf)]  # NaN sorts last
    if len(ordered) < 2:
        return None
    if low > 0:  # as most signals are
        sizes, balance = ordered, 1.0
    else:
        sizes = np.sort(np.abs(ordered[ordered != 0]))
        balance = float(ordered.sum() / sizes.sum()) if len(sizes) else 0.0
    changes = np.abs(values[1::every] - values[:-1:every])
    changes.sort()
    usual_change = float(changes[changes.searchsorted(np.float32("inf")) // 2])
    spread = float(ordered[-1 - len(ordered) // 20] - ordered[len(ordered) // 20])
    with_ends = np.concatenate([[low], ordered, [high]])
    if sign == -1:
        trace, with_ends = Trace(trace.time, -values, trace.gain, trace.offset), -with_ends[::-1]
    return Profile(
        start=float(trace.time[0]),
        end=float(trace.time[-1]),
        samples=len(values),
        low=low,
        high=high,
        level=float(sizes[len(sizes) * 9 // 10]) if len(sizes) else 0.0,
        sign=int(math.copysign(1, balance)) if abs(balance) > 0.8 else 0,
        roughness=usual_change / spread if spread and usual_change >= 0 else 1.0,
        change=usual_change if usual_change > 0 else 0.0,
        fill=_fill(trace, with_ends, unsigned=sign == "abs"),
    )


def profiles_of(shot: Shot, layout: Layout) -> dict[str, Profile]:
    """Of each signal that has samples, and that the layout lets be compared.

    Labels may have a clock of their own, which is all that their profile holds.
    """
    compared = ((name, signal) for name, signal in layout.signals.items() if signal.compare)
    found = {name: _profile(shot.signals[name], signal.sign) for name, signal in compared}
    if shot.labels and len(time := shot.labels.time) > 1:
        found[LABELS] = Profile(float(time[0]), float(time[-1]), len(time))
    return {name: one for name, one in found.items() if one}
