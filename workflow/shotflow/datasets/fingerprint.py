"""Recognise a shot that was saved twice, even if it was changed on the way.

A fingerprint holds a few signals' samples at fixed instants. Two copies of a shot share those
samples, noise and all, though one is rounded, cut short, thinned or has its clock moved. Two
repeats of a discharge do not. A copy that was interpolated or rescaled is known by its ripples.
"""

import base64
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product, takewhile
from typing import Any, NamedTuple

import numpy as np

from shotflow.config.signals import Layout
from shotflow.datasets.ripples import alike_pairs, ripples_of
from shotflow.shots.names import loose
from shotflow.shots.shot import Array, Shot

SIGNALS = 3
LEAST_INSTANTS = 16
NANOSECOND = 1e-9
# An instant takes the later sample once it is this far towards it. Round instants often fall
# midway, where rounding would decide which is nearer.
LATER_FROM = 0.587
FEW_DIGITS = 5  # rounding to more is lost in a signal's own tolerance
AGREEING_SHARE = 0.8
LEAST_EVIDENCE = 6  # distinct values that agree; two idle actuators prove nothing
LEAST_CORRELATION = 0.5  # of each signal, in shots whose ripples agree
LEAST_VOTES = 9  # instants at which two shots are neighbours in value, before they are compared


def _first_places(sizes: Array) -> Array:
    """The decimal place of each magnitude's first digit, such as 100 for 250."""
    with np.errstate(divide="ignore"):
        return np.asarray(10 ** np.floor(np.log10(sizes.astype(float) * (1 + 1e-6))))


def _nanoseconds(power: int) -> float:
    """The round steps: 1, 2, 10, 20, 100... ns.

    Each divides the next, so a cut copy shares instants. A thinned copy has kept the samples there.
    """
    decade, doubled = divmod(power, 2)
    return 10.0**decade * 2.0**doubled


@dataclass(frozen=True, kw_only=True)
class Samples:
    """One signal's magnitudes, in three views: by the clock, from its start, and from its end."""

    tolerance: float
    """Less than its noise and its changes, and more than rounding."""
    last_place: float = 0
    """The last decimal place that its file gives, if that has few digits."""
    digits: int = 0
    """The significant digits of such a file."""
    power: int
    """Which of the round steps lies between the instants."""
    firsts: tuple[int, int, int]
    """The number of each view's first instant."""
    values: str
    """float32 (view, instant), in base64."""
    ripples: str = ""
    """Its pattern, if it is the shot's first signal to have one."""


Fingerprint = dict[str, Samples]


class _View(NamedTuple):
    """The known samples of several signals in one view, end to end."""

    signals: Array
    """The number of the signal that each sample belongs to."""
    instants: Array
    values: Array
    tolerances: Array
    """How far a copy's value may be from each."""


def _views(signals: Sequence[Samples]) -> Iterator[_View]:
    rows = [np.frombuffer(base64.b64decode(one.values), "<f4").reshape(3, -1) for one in signals]
    counts = np.array([row.shape[1] for row in rows])
    owners = np.repeat(np.arange(len(signals)), counts)
    positions = np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
    values = np.concatenate(rows, axis=1)

    def of_each_sample(settings: list[Any]) -> Array:
        return np.array(settings)[owners].T

    steps = of_each_sample([_nanoseconds(one.power) for one in signals])
    instants = (of_each_sample([one.firsts for one in signals]) + positions) * steps
    tolerances = np.tile(of_each_sample([float(one.tolerance) for one in signals]), (3, 1))
    digits = of_each_sample([one.digits for one in signals])
    rounded = digits > 0
    last_places = np.maximum(
        of_each_sample([one.last_place for one in signals])[rounded],
        _first_places(values[:, rounded]) / 10 ** (digits[rounded] - 1),
    )
    tolerances[:, rounded] = np.maximum(tolerances[:, rounded], 0.51 * last_places)
    for view, known in enumerate(~np.isnan(values)):
        yield _View(
            owners[known], instants[view][known], values[view][known], tolerances[view][known]
        )


def _rounding(values: Array) -> tuple[float, int]:
    """The last place and the significant digits that these were written with, or zeros if many."""
    sizes = np.abs(values)
    sizes = sizes[sizes > 0]
    if not len(sizes) or not math.isclose(
        float(f"{sizes[0]:.{FEW_DIGITS}g}"), sizes[0], rel_tol=2e-7
    ):
        return 0, 0
    if sizes.min() == sizes.max():  # a setting of 1 MA is not 1.2 MA, rounded
        return 0, 0
    places = _first_places(sizes)[:, None] / 10 ** np.arange(FEW_DIGITS)
    multiples = sizes[:, None] / places
    whole = np.abs(multiples - multiples.round()) <= 2e-7 * multiples
    if not whole.any(1).all():
        return 0, 0
    last = whole.argmax(1)
    return float(places[np.arange(len(sizes)), last].min()), int(last.max()) + 1


class _Places(NamedTuple):
    """Where the instants of all three views fall on a clock."""

    power: int
    firsts: tuple[int, int, int]
    after: Array
    """The first sample after each."""
    takes_later: Array


def _places(time: Array) -> _Places:
    start, end = float(time[0]), float(time[-1])
    longest = (end - start) / LEAST_INSTANTS / NANOSECOND
    power = 2 * math.floor(math.log10(longest))
    if _nanoseconds(power + 1) <= longest:
        power += 1
    step = _nanoseconds(power) * NANOSECOND
    count = int((end - start) / step)
    firsts = (math.ceil(start / step), 0, 1 - count)
    origins = np.array([firsts[0] * step, start, end + firsts[2] * step])
    instants = origins[:, None] + step * np.arange(count)
    after = time[1:-1].searchsorted(instants) + 1
    before = time[after - 1]
    return _Places(power, firsts, after, instants > before + LATER_FROM * (time[after] - before))


