"""Learn how an actuator's record fails."""

import numpy as np

from shotflow.datasets.limits.faults import is_straight
from shotflow.datasets.limits.fit import TrainingInput, stuck_wait, usual_least, usual_most
from shotflow.datasets.limits.input_limits import FLOOR_SAMPLES, InputLimits
from shotflow.datasets.recipe import Recipe
from shotflow.shots.shot import Array

BEND_SHARE = 1e-4  # of the greatest magnitude; more than written numbers are rounded by


def _bend(shots: list[Array], rail: float, recipe: Recipe) -> float | None:
    """None if the training shots are nearly straight too, as a slow or smooth signal's are."""
    bend = BEND_SHARE * rail
    moving = (values for values in shots if np.nanmax(values) > np.nanmin(values))
    straight = [is_straight(values, 10 * bend, recipe) for values in moving]
    return bend if straight and np.mean(straight) < 0.5 else None


def actuator_limits(seen: TrainingInput, limits: InputLimits, recipe: Recipe) -> InputLimits:
    """Add the tests for a stuck, dead or faint actuator to an input's limits."""
    settings = recipe.preprocessing
    longest = [lengths.max(initial=0) for lengths in seen.still_lengths(limits)]
    if wait := stuck_wait(usual_most(longest), recipe):
        bend = _bend(seen.shots, limits.rail or 0, recipe)
        limits = limits.changed(stuck_after=wait / settings.rate, bend=bend)
    if limits.rests_at_zero:
        return limits
    # The floor has no polarity: an actuator that swings past zero is outside training, not dead.
    floor = seen.floor(FLOOR_SAMPLES)
    limits = limits.changed(floor=floor, floor_window=FLOOR_SAMPLES / settings.rate)
    if seen.name not in settings.expendable:
        peaks = [np.nanmax(np.abs(values)) for values in seen.shots]
        limits = limits.changed(least_peak=usual_least(peaks))
    return limits
