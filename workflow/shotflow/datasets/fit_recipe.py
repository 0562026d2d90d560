"""Fit a recipe on the training shots: its scalers, and its limits."""

from collections.abc import Iterable

import numpy as np

from shotflow.datasets.limits.envelope import Envelope
from shotflow.datasets.limits.fit import RawFacts, TrainingInput, fit_limits
from shotflow.datasets.prepare import Prepared
from shotflow.datasets.preparer import Preparer, RecipeT
from shotflow.datasets.scaler import Scaler
from shotflow.shots.shot import Shot

SCALER_SAMPLES = 10**6  # the input scaler takes an even sample of about this many rows
LIMIT_VALUES = 10**7  # the limits take whole shots, evenly, that hold about this many values
LIMIT_SHOTS = 30  # or this many shots, if they fit in ten times that


def fit_recipe(preparer: Preparer[RecipeT], training: Iterable[Shot], rows: float) -> RecipeT:
    """Fit in one pass over the `training` shots, which hold about so many `rows` in all."""
    layout, settings = preparer.layout, preparer.settings
    inputs, rates, gains, offsets, lengths = [], [], [], [], []
    files, grids, truth_facts = [], [], []
    values_in_all, values_seen, values_kept = max(rows, 1) * len(layout.inputs), 0, 0
    for shot in training:
        grid = preparer.grid(shot)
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
        truth_facts.append(preparer.truth_facts(shot, grid))

    logged = [name in settings.log for name in layout.inputs]
    # One file's gain and offset belong together, so both come from the file of median gain.
    usual_files = np.argsort(gains, axis=0)[len(gains) // 2]
    recipe = preparer.recipe_type(
        signals=layout,
        preprocessing=settings,
        scaler=Scaler.fit(np.concatenate(inputs), settings.scaler, logged),
        envelope=Envelope(low=(), high=(), change=(), span=1, zero=(), on=(), unseen=()),
        raw_rates=np.quantile(rates, 0.5, axis=0, method="higher").tolist(),
        raw_gains=[gains[file][column] for column, file in enumerate(usual_files)],
        raw_offsets=[offsets[file][column] for column, file in enumerate(usual_files)],
        typical_length=int(np.median(lengths)),
        **preparer.fit_truth(truth_facts),
    )
    all_limits = []
    for column, name in enumerate(layout.inputs):
        seen = TrainingInput(name, column, grids)
        limits = fit_limits([facts[column] for facts in files], seen, recipe)
        all_limits.append(preparer.more_limits(seen, limits, recipe) if seen.shots else limits)
    return recipe.model_copy(update={"input_limits": tuple(all_limits)})


def with_envelope(recipe: RecipeT, training: Iterable[Prepared]) -> RecipeT:
    """Add what the prepared training shots show."""
    zero = recipe.scaler.scale(np.zeros(len(recipe.signals.inputs)))
    envelope = Envelope.fit([shot.inputs for shot in training], zero, max(1, recipe.window // 32))
    return recipe.model_copy(update={"envelope": envelope})
