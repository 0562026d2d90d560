"""Clocks that are in another unit, or have another zero."""

import math
from collections.abc import Iterator
from statistics import median, median_low

from shotflow.config.signals import Layout
from shotflow.datasets.screening.majority import GAP, OddShots, Profiles, clusters_of, outvoted
from shotflow.datasets.screening.profile import LABELS


def other_time_units(name: str, shots: Profiles) -> OddShots:
    """Another unit stretches a record and its step alike. A long or a short shot keeps its step."""
    if not shots:
        return
    usual, *others = clusters_of({s: math.log(one.step) for s, one in shots.items()}, math.log(GAP))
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
    yield from outvoted(usual, odd, name)


def other_zeros(name: str, shots: Profiles, excerpts: bool) -> OddShots:
    """Where the shots share a clock, one that lies far from the others has another zero."""
    duration = gap = median(one.duration for one in shots.values())
    if excerpts:  # they can begin at any time in a discharge, whose length is unknown
        gap = 10 * max(duration, median_low(abs(one.end) for one in shots.values()))
    clusters = clusters_of({shot: one.start for shot, one in shots.items()}, gap)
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
    yield from outvoted(usual, odd, name)


def shifted_signals(name: str, shots: Profiles, other: str, others: Profiles) -> OddShots:
    """Both ends of a signal have moved against another, which a cut record's ends do not."""
    both = [shot for shot in shots if shot in others]
    if len(both) < 3:
        return
    start_lags = {shot: shots[shot].start - others[shot].start for shot in both}
    end_lags = {shot: shots[shot].end - others[shot].end for shot in both}
    usual_start_lag, usual_end_lag = median(start_lags.values()), median(end_lags.values())
    duration = median(shots[shot].duration for shot in both)
    usual = [shot for shot in both if abs(start_lags[shot] - usual_start_lag) < 0.02 * duration]
    if len(usual) <= len(both) / 2:
        return
    for shot in both:
        start, end = start_lags[shot] - usual_start_lag, end_lags[shot] - usual_end_lag
        moved = abs(start) > 0.1 * duration and abs(end - start) < 0.2 * abs(start)
        # A diagnostic's window may be put anywhere inside the shot.
        overhang = end_lags[shot] if start > 0 else -start_lags[shot]
        if moved and overhang > abs(start) / 2:
            yield (
                shot,
                f"the clock of {name} is {start:+.4g} s off that of {other}, unlike in the other "
                "shots: correct its times",
            )


def clashing_clocks(signals: Profiles, layout: Layout) -> Iterator[str]:
    """Within one shot, clocks whose ends agree once one is divided by a thousand or a million."""
    reach = {name: max(abs(one.start), abs(one.end)) for name, one in signals.items()}
    short, long = min(reach, key=reach.__getitem__), max(reach, key=reach.__getitem__)
    if reach[long] < 300 * reach[short]:
        return
    ratios = (reach[long] / reach[short], signals[long].duration / signals[short].duration)
    settings = (layout.labels if name == LABELS else layout.signals[name] for name in (short, long))
    confirmed = all(one and one.time_unit for one in settings)
    is_a_prefix_apart = any(
        all(1 / 3 < ratio / prefix < 3 for ratio in ratios) for prefix in (1e3, 1e6, 1e9)
    )
    if is_a_prefix_apart and not confirmed:
        yield (
            f"{long} ends at {signals[long].end:.5g} s and {short} at {signals[short].end:.5g} s, "
            "so their clocks seem to be in different units: give each its own time_unit"
        )
