"""Compare each shot with the study's others, and find those that would spoil training.

Each rule looks for the mark of a fault in the files, and not for mere rarity: a disruption, a long
pulse or a shot with the heating off is unusual and sound.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from statistics import median, median_low

import numpy as np

from shotflow.config.signals import Layout, Signal
from shotflow.datasets.profile import LABELS, Profile
from shotflow.errors import ShotflowError

Profiles = dict[str, Profile]
Findings = Iterator[tuple[str, str]]
"""Pairs of a shot and its likely fault, with the cure."""

GAP = 20  # a factor; sound shots leave no such gap in their levels or their clocks
LEAST_SAMPLES = 16
WILD_INPUT, WILD_TARGET = 1000, 100  # times the usual peak; a disruption can spike an input
NEVER_NEGATIVE_UNIT = re.compile(r"(1?/c?m\^?[23]|c?m(\^|\*\*)?-[23]|[kM]?J|k?eV)")
NEVER_NEGATIVE_NAME = re.compile(
    r"n_?e(_?(l|line|bar|avg|0))?|.*density|w_?(mhd|dia|tot|th)|.*energy|t_?e", re.IGNORECASE
)


def _clusters(values: dict[str, float], gap: float) -> list[list[str]]:
    """The shots, cut wherever their sorted values jump by more than `gap`. The largest is first."""
    clusters: list[list[str]] = []
    for shot in sorted(values, key=values.__getitem__):
        if not clusters or values[shot] - values[clusters[-1][-1]] > gap:
            clusters.append([])
        clusters[-1].append(shot)
    return sorted(clusters, key=len, reverse=True)


def _outvoted(usual: list[str], odd: dict[str, str], name: str) -> Findings:
    """The odd shots, if the usual ones are a majority."""
    if odd and len(usual) <= len(odd):
        shot, fault = next(iter(odd.items()))
        raise ShotflowError(
            f"the shots disagree on {name}, and no majority says which are right: {len(usual)} are "
            f"like shot {usual[0]}, and {len(odd)} are not, such as shot {shot}: {fault}. If all "
            f"are sound, give {name} `compare: false`"
        )
    yield from odd.items()


def _fills(name: str, signal: Signal, shots: Profiles) -> Findings:
    for shot, one in shots.items():
        if one.fill:
            value, share = one.fill
            listed = f"{-value:g}, {value:g}" if signal.sign == "abs" else f"{value:g}"
            yield (
                shot,
                f"{100 * share:.3g}% of {name} is exactly {value:g}, which seems to mean missing: "
                f"give {name} `fill: [{listed}]`",
            )


def _time_units(name: str, shots: Profiles) -> Findings:
    """Another unit stretches a record and its step alike. A long or a short shot keeps its step."""
    if not shots:
        return
    usual, *others = _clusters({s: math.log(one.step) for s, one in shots.items()}, math.log(GAP))
    step = median(shots[shot].step for shot in usual)
    duration = median(shots[shot].duration for shot in usual)
    odd = {}
    for shot in (shot for cluster in others for shot in cluster):
        one = shots[shot]
        ratios = (one.step / step, one.duration / duration)
        if min(ratios) > GAP or max(ratios) < 1 / GAP**1.5:
            odd[shot] = (
                f"it lasts {one.duration:.4g} s where others last {duration:.4g} s, so its clock "
                "seems to be in another unit: state that in its file, or correct time_unit"
            )
    yield from _outvoted(usual, odd, name)


def _usual_levels(levels: dict[str, float]) -> list[str]:
    """The largest cluster of these logarithms, less the shots that lie far from its densest half.

    A few weak discharges can bridge the gap to shots that are in another unit.
    """
    cluster = _clusters(levels, math.log(GAP))[0]
    ordered, half = np.array([levels[shot] for shot in cluster]), len(cluster) // 2
    widths = ordered[half:] - ordered[: len(ordered) - half]
    centre = ordered[widths.argmin()] + widths.min() / 2
    reach = 3 * widths.min()
    least, most = centre - max(reach, math.log(300)), centre + max(reach, math.log(50))
    return [shot for shot in cluster if least <= levels[shot] <= most]


def _scales(name: str, shots: Profiles) -> Findings:
    levels = {shot: math.log(one.level) for shot, one in shots.items() if one.level}
    if not levels:
        return
    usual = _usual_levels(levels)
    level, peak, roughness = (
        median(getattr(shots[shot], key) for shot in usual)
        for key in ("level", "peak", "roughness")
    )
    odd = {}
    for shot in sorted(levels.keys() - usual):
        one = shots[shot]
        ratio = one.level / level
        # An actuator that is off records its noise, which is both small and featureless.
        weak, strong = (one.roughness, roughness) if ratio < 1 else (roughness, one.roughness)
        switched_off = weak > 0.15 and weak > 3 * strong
        # A discharge that fails can be many times weaker, but none is many times stronger.
        scaled = ratio > 50 or (one.peak < peak / 10 and ratio < 1 / 70)
        if scaled and not switched_off:
            odd[shot] = (
                f"{name} is about {one.level:.3g} where others have {level:.3g}, a factor of "
                f"{ratio:.3g}, so it seems to be in another unit or scale: state that in its file, "
                "or correct file_unit, gain or fill"
            )
    yield from _outvoted(usual, odd, name)


def _signs(name: str, shots: Profiles) -> Findings:
    """A reversed signal mirrors the others, far from zero. A position takes any value near it."""
    live = [one for one in shots.values() if one.level]
    sides = [[shot for shot, one in shots.items() if one.sign == sign] for sign in (1, -1)]
    usual, reversed_ = sorted(sides, key=len, reverse=True)
    if not reversed_ or len(usual) + len(reversed_) < 0.9 * len(live):
        return
    # A coil's current that swings through zero on its way to the other side is no mirror image.
    if median(shots[s].swing for s in reversed_) > max(0.5, *(shots[s].swing for s in usual)):
        return
    low, high = np.quantile([one.level for one in live], [0.25, 0.75])
    ratio = median(shots[s].level for s in reversed_) / median(shots[s].level for s in usual)
    steady = low > high - low and 1 / 3 < ratio < 3
    rare = len(usual) >= 0.95 * len(live) and ratio > 1 / 2
    if steady or rare:
        fault = f"{name} has the other sign: give {name} `sign: abs`, or correct the file"
        yield from _outvoted(usual, dict.fromkeys(reversed_, fault), name)


def _zero_targets(name: str, shots: Profiles) -> Findings:
    """A reconstruction that failed often leaves zeros. An input at zero is an idle actuator."""
    if sum(one.sign != 0 for one in shots.values()) >= 0.8 * len(shots):
        fault = (
            f"{name} is zero throughout, which seems to mean missing: give {name} `fill: [0]` and "
            "`absent: gap`"
        )
        yield from ((shot, fault) for shot, one in shots.items() if not one.peak)


def _wild_values(name: str, shots: Profiles, factor: float) -> Findings:
    peaks = [one.peak for one in shots.values() if one.peak]
    usual = median_low(peaks) if peaks else 0.0
    for shot, one in shots.items():
        # The second test finds a wild value that most shots have.
        apart = one.peak > factor * usual and one.peak > GAP * one.level
        if apart or (one.peak > 1e9 * one.level > 0 and one.roughness < 1):
            value = one.high if one.high == one.peak else one.low
            yield (
                shot,
                f"{name} reaches {value:.4g}, and is otherwise about {one.level:.3g}: if that is "
                f"no measurement, give {name} a `range` or a `fill`",
            )


def _negative_values(name: str, signal: Signal, shots: Profiles, is_target: bool) -> Findings:
    """Failed fits and lost fringes give negative energies and densities."""
    words = (name, (signal.path or name).rpartition("/")[2])
    named = any(map(NEVER_NEGATIVE_NAME.fullmatch, words))
    if not (named or NEVER_NEGATIVE_UNIT.fullmatch(signal.unit)) or signal.range[0] is not None:
        return
    if sum(one.sign > 0 for one in shots.values()) <= len(shots) / 2:  # a difference, perhaps
        return
    level = median(one.level for one in shots.values())
    # An input that dips in most shots is how that diagnostic reads, and a model can learn it.
    if not is_target and np.mean([one.low < -0.02 * level for one in shots.values()]) > 0.2:
        return
    for shot, one in shots.items():
        if one.low < -level * (0.5 if is_target else 0.25):
            yield (
                shot,
                f"{name} falls to {one.low:.3g}, and cannot be negative: "
                f"give {name} `range: [0, null]`, so that such samples count as missing",
            )


def _clock_offsets(name: str, shots: Profiles, excerpts: bool) -> Findings:
    """Where the shots share a clock, one that lies far from the others has another zero."""
    duration = gap = median(one.duration for one in shots.values())
    if excerpts:  # they can begin at any time in a discharge, whose length is unknown
        gap = 10 * max(duration, median_low(abs(one.end) for one in shots.values()))
    clusters = _clusters({shot: one.start for shot, one in shots.items()}, gap)
    usual, *others = clusters
    # Excerpts, and clocks that tell the time of day, have no common zero.
    if len(usual) < 2 or (len(usual) <= len(shots) / 2 and len(clusters) > 2):
        return
    start = median(shots[shot].start for shot in usual)
    # A record that only begins early or late still covers the others' time.
    apart = (shot for cluster in others for shot in cluster)
    odd = {
        shot: f"it begins at {shots[shot].start:.5g} s where others begin at {start:.5g} s, so its "
        "clock seems to have another zero: correct its times"
        for shot in apart
        if shots[shot].start > start + duration or shots[shot].end < start + duration / 2
    }
    yield from _outvoted(usual, odd, name)


def _shifted_signals(name: str, shots: Profiles, other: str, others: Profiles) -> Findings:
    """Both ends of a signal have moved against another, which a cut record's ends do not."""
    leads = {
        shot: (one.start - others[shot].start, one.end - others[shot].end)
        for shot, one in shots.items()
        if shot in others
    }
    if len(leads) < 3:
        return
    duration = median(shots[shot].duration for shot in leads)
    first, last = (median(ends) for ends in zip(*leads.values(), strict=True))
    moves = {shot: (start - first, end - last) for shot, (start, end) in leads.items()}
    usual = [shot for shot, (start, _) in moves.items() if abs(start) < 0.02 * duration]
    if len(usual) <= len(leads) / 2:
        return
    for shot, (start, end) in moves.items():
        moved = abs(start) > 0.1 * duration and abs(end - start) < 0.2 * abs(start)
        # A diagnostic's window may be put anywhere inside the shot.
        overhang = leads[shot][1] if start > 0 else -leads[shot][0]
        if moved and overhang > abs(start) / 2:
            yield (
                shot,
                f"the clock of {name} is {start:+.4g} s off that of {other}, unlike in the other "
                "shots: correct its times",
            )


