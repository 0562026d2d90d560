"""Prepare a shot for prediction, in which faulty samples count as missing.

Training and test shots are prepared without this, so no score gains by dropping hard rows.
"""

from collections import Counter
from dataclasses import replace

import numpy as np

from shotflow.datasets.limits.envelope import Flag
from shotflow.datasets.limits.faults import WILD, find_faults
from shotflow.datasets.limits.refusals import measured_inputs, refuse_unfit
from shotflow.datasets.prepare import Judged, Prepared
from shotflow.datasets.recipe import Recipe
from shotflow.errors import BadShotError
from shotflow.shots.resample import FILTER_BLOCKS, JITTER, Gridded, oversampling
from shotflow.shots.shot import Array, Shot, Trace, runs

MISSING = "missing"
UNLIKE = "as a whole unlike the training shots', as another machine's would be"
UNLIKE_SHARE = 0.5  # of an input's samples, outside the levels of training
MANY_FAULTS = 5
UNLIKE_FACTOR = 2.5  # on the usual level, since a few shots do not span a steady input's range


def _without_wild(shot: Shot, recipe: Recipe) -> tuple[Shot, dict[str, Array]]:
    """The shot with NaN for wild samples, before a filter smears them, and which those were."""
    signals, found = dict(shot.signals), {}
    for name, limits in zip(recipe.signals.inputs, recipe.limits, strict=True):
        trace, low, high = signals[name], np.float32(limits.low), np.float32(limits.high)
        if name in shot.provenance.get("scheduled", ()) or not len(trace.values):
            continue
        if np.fmin.reduce(trace.values) < low or np.fmax.reduce(trace.values) > high:
            found[name] = (trace.values < low) | (trace.values > high)
            signals[name] = replace(trace, values=np.where(found[name], np.nan, trace.values))
    return replace(shot, signals=signals), found


def _rows_of(trace: Trace, samples: Array, grid: Gridded) -> Array:
    """Marks the first row of the grid that each of these raw samples goes into."""
    slack = JITTER * min(trace.step, 1 / (oversampling(trace.step, grid.rate) * grid.rate))
    rows = np.ceil((trace.time[samples] - slack - grid.start) * grid.rate).astype(int)
    marked = np.zeros(len(grid.values), bool)
    marked[rows[(rows >= 0) & (rows < len(marked))]] = True
    return marked


def _merged(flags: list[Flag]) -> list[Flag]:
    """One flag for the stretches of a signal that overlap and share a reason, in time order."""
    merged: list[Flag] = []
    for flag in sorted(flags, key=lambda flag: (flag.signal, flag.reason, flag.start)):
        last = merged[-1] if merged else flag
        is_same_kind = (last.signal, last.reason) == (flag.signal, flag.reason)
        if merged and is_same_kind and flag.start <= last.end:
            merged[-1] = replace(last, end=max(last.end, flag.end))
        else:
            merged.append(flag)
    return sorted(merged, key=lambda flag: flag.start)


def _blank_faults(grid: Gridded, recipe: Recipe, measured: list[str]) -> tuple[Gridded, list[Flag]]:
    """The grid with NaN where an input is stuck or dead, and where that is."""
    names = list(recipe.signals.inputs)
    found = find_faults(grid.values, [names.index(name) for name in measured], recipe)
    faults = [(column, fault) for column in found for fault in found[column]]
    values = grid.values.copy(order="K") if faults else grid.values
    for column, fault in faults:
        values[fault.confirmed if recipe.causal else fault.began : fault.end, column] = np.nan
    flags = [Flag(names[column], fault.reason, fault.began, fault.end) for column, fault in faults]
    return replace(grid, values=values), flags


def _has_other_level(values: Array, column: int, recipe: Recipe) -> bool:
    usual = recipe.scaler.unscale(np.zeros(len(recipe.signals.inputs)))[column]
    low, high = sorted((usual / UNLIKE_FACTOR, usual * UNLIKE_FACTOR))
    return not low <= np.nanmedian(values) <= high


