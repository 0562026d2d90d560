"""Learn how a fast diagnostic fails, which shows in its fluctuations and in its level."""

import numpy as np

from shotflow.datasets.limits.envelope import RARE
from shotflow.datasets.limits.fit import (
    LOST_SHARE,
    TrainingInput,
    share_for_few_shots,
    stuck_wait,
    usual_most,
)
from shotflow.datasets.limits.input_limits import FLOOR_SAMPLES, InputLimits
from shotflow.datasets.limits.texture import LEAST_ROUGHNESS, Texture
from shotflow.shots.shot import Array
from shotflow.state.recipe import StateRecipe

CALM_SHARE = 0.8  # of the fluctuation in the calmest stretches
GREATEST_CALM = 0.05  # of the level
CALMEST = 0.001  # of a shot's stretches
LEAP_MARGIN = 1.3  # on the greatest rise in one sample
LEAP_SHOTS = 6  # with only this many, that margin is twice as wide
LONGEST_FLOOR_WINDOW = 64  # samples
OTHER_SIGN = 0.05  # of its peak; an input of one sign may cross zero by so much
WITNESS_ON = 0.25  # of the witness's usual peak
WITNESS_STEADINESS = 0.5  # while it is on, a witness's usual level is above this share of its peak


def _samples_until_stuck(
    seen: TrainingInput, limits: InputLimits, recipe: StateRecipe
) -> int | None:
    """The samples for which an input must stay still to count as stuck."""
    lengths = seen.still_lengths(limits)
    longest = [of_shot.max(initial=0) for of_shot in lengths]
    # A railed detector is common enough in a few shots that it must not set the limit.
    wait = stuck_wait(np.quantile(longest, 0.9, method="lower"), recipe)
    if wait is None or not recipe.causal:
        return wait
    # Until a fault is confirmed, a causal model judges it as plasma. So confirm within the
    # label delay, or as soon after as leaves nearly all the training rows their answers.
    pauses = np.concatenate(lengths)
    pauses = pauses[(pauses >= FLOOR_SAMPLES) & (pauses < wait)]
    allowed = LOST_SHARE * sum(map(len, seen.shots)) / len(recipe.signals.inputs)
    for shorter in range(max(recipe.delay, FLOOR_SAMPLES), wait):
        lost_rows = pauses[pauses >= shorter] - shorter + 1 + recipe.blind_span
        if lost_rows.sum() <= allowed:
            return shorter
    return wait


def _tremor_share(shots: list[Array], tremor: float, wait: int) -> float:
    """A detector that sticks keeps its amplifier's noise, but loses the plasma's fluctuations."""
    calmest = []
    for values in shots:
        count = (len(values) - 1) // wait * wait
        change = np.abs(np.diff(values))[:count].reshape(-1, wait).max(1, initial=0)
        level = np.abs(values[1 : count + 1]).reshape(-1, wait).max(1, initial=0)
        moved = (change > tremor) & (level > 0)
        if moved.any():
            calmest.append(np.quantile(change[moved] / level[moved], CALMEST))
    calm = float(np.quantile(calmest, 0.1, method="lower")) if calmest else 0.0
    # A signal that swings about zero has no level for its changes to be a share of.
    if calm > LEAST_ROUGHNESS:
        return share_for_few_shots(CALM_SHARE, len(shots)) * min(calm, GREATEST_CALM)
    return 0.0


def _leap(shots: list[Array]) -> float | None:
    """A rail's first sample looks like an ELM, so it must not wait to be confirmed."""
    rise = usual_most([np.fmax.reduce(np.diff(np.abs(values)), initial=0) for values in shots])
    return rise * LEAP_MARGIN * (1 + LEAP_SHOTS / len(shots)) or None


def _polarity(grids: list[Array], column: int) -> int:
    """1 for an input that stays positive, -1 for one that stays negative, and otherwise 0."""
    values = np.concatenate([grid[:, column] for grid in grids])
    low, high = np.nanquantile(values, [LOST_SHARE, 1 - LOST_SHARE])
    if low > -OTHER_SIGN * high:
        return 1
    if high < -OTHER_SIGN * low:
        return -1
    return 0


def _witnesses(grids: list[Array], column: int) -> list[tuple[int, float]]:
    """Other inputs that mark a plasma as the current does, steadiest first, and when each is on."""
    found = []
    for witness in range(grids[0].shape[1]):
        if witness == column:
            continue
        sizes = [np.nan_to_num(np.abs(grid[:, witness])) for grid in grids]
        above = WITNESS_ON * float(np.median([size.max() for size in sizes]))
        if all(size.max() > above for size in sizes):
            steadiness = min(np.median(size[size > above]) / size.max() for size in sizes)
            found.append((steadiness, witness, above))
    found.sort(reverse=True)
    return [(witness, above) for steady, witness, above in found if steady > WITNESS_STEADINESS]


def _with_floor(seen: TrainingInput, limits: InputLimits, recipe: StateRecipe) -> InputLimits:
    """Add the level under which the input counts as dead."""
    window = int(np.clip(recipe.delay, FLOOR_SAMPLES, LONGEST_FLOOR_WINDOW))
    thinned = [grid[:: seen.thinning] for grid in seen.grids]
    polarity = _polarity(thinned, seen.column)
    limits = limits.changed(
        floor=seen.floor(window, polarity),
        floor_window=window / recipe.preprocessing.rate,
        polarity=polarity,
    )
    if not limits.floor:
        # A record that outlasts its plasma is dark by rights, but not while the current flows.
        for witness, above in _witnesses(thinned, seen.column):
            if floor := seen.floor(window, polarity, witness, above):
                limits = limits.changed(floor=floor, witness=witness, witness_above=above)
                break
    if limits.floor and polarity and recipe.causal:
        instant = seen.floor(1, polarity, limits.witness, limits.witness_above)
        limits = limits.changed(instant_floor=instant)
    return limits


def diagnostic_limits(seen: TrainingInput, limits: InputLimits, recipe: StateRecipe) -> InputLimits:
    """Add the tests for a stuck, dead or foreign diagnostic to an input's limits."""
    wait = _samples_until_stuck(seen, limits, recipe)
    if wait:
        limits = limits.changed(stuck_after=wait / recipe.preprocessing.rate)
    # A detector may read zero outside the plasma, and still be dead inside it.
    if recipe.signals.inputs[seen.name].absent != "idle":
        limits = _with_floor(seen, limits, recipe)
    # An actuator has no texture of its own.
    if wait and (limits.floor or not limits.rests_at_zero):
        limits = limits.changed(
            texture=Texture.fit(seen.shots, RARE),
            tremor_share=_tremor_share(seen.shots, limits.tremor, wait),
        )
    # The bursts of a probe that swings about zero vary too much in size to have a limit.
    if limits.tremor_share and limits.polarity:
        limits = limits.changed(leap=_leap(seen.shots))
    return limits
