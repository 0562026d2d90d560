"""Untrained models whose recipes, and so their limits, are fitted on small made-up shots."""

from dataclasses import replace
from functools import cache

import numpy as np

from making import checked, untrained
from shotflow.datasets.fit_recipe import fit_recipe, with_envelope
from shotflow.shots.shot import Shot, Trace
from shotflow.tasks import find_task

RATE = 2e4
NOTHING = Trace(np.empty(0), np.empty(0, np.float32))


def shot_of(columns, rate, start=0.0):
    time = start + np.arange(len(next(iter(columns.values())))) / rate
    return Shot("1", {name: Trace(time, np.float32(values)) for name, values in columns.items()})


def with_traces(shot, **traces):
    return replace(shot, signals=shot.signals | traces)


def plasma(seed, count=2000):
    """Light near 1 with 8% of noise, and a probe's noise about zero."""
    rng = np.random.default_rng(seed)
    level = rng.uniform(0.8, 1.2) * (1 + 0.3 * np.sign(np.sin(np.arange(count) / 150 + seed)))
    return {"light": level * (1 + 0.08 * rng.normal(size=count)), "probe": rng.normal(size=count)}


def fitted(task, signals, shots, **preprocessing):
    study = checked({"task": task, "shots": {}, "signals": signals, "preprocessing": preprocessing})
    recipe = fit_recipe(find_task(task).preparer(study), shots, 1)
    return with_envelope(recipe, [recipe.prepare(shot.name, recipe.grid(shot)) for shot in shots])


def state_recipe(shots, **preprocessing):
    signals = {
        "inputs": {name: {} for name in shots[0].signals},
        "labels": {"codes": {0: "L", 1: "H"}},
    }
    settings = {"rate": "20 kHz", "delay": "400 us"} | preprocessing
    return fitted("state", signals, shots, **settings)


@cache
def state_model(factor=1, family="fast", **preprocessing):
    """Its files are `factor` times as fast as its grid."""
    shots = [shot_of(plasma(seed, 2000 * factor), RATE * factor) for seed in range(12)]
    params = {"width": 6, "layers": 3, "memory": 4} if family == "fast" else {"width": 4}
    return untrained(state_recipe(shots, **preprocessing), family, **params)


def discharge(seed, seconds=4.0):
    """At 100 Hz: a flat reference, a noisy density, and a power that is on from 1 s to 3 s."""
    rng, time = np.random.default_rng(seed), np.arange(round(seconds * 100)) / 100
    noise = 1 + 0.02 * rng.normal(size=(2, len(time)))
    return {
        "ip": np.minimum(1e5 + 1e6 * time, 5e5 + 1e4 * seed),
        "density": 3e19 * noise[0],
        "power": (1e6 + 1e5 * seed) * noise[1] * ((time >= 1) & (time < 3)),
    }


@cache
def response_model(sometimes_absent=False, expendable=()):
    """Its shots start at 0.1 s, and their energy is measured at 10 Hz from 0.6 s."""
    shots = []
    for seed in range(12):
        energy = Trace(0.6 + np.arange(35) / 10, np.linspace(1e5, 3e5, 35, dtype=np.float32))
        shots.append(with_traces(shot_of(discharge(seed), 100, 0.1), energy=energy))
    if sometimes_absent:
        shots[0] = with_traces(shots[0], power=NOTHING)
    inputs = {"ip": {"unit": "A"}, "density": {}, "power": {"unit": "W", "absent": "idle"}}
    signals = {"inputs": inputs, "targets": {"energy": {"unit": "J"}}}
    model = untrained(
        fitted("response", signals, shots, rate="100 Hz", expendable=expendable), width=6
    )
    calibration = model.card.calibration.model_copy(update={"interval": (1.0,)})
    model.card = model.card.model_copy(update={"calibration": calibration})
    return model


def as_released(model):
    """The same model as format 1 saved it, with no limits."""
    recipe = model.recipe.model_copy(update={"input_limits": (), "measured": None})
    return untrained(recipe, model.card.family, **model.card.params)


def p_high(model, shot):
    return model.run(shot).columns["p_H"]
