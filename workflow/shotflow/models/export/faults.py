"""The tests for faulty input, in torch, which ONNX can trace. They follow `datasets.faults`.

Values are (series, time, input) on the grid. A truth is a float, 1 or 0, so that a window's sum
can count them.
"""

import torch
from torch import Tensor
from torch.nn import functional

from shotflow.datasets.limits.faults import corner_samples
from shotflow.datasets.limits.input_limits import InputLimits
from shotflow.datasets.recipe import Recipe


def window_sums(series: Tensor, window: int) -> Tensor:
    """The sum of each run of `window` samples of (series, time)."""
    return functional.conv1d(series[:, None], torch.ones(1, 1, window))[:, 0]


def any_in_window(truth: Tensor, before: int, after: int = 0) -> Tensor:
    """Whether each sample of (series, time) has a truth so far before or after it."""
    return (window_sums(functional.pad(truth, (before, after)), before + after + 1) > 0.5).float()


def _carried(truth: Tensor, along: Tensor, reach: int) -> Tensor:
    """Each truth, kept up for `reach` samples while `along` holds. Each pass doubles the span."""
    shift = 1
    while shift < reach:
        earlier, held = (
            torch.cat([part[:, :shift] * 0, part[:, :-shift]], 1) for part in (truth, along)
        )
        truth, along = torch.maximum(truth, earlier * along), along * held
        shift *= 2
    return truth


def _windows(limits: InputLimits, recipe: Recipe) -> tuple[int, int]:
    """The samples that confirm an input as stuck and as dead, or 0 for no such test."""
    samples = recipe.preprocessing.samples
    return samples(limits.stuck_after or 0), samples(limits.floor_window) if limits.floor else 0


def context_rows(recipe: Recipe) -> int:
    """How many earlier samples the tests look at."""
    return max(1, *(max(_windows(limits, recipe)) for limits in recipe.limits))


def drawn_inputs(values: Tensor, recipe: Recipe) -> dict[int, Tensor]:
    """For each input that can be drawn, whether it is in each series, as (series, 1)."""
    straight, moves, corner = {}, torch.zeros(1, 1), corner_samples(recipe)
    for column, limits in enumerate(recipe.limits):
        if limits.bend:
            slope = values[:, 1:, column] - values[:, :-1, column]
            bent = ((slope[:, 1:] - slope[:, :-1]).abs() > limits.bend).float()
            most = window_sums(functional.pad(bent, (corner, 0)), corner).amax(1, keepdim=True)
            straight[column] = (most < corner - 0.5).float()
            moved = (slope.abs() > limits.bend).float().amax(1, keepdim=True)
            moves = torch.maximum(moves, moved * straight[column])
    return {column: truth * moves for column, truth in straight.items()}


def confirmed_faults(
    recipe: Recipe, values: Tensor, present: Tensor, *, drawn: dict[int, Tensor]
) -> list[tuple[Tensor, int]]:
    """Each test's verdict (series, time) after the context rows, and how far back it reaches."""
    context, found = context_rows(recipe), []
    for column, limits in enumerate(recipe.limits):
        own, there = values[..., column], present[..., column]
        wait, window = _windows(limits, recipe)
        if wait:
            now, before = slice(context - wait + 1, None), slice(context - wait, -1)
            tremor = (limits.tremor_share * own[:, now].abs()).clamp(min=limits.tremor)
            still = ((own[:, now] - own[:, before]).abs() <= tremor).float()
            still = still * there[:, now] * there[:, before]
            if limits.rests_at_zero:
                still = still * (own[:, now].abs() > limits.tremor).float()
            if column in drawn:
                still = still * (1 - drawn[column])
            found.append(((window_sums(still, wait) > wait - 0.5).float(), wait))
            if limits.leap:
                leaps = (own[:, now].abs() - own[:, before].abs() > limits.leap).float()
                leaps = leaps * there[:, now] * there[:, before]
                found.append((_carried(leaps, still, wait)[:, wait - 1 :], 0))
        if window:
            now = slice(context - window + 1, None)
            level = (limits.polarity * own).clamp(min=0) if limits.polarity else own.abs()
            dark = (window_sums(level[:, now], window) < limits.floor * window).float()
            dark = dark * (window_sums(there[:, now], window) > window - 0.5).float()
            too_dark = (level < limits.instant_floor).float() * there
            dark = torch.maximum(dark, too_dark[:, context:])
            if limits.witness is not None:
                witness = (values * present)[:, context:, limits.witness]
                dark = dark * (witness.abs() > limits.witness_above).float()
            found.append((dark, window - 1))
    return found


def tame(values: Tensor, recipe: Recipe) -> Tensor:
    """Which values are there and not wild, as booleans."""
    low, high = torch.tensor([(limits.low, limits.high) for limits in recipe.limits]).T
    return (values >= low) & (values <= high)


def unusable_rows(values: Tensor, recipe: Recipe) -> Tensor:
    """The rows of whole series in which an input is missing, wild, stuck or dead.

    An expendable input is excused until it has begun.
    """
    good = tame(values, recipe)
    present, lead = good.float(), (0, 0, context_rows(recipe), 0)
    expendable = [name in recipe.preprocessing.expendable for name in recipe.signals.inputs]
    excused = (present.cumsum(1) < 0.5) & torch.tensor(expendable)
    unusable = torch.maximum(1 - (good | excused).float().amin(2), 1 - present.amax(2))
    padded = (functional.pad(part, lead) for part in (torch.where(good, values, 0), present))
    drawn = drawn_inputs(torch.where(good, values, torch.nan), recipe)
    for confirmed, reach in confirmed_faults(recipe, *padded, drawn=drawn):
        faulty = confirmed if recipe.causal else any_in_window(confirmed, 0, reach)
        unusable = torch.maximum(unusable, faulty)
    return unusable
