"""Refuse a file that a model cannot judge at all: another rate, other units, a lost input."""

import numpy as np

from shotflow.datasets.limits.input_limits import InputLimits
from shotflow.datasets.recipe import Recipe
from shotflow.errors import BadShotError
from shotflow.shots.shot import Array, Shot, Trace

OTHER_UNIT = 30  # a factor; the prefixes in use lie 1,000 apart, and shots differ by far less
SAMPLES_JUDGED = 4096
LASTING = 0.05  # of a record; a rate that holds for less is passed over


def active_peak(values: Array) -> float | None:
    """The peak magnitude, or None for an input that is off and reads only zeros or noise."""
    peak = max(-float(np.nanmin(values)), float(np.nanmax(values)))
    some = values[:: len(values) // SAMPLES_JUDGED + 1]
    some = some[np.abs(some) > 0].astype(np.float64)
    if len(some) < 2 or np.abs(np.diff(some)).mean() > 0.5 * np.abs(some).mean():
        return None
    return peak


def rates_of(trace: Trace) -> list[float]:
    """Its usual sample rate, and any other that it keeps for a while."""
    pace = trace.pace
    if pace.breakpoints or len(pace.steps) == 1:
        return [1 / pace.step]
    lasting = np.diff(pace.edges) > LASTING * (trace.time[-1] - trace.time[0])
    return [1 / pace.step, *(1 / pace.steps[lasting]).tolist()]


def rate_problem(rate: float, limits: InputLimits, recipe: Recipe) -> str | None:
    """Why samples at this rate would mislead the model, and the cure."""
    if not limits.slowest:
        return None
    too_fast = recipe.is_too_fast(rate, limits)
    if not (too_fast or recipe.is_too_slow(rate, limits)):
        return None
    trained = " to ".join(dict.fromkeys(map(_hertz, (limits.slowest, limits.fastest))))
    cure = "resample it to that rate" if too_fast else "supply it at that rate"
    return (
        f"is sampled at {_hertz(rate)}, and the training files at {trained}: "
        f"{cure}, or train a model on files like it"
    )


def _pace_problem(clock: Trace, limits: InputLimits, recipe: Recipe) -> str | None:
    if clock.pace.breakpoints and recipe.TAKES_BREAKPOINTS:
        return None
    rates = rates_of(clock)
    return rate_problem(min(rates), limits, recipe) or rate_problem(max(rates), limits, recipe)


def _hertz(rate: float) -> str:
    return f"{float(f'{rate:.4g}'):,.12g} Hz"


def _clock_problem(trace: Trace, usual_rate: float, recipe: Recipe) -> str | None:
    """A wrong unit of time changes the rate and the length by one factor."""
    duration, rate = float(trace.time[-1] - trace.time[0]), 1 / trace.step
    usual = recipe.typical_length / recipe.preprocessing.rate
    squeezed = rate > OTHER_UNIT * usual_rate and duration < usual / OTHER_UNIT
    stretched = rate < usual_rate / OTHER_UNIT and duration > usual * OTHER_UNIT
    if not usual_rate or not (squeezed or stretched):
        return None
    return (
        f"lasts {duration:.3g} s at {_hertz(rate)}, and a training shot about {usual:.3g} s at "
        f"{_hertz(usual_rate)}, so its time is in another unit: state the unit of time in the "
        "file, as in 'time [s]', or convert the clock to the training files' unit"
    )


def _unit_problem(trace: Trace, limits: InputLimits, unit: str) -> str | None:
    some = trace.values[:: len(trace.values) // SAMPLES_JUDGED + 1]
    least, most = float(np.fmin.reduce(some)), float(np.fmax.reduce(some))
    peak, too_faint = max(-least, most), limits.faintest / OTHER_UNIT
    if not peak > 0 or (limits.low <= least and most <= limits.high and peak >= too_faint):
        return None
    on = some[np.abs(some) > 0]
    wild = (on < limits.low) | (on > limits.high)
    # A fault leaves the rest of a shot sound, or is one constant. A wrong unit does neither.
    if wild.mean() > 0.9 and np.ptp(on[wild]) > 0:
        if limits.rail == 0:
            return "is on, and was zero in every training shot: train a model on shots that use it"
        verdict = "far above"
    elif peak < too_faint and (active_peak(trace.values) or np.inf) < too_faint:
        verdict = "far below"
    else:
        return None
    return (
        f"peaks at {peak:.3g} {unit}".rstrip()
        + f", {verdict} any training shot, so it is in other units or its channel is faulty: "
        "state its unit in the file, or convert it to the training files' unit"
    )


def measured_inputs(shot: Shot, recipe: Recipe) -> list[str]:
    """The inputs that the shot has, less those that a plan has set."""
    scheduled = shot.provenance.get("scheduled", ())
    return [n for n in recipe.signals.inputs if n not in scheduled and len(shot.signals[n].time)]


def refuse_unfit(shot: Shot, recipe: Recipe) -> None:
    """Raise one error that names all that is wrong with a shot's inputs."""
    scheduled, measured = shot.provenance.get("scheduled", ()), measured_inputs(shot, recipe)
    problems: dict[str, list[str]] = {}
    clocks: dict[int, Trace] = {}
    for (name, signal), limits, usual_rate in zip(
        recipe.signals.inputs.items(), recipe.limits, recipe.raw_rates, strict=True
    ):
        trace, problem = shot.signals[name], None
        if name in scheduled:
            continue
        if len(trace.time) > 1:
            clock = clocks.setdefault(id(trace.time), trace)  # so that each is studied once
            problem = (
                _clock_problem(clock, usual_rate, recipe)
                or _pace_problem(clock, limits, recipe)
                or _unit_problem(trace, limits, signal.unit)
            )
        # A plan that is not made from a past shot leaves out what is off.
        elif measured and limits.always_there and name not in recipe.preprocessing.expendable:
            paths = " or ".join(map(repr, signal.paths(name)))
            problem = (
                f"is not in the file, and every training shot had it: supply it as {paths} "
                "(zeros if it was off), or train the model with it in preprocessing.expendable"
            )
        if problem:
            problems.setdefault(problem, []).append(name)
    if problems:
        lines = [f"{', '.join(names)}: it {problem}" for problem, names in problems.items()]
        raise BadShotError(f"shot {shot.name}: " + "; ".join(lines))