def _unlike(measured: dict[str, Array], shot: Prepared, recipe: Recipe) -> list[Flag]:
    names, rows = list(recipe.signals.inputs), len(shot.inputs)
    some = shot.inputs[:: rows // 256 + 1][shot.valid[:: rows // 256 + 1]]
    outside = ((some < recipe.envelope.low) | (some > recipe.envelope.high)).sum(0)
    strays = outside > UNLIKE_SHARE * len(some)
    flags = []
    for column, (name, limits) in enumerate(zip(names, recipe.limits, strict=True)):
        if name not in measured:
            continue
        is_off_level = strays[column] and _has_other_level(measured[name], column, recipe)
        if is_off_level or (limits.texture and limits.texture.excludes(measured[name])):
            flags.append(Flag(name, UNLIKE, 0, rows))
    return flags


def _taken_as_zero(shot: Shot, recipe: Recipe, rows: int) -> list[Flag]:
    """An older model does not know whether training ever did without an input that is absent."""
    return [
        Flag(name, "not in the file, so taken as zero", 0, rows)
        for name, limits in zip(recipe.signals.inputs, recipe.limits, strict=True)
        if limits.always_there is None
        and limits.slowest
        and not len(shot.signals[name].time)
        and name not in recipe.preprocessing.expendable
        and "scheduled" not in shot.provenance
    ]


def _gaps(grid: Gridded, shot: Prepared, recipe: Recipe, faults: list[Flag]) -> list[Flag]:
    """Where an input was simply not there."""
    if shot.valid.all():
        return []
    names, settings = list(recipe.signals.inputs), recipe.preprocessing
    unexplained = np.isnan(grid.values) & ~shot.valid[:, None]
    spread = FILTER_BLOCKS + settings.samples(settings.smooth)  # of a fault, by the filter
    for fault in faults:
        near = slice(max(0, fault.start - spread), fault.end + spread)
        unexplained[near, names.index(fault.signal)] = False
    return [
        Flag(name, MISSING, start, stop)
        for name, column in zip(names, unexplained.T, strict=True)
        for start, stop in runs(column).tolist()
    ]


def _require_sound_rows(
    grid: Gridded, shot: Prepared, names: list[str], faults: list[Flag]
) -> None:
    sound = shot.valid.copy()
    for fault in faults:
        sound[fault.start : fault.end] = False
    if sound.any():
        return
    if faults:
        worst = max(faults, key=lambda fault: fault.end - fault.start)
        raise BadShotError(
            f"shot {shot.name} has no usable {worst.signal}, which is {worst.reason}: check that "
            "channel, its sign and its unit, or leave the shot out"
        )
    raise BadShotError(
        f"shot {shot.name} has no usable {names[np.isnan(grid.values).mean(0).argmax()]}: "
        "supply it, or train the model with it in preprocessing.expendable"
    )


def without_faults(shot: Shot, recipe: Recipe) -> tuple[Shot, bool]:
    """The shot with NaN for its faulty raw samples, and whether it had any."""
    tamed, wild = _without_wild(shot, recipe)
    grid, signals = recipe.grid(tamed), dict(tamed.signals)
    _, faults = _blank_faults(grid, recipe, measured_inputs(shot, recipe))
    for fault in faults:
        trace = signals[fault.signal]
        rows = np.rint((trace.time - grid.start) * grid.rate)
        faulty = (rows >= fault.start) & (rows < fault.end)
        signals[fault.signal] = replace(trace, values=np.where(faulty, np.nan, trace.values))
    return replace(shot, signals=signals), bool(wild or faults)


def prepare_judged(shot: Shot, recipe: Recipe) -> Judged:
    """Raises `BadShotError` if the model can answer for no part of the shot."""
    refuse_unfit(shot, recipe)
    names, measured = list(recipe.signals.inputs), measured_inputs(shot, recipe)
    tamed, wild_samples = _without_wild(shot, recipe)
    recorded = recipe.grid(tamed)
    grid, faults = _blank_faults(recorded, recipe, measured)
    wild_rows = np.zeros(len(grid.values), bool)
    for name, samples in wild_samples.items():
        rows = _rows_of(shot.signals[name], samples, grid)
        wild_rows |= rows
        faults += [Flag(name, WILD, start, stop) for start, stop in runs(rows).tolist()]
    faults = _merged(faults)
    prepared = recipe.prepare(shot.name, grid)
    _require_sound_rows(grid, prepared, names, faults)
    gaps = _gaps(grid, prepared, recipe, faults)
    # A detector fails once or twice. A signal that seems to do so all the time is calm by nature.
    failures = Counter(fault.signal for fault in faults)
    judged = {
        name: (recorded if failures[name] > MANY_FAULTS else grid).values[:, names.index(name)]
        for name in measured
    }
    findings = _unlike(judged, prepared, recipe) + faults
    findings += _taken_as_zero(shot, recipe, len(grid.values))
    return Judged(**vars(prepared), wild=wild_rows, findings=findings, gaps=gaps)
