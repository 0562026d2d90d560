"""Recognise a shot that was saved twice: rounded, cut short, or with its clock moved.

A fingerprint holds a few signals' samples at fixed instants. Two copies of a shot share those
samples, noise and all, and two repeats of a discharge do not.
"""

import base64
import math
from collections.abc import Iterator
from itertools import product, takewhile

import numpy as np

from shotflow.config.base import Frozen
from shotflow.config.signals import Layout
from shotflow.shots.names import loose
from shotflow.shots.shot import Array, Shot, Trace

SIGNALS = 3
LEAST_INSTANTS = 16
# Instants are multiples of this times a power of two. It is irrational, so that none falls midway
# between two samples, where rounding would decide which is nearer.
TICK = 1 / math.pi  # s
AGREEING_SHARE = 0.8
LEAST_EVIDENCE = 6  # distinct values that agree; two idle actuators prove nothing
LEAST_VOTES = 9  # instants at which two shots are neighbours in value, before they are compared
LEAST_CORRELATION = 0.98


class Samples(Frozen):
    """One signal's magnitudes, in three views: by the clock, from its start, and from its end."""

    tolerance: float
    """Less than its noise and its changes, and more than rounding."""
    power: int
    """The instants are `2 ** power` ticks apart."""
    firsts: tuple[int, int, int]
    """The number of each view's first instant."""
    values: str
    """float32 (view, instant), in base64."""

    def views(self) -> Iterator[tuple[Array, Array]]:
        """Each view's instants and values."""
        rows = np.frombuffer(base64.b64decode(self.values), "<f4").reshape(3, -1)
        for first, row in zip(self.firsts, rows, strict=True):
            known = np.flatnonzero(~np.isnan(row))
            yield (first + known) * 2.0**self.power, row[known]


Fingerprint = dict[str, Samples]


def _samples(trace: Trace) -> Samples | None:
    time, start, end = trace.time, float(trace.time[0]), float(trace.time[-1])
    power = math.floor(math.log2((end - start) / TICK / LEAST_INSTANTS))
    step = TICK * 2.0**power
    count = int((end - start) / step)
    firsts = (math.ceil(start / step), 0, 1 - count)
    origins = np.array([firsts[0] * step, start, end + firsts[2] * step])
    instants = origins[:, None] + step * np.arange(count)
    after = time.searchsorted(instants).clip(1, len(time) - 1)
    later, earlier = trace.values[after], trace.values[after - 1]
    values = np.abs(np.where(time[after] + time[after - 1] < 2 * instants, later, earlier))
    changes = np.abs(later - earlier)
    changes = np.sort(changes[changes >= 0])
    if not len(changes):
        return None
    spread = float(np.fmax.reduce(values, None)) - float(np.fmin.reduce(values, None))
    return Samples(
        tolerance=max(1e-3 * spread, 0.05 * float(changes[len(changes) // 2])),
        power=power,
        firsts=firsts,
        values=base64.b64encode(values.astype("<f4").tobytes()).decode(),
    )


def fingerprint(shot: Shot, layout: Layout) -> Fingerprint:
    """Targets come first, since repeats of a discharge have the very same references."""
    recorded = [n for n in (*layout.targets, *layout.inputs) if len(shot.signals[n].time) > 1]
    found = {loose(name): _samples(shot.signals[name]) for name in recorded[:SIGNALS]}
    return {name: samples for name, samples in found.items() if samples}


def _at_shared_instants(one: Samples, other: Samples) -> Iterator[tuple[Array, Array]]:
    for (when, values), (then, others) in zip(one.views(), other.views(), strict=True):
        _, here, there = np.intersect1d(when, then, assume_unique=True, return_indices=True)
        if len(here) >= LEAST_EVIDENCE:
            yield values[here].astype(float), others[there].astype(float)


def _evidence(one: Samples, other: Samples) -> int:
    """How many distinct values agree, in the best view in which nearly all do; else zero."""
    counts = [0]
    for values, others in _at_shared_instants(one, other):
        agree = np.abs(values - others) <= max(one.tolerance, other.tolerance)
        if agree.mean() >= AGREEING_SHARE:
            counts.append(len(set(values[agree])))
    return max(counts)


def are_twins(one: Fingerprint, other: Fingerprint) -> bool:
    """Every signal that both have agrees. Where they share no name, any two signals will do."""
    if shared := one.keys() & other.keys():
        evidence = list(takewhile(bool, (_evidence(one[name], other[name]) for name in shared)))
        return len(evidence) == len(shared) and max(evidence) >= LEAST_EVIDENCE
    pairs = product(one.values(), other.values())
    return any(_evidence(*pair) >= LEAST_EVIDENCE for pair in pairs)


def _could_be_alike(one: Samples, other: Samples) -> bool:
    for values, others in _at_shared_instants(one, other):
        if not (np.ptp(values) and np.ptp(others)):
            return True
        if np.corrcoef(values, others)[0, 1] >= LEAST_CORRELATION:
            return True
    return False


def surely_differ(one: Fingerprint, other: Fingerprint) -> bool:
    """No signal that both have is alike, whatever its gain and offset."""
    shared = one.keys() & other.keys()
    alike = [_could_be_alike(one[name], other[name]) for name in shared]
    return bool(shared) and sum(alike) <= len(shared) / 2


def _candidates(prints: list[Fingerprint]) -> Array:
    """Pairs that are next to each other in value at several instants, as twins must be.

    Sorting finds them without comparing every shot with every other.
    """
    signals = [(number, one) for number, found in enumerate(prints) for one in found.values()]
    if not signals:
        return np.empty((0, 2), int)
    votes = []
    for view in zip(*(samples.views() for _, samples in signals), strict=True):
        instants, values = (np.concatenate(part) for part in zip(*view, strict=True))
        sizes = [len(row) for row, _ in view]
        order = np.lexsort((values, instants))
        instants, values = instants[order], values[order]
        shots = np.repeat([number for number, _ in signals], sizes)[order]
        tolerances = np.repeat([samples.tolerance for _, samples in signals], sizes)[order]
        for lag in (1, 2):
            near = values[lag:] - values[:-lag] <= np.maximum(tolerances[lag:], tolerances[:-lag])
            near &= (instants[lag:] == instants[:-lag]) & (shots[lag:] != shots[:-lag])
            here, there = shots[lag:][near], shots[:-lag][near]
            votes.append(np.minimum(here, there) * len(prints) + np.maximum(here, there))
    pairs, counts = np.unique(np.concatenate(votes), return_counts=True)
    return np.column_stack(np.divmod(pairs[counts >= LEAST_VOTES], len(prints)))


def twin_groups(prints: list[Fingerprint]) -> list[int]:
    """For each shot, the position of the first of its twins, which may be its own."""
    first = list(range(len(prints)))

    def root(number: int) -> int:
        while first[number] != number:
            number = first[number]
        return number

    for one, other in _candidates(prints).tolist():
        low, high = sorted((root(one), root(other)))
        if low != high and are_twins(prints[one], prints[other]):
            first[high] = low
    return [root(number) for number in range(len(prints))]
