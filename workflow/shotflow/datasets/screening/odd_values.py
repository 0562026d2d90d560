"""Values in another unit or of another sign, and values that are no measurements."""

import math
import re
from dataclasses import dataclass
from statistics import median, median_low
from typing import Self

import numpy as np

from shotflow.config.signals import Layout, Signal
from shotflow.datasets.screening.majority import GAP, OddShots, Profiles, clusters_of, outvoted

FEWEST_USUAL = 5  # shots, to tell how far a signal's level varies
LEAST_STEP = 2.5  # a factor, between a shot that is ten times off and the nearest usual one
LEAST_SCATTERS = 5  # between such a shot and the usual level
LEAST_SCATTERS_IF_WEAK = 12  # a discharge is more often ten times weaker than stronger
LEAST_FACTOR = 7  # sound shots lie up to six times off the level of a few others
NEVER_NEGATIVE_UNIT = re.compile(r"(1?/c?m\^?[23]|c?m(\^|\*\*)?-[23]|[kM]?J|k?eV)")
NEVER_NEGATIVE_NAME = re.compile(
    r"n_?e(_?(l|line|bar|avg|0))?|.*density|w_?(mhd|dia|tot|th)|.*energy|t_?e", re.IGNORECASE
)


def undeclared_fills(name: str, signal: Signal, shots: Profiles) -> OddShots:
    for shot, one in shots.items():
        if one.fill:
            value, share = one.fill.value, one.fill.share
            listed = f"{-value:g}, {value:g}" if signal.sign == "abs" else f"{value:g}"
            yield (
                shot,
                f"{100 * share:.3g}% of {name} is exactly {value:g}, which seems to mean missing: "
                f"give {name} `fill: [{listed}]`",
            )


def _usual_levels(levels: dict[str, float]) -> list[str]:
    """The largest cluster of these logarithms, less the shots that lie far from its densest half.

    A few weak discharges can bridge the gap to shots that are in another unit.
    """
    cluster = clusters_of(levels, math.log(GAP))[0]
    ordered, half = np.array([levels[shot] for shot in cluster]), len(cluster) // 2
    widths = ordered[half:] - ordered[: len(ordered) - half]
    centre = ordered[widths.argmin()] + widths.min() / 2
    reach = 3 * widths.min()
    least, most = centre - max(reach, math.log(300)), centre + max(reach, math.log(50))
    return [shot for shot in cluster if least <= levels[shot] <= most]


def _other_scale(name: str, level: float, usual: float) -> str:
    return (
        f"{name} is about {level:.3g} where others have {usual:.3g}, a factor of "
        f"{level / usual:.3g}, so it seems to be in another unit or scale: state that in its file, "
        "or correct file_unit, gain or fill"
    )


def other_scales(name: str, shots: Profiles) -> OddShots:
    levels = {shot: math.log(one.level) for shot, one in shots.items() if one.level}
    if not levels:
        return
    usual = _usual_levels(levels)
    level = median(shots[shot].level for shot in usual)
    peak = median(shots[shot].peak for shot in usual)
    roughness = median(shots[shot].roughness for shot in usual)
    odd = {}
    for shot in sorted(levels.keys() - usual):
        one = shots[shot]
        ratio = one.level / level
        # An actuator that is off records its noise, which is both small and featureless.
        of_weaker, of_stronger = one.roughness, roughness
        if ratio >= 1:
            of_weaker, of_stronger = of_stronger, of_weaker
        switched_off = of_weaker > 0.15 and of_weaker > 3 * of_stronger
        # A discharge that fails can be many times weaker, but none is many times stronger.
        scaled = ratio > 50 or (one.peak < peak / 10 and ratio < 1 / 70)
        if scaled and not switched_off:
            odd[shot] = _other_scale(name, one.level, level)
    yield from outvoted(usual, odd, name)


