"""Fit a recipe on the training shots: its scalers, and its limits."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from shotflow.config.base import Task
from shotflow.config.datasets import Preprocessing
from shotflow.config.signals import Layout
from shotflow.datasets.limits.envelope import Envelope
from shotflow.datasets.limits.fit import MeasuredFacts, RawFacts, fit_limits, fit_measured
from shotflow.datasets.prepare import Prepared, Recipe, has_inputs, measured_targets
from shotflow.datasets.scaler import Scaler
from shotflow.errors import ShotflowError
from shotflow.shots.resample import to_grid
from shotflow.shots.shot import Shot

SCALER_SAMPLES = 10**6  # the input scaler takes an even sample of about this many rows
LIMIT_VALUES = 10**7  # the limits take whole shots, evenly, that hold about this many values
LIMIT_SHOTS = 30  # or this many shots, if they fit in ten times that


def fit_recipe(
    task: Task,
    layout: Layout,
    settings: Preprocessing,
    training: Callable[[], Iterator[Shot]],
    rows: float,
) -> Recipe:
    """`training` starts a pass over the training shots. `rows` is their samples in all."""
    inputs, targets, rates, gains, offsets, lengths = [], [], [], [], [], []
    files, grids, measured = [], [], []
    values_in_all, values_seen, values_kept = max(rows, 1) * len(layout.inputs), 0, 0
    for shot in training():
        grid = to_grid(shot, layout.inputs, settings, task == "state")
        values_seen += grid.values.size
        room = np.clip(LIMIT_SHOTS * grid.values.size, LIMIT_VALUES, 10 * LIMIT_VALUES)
        if values_kept < values_seen * room / values_in_all:
            grids.append(grid.values)
            values_kept += grid.values.size
        inputs.append(grid.values[:: max(1, int(rows / SCALER_SAMPLES))].copy())
        lengths.append(len(grid.values))
        traces = [shot.signals[name] for name in layout.inputs]
        rates.append([1 / trace.step for trace in traces])
        gains.append([trace.gain for trace in traces])
        offsets.append([trace.offset for trace in traces])
        files.append([RawFacts.of(trace) for trace in traces])
        if layout.targets:
            valid = has_inputs(np.isnan(grid.values), layout, settings)
            time, values = measured_targets(shot, list(layout.targets), grid, valid)
            targets.append(values)
            measured.append(MeasuredFacts.of(grid.start, time))
    fitted: dict[str, Any] = {}
    if layout.targets:
        values = np.concatenate(targets).astype(np.float64)
        for name, column in zip(layout.targets, values.T, strict=True):
            if np.isnan(column).all():
                raise ShotflowError(f"no training shot measures {name}: leave that target out")
        fitted["target_scaler"] = Scaler.fit(values, "standard")
        fitted["log_targets"] = [
            (np.nanmean(np.log(column)), np.nanstd(np.log(column)))
            if np.nanmin(column) > 0
            else None
            for column in values.T
        ]
    logged = [name in settings.log for name in layout.inputs]
    # One file's gain and offset belong together, so both come from the file of median gain.
    usual_files = np.argsort(gains, axis=0)[len(gains) // 2]
    recipe = Recipe(
        task=task,
        signals=layout,
        preprocessing=settings,
        scaler=Scaler.fit(np.concatenate(inputs), settings.scaler, logged),
        envelope=Envelope(low=(), high=(), change=(), span=1, zero=(), on=(), unseen=()),
        raw_rates=np.quantile(rates, 0.5, axis=0, method="higher").tolist(),
        raw_gains=[gains[file][column] for column, file in enumerate(usual_files)],
        raw_offsets=[offsets[file][column] for column, file in enumerate(usual_files)],
        typical_length=int(np.median(lengths)),
        **fitted,
    )
    learned = {
        "input_limits": fit_limits(recipe, files, grids),
        "measured": fit_measured(measured, settings),
    }
    return recipe.model_copy(update=learned)


def with_envelope(recipe: Recipe, training: list[Prepared]) -> Recipe:
    """Add what the prepared training shots show."""
    zero = recipe.scaler.scale(np.zeros(len(recipe.signals.inputs)))
    envelope = Envelope.fit([shot.inputs for shot in training], zero, max(1, recipe.window // 32))
    return recipe.model_copy(update={"envelope": envelope})