def _clashing_clocks(signals: Profiles, layout: Layout) -> Iterator[str]:
    """Within one shot, clocks whose ends agree once one is divided by a thousand or a million."""
    reach = {name: max(abs(one.start), abs(one.end)) for name, one in signals.items()}
    short, long = min(reach, key=reach.__getitem__), max(reach, key=reach.__getitem__)
    if reach[long] < 300 * reach[short]:
        return
    ratios = (reach[long] / reach[short], signals[long].duration / signals[short].duration)
    settings = (layout.labels if name == LABELS else layout.signals[name] for name in (short, long))
    confirmed = all(one and one.time_unit for one in settings)
    if not confirmed and any(all(1 / 3 < r / f < 3 for r in ratios) for f in (1e3, 1e6, 1e9)):
        yield (
            f"{long} ends at {signals[long].end:.5g} s and {short} at {signals[short].end:.5g} s, "
            "so their clocks seem to be in different units: give each its own time_unit"
        )


def find_odd_shots(profiles: dict[str, Profiles], layout: Layout) -> dict[str, list[str]]:
    """Each odd shot's faults, from each shot's profiles. It stops where no majority decides."""
    faults: dict[str, list[str]] = defaultdict(list)
    compared = {name: signal for name, signal in layout.signals.items() if signal.compare}

    def across_shots(name: str, without: set[str]) -> Profiles:
        return {s: own[name] for s, own in profiles.items() if name in own and s not in without}

    def note(findings: Findings) -> None:
        for shot, fault in findings:
            if fault not in faults[shot]:
                faults[shot].append(fault)

    for shot, signals in profiles.items():
        if signals:
            note((shot, fault) for fault in _clashing_clocks(signals, layout))
    for name, signal in compared.items():
        note(_fills(name, signal, across_shots(name, set())))
    reference = ""  # the first signal with a clock that spans the shot
    unreadable = set(faults)  # a fill or a wrong clock would distort every comparison
    for name, signal in compared.items():
        is_target = name in layout.targets
        if not (shots := across_shots(name, unreadable)):
            continue
        # An actuator's record, and a list of breakpoints, may span any part of a shot.
        timed = {
            shot: one
            for shot, one in shots.items()
            if one.samples >= LEAST_SAMPLES and signal.absent != "idle"
        }
        misscaled = dict(_time_units(name, timed)) | dict(_scales(name, shots))
        note(iter(misscaled.items()))
        shots = across_shots(name, unreadable | misscaled.keys())
        note(_wild_values(name, shots, WILD_TARGET if is_target else WILD_INPUT))
        note(_signs(name, shots))
        if is_target:
            note(_zero_targets(name, shots))
        note(_negative_values(name, signal, shots, is_target))
        timed = {shot: one for shot, one in timed.items() if shot in shots}
        if reference:
            note(_shifted_signals(name, timed, reference, across_shots(reference, set(faults))))
        elif timed:
            reference = name
            note(_clock_offsets(name, timed, excerpts=not layout.targets))
    labels, clocks = across_shots(LABELS, set(faults)), across_shots(reference, set(faults))
    note(_shifted_signals(LABELS, labels, reference, clocks))
    return dict(faults)