@dataclass(frozen=True)
class _Levels:
    """The levels of one signal in the shots that have it, as base-10 logarithms."""

    offsets: dict[str, float]
    """Each shot's, from the median of the usual shots."""
    usual: list[str]
    """The largest group of shots with no wide gap among their levels."""
    scatter: float
    """The standard deviation among those, enlarged where they are few."""

    @classmethod
    def of(cls, shots: Profiles) -> Self | None:
        levels = {
            shot: math.log10(profile.level) for shot, profile in shots.items() if profile.level
        }
        if len(levels) <= FEWEST_USUAL:
            return None
        usual = clusters_of(levels, math.log10(LEAST_STEP))[0]
        if len(usual) < FEWEST_USUAL:
            return None
        usual_levels = [levels[shot] for shot in usual]
        centre = median(usual_levels)
        scatter = float(np.std(usual_levels, ddof=1)) * (1 + 3 / len(usual))
        return cls({shot: level - centre for shot, level in levels.items()}, usual, scatter)

    def is_ordinary(self, shot: str) -> bool:
        return abs(self.offsets.get(shot, 0)) <= max(2 * self.scatter, math.log10(1.25))

    def power_of_ten(self, shot: str) -> int:
        """The power that brings a shot from far outside the usual levels into them, or else 0."""
        offset = self.offsets[shot]
        power = round(offset)
        lands_inside = abs(offset - power) <= max(3 * self.scatter, math.log10(1.25))
        scatters = LEAST_SCATTERS_IF_WEAK if power == -1 else LEAST_SCATTERS
        is_far = abs(offset) > max(scatters * self.scatter, math.log10(LEAST_FACTOR))
        return power if is_far and lands_inside else 0


def slipped_decimals(signals: dict[str, Profiles], layout: Layout) -> OddShots:
    """One signal is ten or a hundred times off, noise and all, in an otherwise ordinary shot.

    A weak or failed discharge shows in other signals or in its length, and keeps its noise.
    """
    spreads = {name: _Levels.of(shots) for name, shots in signals.items()}
    compared = {name: levels for name, levels in spreads.items() if levels}
    for name, levels in compared.items():
        shots = signals[name]
        is_sometimes_off = len(levels.offsets) < len(shots)
        if layout.signals[name].absent == "idle" or is_sometimes_off:
            continue  # an actuator may be set to any level
        others = [compared[other] for other in compared if other != name]
        level = median(shots[shot].level for shot in levels.usual)
        change = median(shots[shot].change for shot in levels.usual)
        duration = median(shots[shot].duration for shot in levels.usual)
        odd = {}
        for shot in sorted(levels.offsets.keys() - levels.usual):
            profile, power = shots[shot], levels.power_of_ten(shot)
            if not (power and change and profile.change):
                continue
            noise_is_scaled = abs(math.log10(profile.change / change) - power) < 0.5 * abs(power)
            is_cut_short = profile.duration < duration / 2
            is_ordinary = not is_cut_short and all(other.is_ordinary(shot) for other in others)
            # No discharge is a hundred times stronger than the usual one.
            if noise_is_scaled and (is_ordinary or power >= 2):
                odd[shot] = _other_scale(name, profile.level, level)
        yield from outvoted(levels.usual, odd, name)


def other_signs(name: str, shots: Profiles) -> OddShots:
    """A reversed signal mirrors the others, far from zero. A position takes any value near it."""
    live = [one for one in shots.values() if one.level]
    sides = [[shot for shot, one in shots.items() if one.sign == sign] for sign in (1, -1)]
    usual, reversed_ = sorted(sides, key=len, reverse=True)
    if not reversed_ or len(usual) + len(reversed_) < 0.9 * len(live):
        return
    # A coil's current that swings through zero on its way to the other side is no mirror image.
    if median(shots[s].swing for s in reversed_) > max(0.5, *(shots[s].swing for s in usual)):
        return
    # Nor is it one if only the usual shots cross zero, as a diamagnetic loop's signal does.
    usual_swing = median(shots[shot].swing for shot in usual)
    if usual_swing > 0.1 and median(shots[shot].swing for shot in reversed_) < usual_swing / 4:
        return
    low, high = np.quantile([one.level for one in live], [0.25, 0.75])
    ratio = median(shots[s].level for s in reversed_) / median(shots[s].level for s in usual)
    steady = low > high - low and 1 / 3 < ratio < 3
    rare = len(usual) >= 0.95 * len(live) and ratio > 1 / 2
    if steady or rare:
        fault = f"{name} has the other sign: give {name} `sign: abs`, or correct the file"
        yield from outvoted(usual, dict.fromkeys(reversed_, fault), name)


def zero_targets(name: str, shots: Profiles) -> OddShots:
    """A reconstruction that failed often leaves zeros. An input at zero is an idle actuator."""
    if sum(one.sign != 0 for one in shots.values()) >= 0.8 * len(shots):
        fault = (
            f"{name} is zero throughout, which seems to mean missing: give {name} `fill: [0]` and "
            "`absent: gap`"
        )
        yield from ((shot, fault) for shot, one in shots.items() if not one.peak)


def wild_values(name: str, shots: Profiles, factor: float) -> OddShots:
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


def negative_values(name: str, signal: Signal, shots: Profiles, is_target: bool) -> OddShots:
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
