"""Fit a recipe on the training shots: its scalers, and its limits."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from shotflow.config.base import Task
from shotflow.config.datasets import Preprocessing
from shotflow.config.signals import Layout
from shotflow.datasets.envelope import Envelope
from shotflow.datasets.prepare import Prepared, Recipe, has_inputs, measured_targets
from shotflow.datasets.scaler import Scaler
from shotflow.errors import ShotflowError
from shotflow.shots.resample import to_grid
from shotflow.shots.shot import Shot

SCALER_SAMPLES = 10**6  # the input scaler takes an even sample of about this many rows


def fit_recipe(
    task: Task,
    layout: Layout,
    settings: Preprocessing,
    training: Callable[[], Iterator[Shot]],
    rows: float,
) -> Recipe:
    """`training` starts a pass over the training shots. `rows` is their samples in all."""
    inputs, targets, rates, gains, lengths = [], [], [], [], []
    for shot in training():
        grid = to_grid(shot, layout.inputs, settings, task == "state")
        inputs.append(grid.values[:: max(1, int(rows / SCALER_SAMPLES))].copy())
        lengths.append(len(grid.values))
        traces = [shot.signals[name] for name in layout.inputs]
        rates.append([1 / trace.step for trace in traces])
        gains.append([trace.gain for trace in traces])
        if layout.targets:
            valid = has_inputs(np.isnan(grid.values), layout, settings)
            targets.append(measured_targets(shot, list(layout.targets), grid, valid)[1])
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
    return Recipe(
        task=task,
        signals=layout,
        preprocessing=settings,
        scaler=Scaler.fit(np.concatenate(inputs), settings.scaler, logged),
        envelope=Envelope(low=(), high=(), change=(), span=1, zero=(), on=(), unseen=()),
        raw_rates=np.quantile(rates, 0.5, axis=0, method="higher").tolist(),
        raw_gains=np.quantile(gains, 0.5, axis=0, method="higher").tolist(),
        typical_length=int(np.median(lengths)),
        **fitted,
    )


def with_envelope(recipe: Recipe, training: list[Prepared]) -> Recipe:
    """Add what the prepared training shots show."""
    zero = recipe.scaler.scale(np.zeros(len(recipe.signals.inputs)))
    envelope = Envelope.fit([shot.inputs for shot in training], zero, max(1, recipe.window // 32))
    return recipe.model_copy(update={"envelope": envelope})