def _samples(signal: Array, places: _Places, ripples: str) -> Samples | None:
    later, earlier = signal[places.after], signal[places.after - 1]
    values = np.abs(np.where(places.takes_later, later, earlier))
    changes = np.abs(later - earlier)
    changes = changes[changes >= 0]
    changes.sort()
    greatest = float(np.fmax.reduce(values, None))
    if not len(changes) or not greatest > 0:  # zeros may be all that rounding has left
        return None
    last_place, digits = _rounding(np.concatenate([later[1], earlier[1]]))
    spread = greatest - float(np.fmin.reduce(values, None))
    return Samples(
        tolerance=max(1e-3 * spread, 0.05 * float(changes[len(changes) // 2])),
        last_place=last_place,
        digits=digits,
        power=places.power,
        firsts=places.firsts,
        values=base64.b64encode(np.asarray(values, "<f4").tobytes()).decode(),
        ripples=ripples,
    )


def fingerprint(shot: Shot, layout: Layout) -> Fingerprint:
    """Targets come first, since repeats of a discharge have the very same references."""
    names = (*layout.targets, *layout.inputs)
    recorded = [name for name in names if len(shot.signals[name].time) > 1]
    places: dict[int, _Places] = {}  # of each clock, which signals often share
    signals: Fingerprint = {}
    for name in recorded[:SIGNALS]:
        trace = shot.signals[name]
        if id(trace.time) not in places:
            places[id(trace.time)] = _places(trace.time)
        ripples = "" if _ripples(signals) else ripples_of(trace)
        if samples := _samples(trace.values, places[id(trace.time)], ripples):
            signals[loose(name)] = samples
    return signals


def _ripples(signals: Fingerprint) -> str:
    for samples in signals.values():
        if samples.ripples:
            return samples.ripples
    return ""


def _at_shared_instants(one: Samples, other: Samples) -> Iterator[tuple[Array, Array, Array]]:
    """In each view, the values of both and the tolerance between them."""
    for view in _views([one, other]):
        cut = view.signals.searchsorted(1)
        _, here, there = np.intersect1d(
            view.instants[:cut], view.instants[cut:], assume_unique=True, return_indices=True
        )
        there += cut
        if len(here) > 1:
            tolerance = np.maximum(view.tolerances[here], view.tolerances[there])
            yield view.values[here].astype(float), view.values[there].astype(float), tolerance


def _evidence(one: Samples, other: Samples) -> int:
    """How many distinct values agree, in the best view in which nearly all do; else zero."""
    counts = [0]
    for values, others, tolerance in _at_shared_instants(one, other):
        agree = np.abs(values - others) <= tolerance
        if agree.mean() >= AGREEING_SHARE:
            counts.append(min(len(set(values[agree])), len(set(others[agree]))))
    return max(counts)


def are_twins(one: Fingerprint, other: Fingerprint) -> bool:
    """Every signal that both have agrees. Where they share no name, any two signals will do."""
    if shared := one.keys() & other.keys():
        evidence = list(takewhile(bool, (_evidence(one[name], other[name]) for name in shared)))
        return len(evidence) == len(shared) and max(evidence) >= LEAST_EVIDENCE
    pairs = product(one.values(), other.values())
    return any(_evidence(*pair) >= LEAST_EVIDENCE for pair in pairs)


def _correlation(one: Samples, other: Samples) -> float | None:
    """In the best view. None where no view has enough that varies."""
    correlations = [
        float(np.corrcoef(values, others)[0, 1])
        for values, others, _ in _at_shared_instants(one, other)
        if len(values) >= LEAST_EVIDENCE and np.ptp(values) and np.ptp(others)
    ]
    return max(correlations, default=None)


def likeness(one: Fingerprint, other: Fingerprint) -> float | None:
    """The median correlation of the signals that both have, or None if none can be compared."""
    correlations = (_correlation(one[name], other[name]) for name in one.keys() & other.keys())
    known = [correlation for correlation in correlations if correlation is not None]
    return float(np.median(known)) if known else None


def _others_agree(one: Fingerprint, other: Fingerprint) -> bool:
    """Of shots with the same ripples in one signal, which may be a waveform that was replayed."""
    for name in one.keys() & other.keys():
        correlation = None if one[name].ripples else _correlation(one[name], other[name])
        if correlation is not None and correlation < LEAST_CORRELATION:
            return False
    return True


def _candidates(prints: list[Fingerprint]) -> Array:
    """Pairs that are next to each other in value at several instants, as twins must be.

    Sorting finds them without comparing every shot with every other.
    """
    signals = [samples for shot in prints for samples in shot.values()]
    if not signals:
        return np.empty((0, 2), int)
    shot_of_signal = np.repeat(np.arange(len(prints)), [len(shot) for shot in prints])
    votes = []
    for view in _views(signals):
        order = np.lexsort((view.values, view.instants))
        instants, values = view.instants[order], view.values[order]
        tolerances, shots = view.tolerances[order], shot_of_signal[view.signals[order]]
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
    for one, other in alike_pairs([_ripples(signals) for signals in prints]):
        low, high = sorted((root(one), root(other)))
        if low != high and _others_agree(prints[one], prints[other]):
            first[high] = low
    return [root(number) for number in range(len(prints))]
