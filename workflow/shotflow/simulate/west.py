"""WEST-like discharges with the response paper's 19 inputs and 6 targets.

A 0-D power balance with L-mode confinement scaling gives the stored energy, and the current
profile relaxes on a resistive time. It has WEST's size and ranges, and is no model of WEST.
"""

from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from shotflow.shots.shot import Array

MAJOR, MINOR, FIELD, MU0 = 2.5, 0.45, 3.7, 4e-7 * np.pi  # m, m, T, H/m
RATE, SOLVER_STEP = 1000, 0.02  # Hz, s
SCENARIOS = {"ohmic": 0.3, "lh": 0.48, "icrh": 0.214, "both": 0.006}  # both: 3 in 550
SPIKE_SHARE, ABORTED_SHARE = 0.012, 0.01
COILS = [f"pf_{number}" for number in range(1, 11)]
# Each coil's current, in kA, from plasma current, flux used, elongation and poloidal beta.
COIL_MIX = np.random.default_rng(0).normal(size=(10, 4)) * [8e-6, 0.5, 12, 1.5]
UNITS = {
    **dict.fromkeys(["p_lh_1", "p_lh_2", "p_icrh_1", "p_icrh_2", "p_icrh_3"], "W"),
    **dict.fromkeys(["phase_lh_1", "phase_lh_2"], "degree"),
    **{"ip_ref": "A", "ne_line": "m^-3", **dict.fromkeys(COILS, "kA")},
    **{"beta_n": "1", "beta_t": "1", "beta_p": "1", "w_mhd": "J", "q0": "1", "q95": "1"},
}


@dataclass(frozen=True)
class Hidden:
    """What varies between shots and is in no input."""

    confinement: float = 1.0
    radiated: float = 0.4
    peaking: float = 1.0


def _power(rng: np.random.Generator, time: Array, start: float, stop: float, most: float) -> Array:
    """One to three plateaus inside the flat-top."""
    on, off = start + (stop - start) * rng.uniform([0, 0.65], [0.3, 1])
    edges = np.sort(np.r_[on, rng.uniform(on, off, rng.integers(3)), off])
    levels = np.r_[0, most * rng.uniform(0.15, 1, len(edges) - 1), 0]
    return np.convolve(levels[np.searchsorted(edges, time)], np.full(61, 1 / 61), "same")


def draw_schedule(
    rng: np.random.Generator, duration: float, scenario: str
) -> tuple[Array, dict[str, Array], Array]:
    """The clock, the noise-free inputs other than the coils, and the elongation."""
    time = np.arange(int(duration * RATE) + 1) / RATE
    start = min(rng.uniform(1.4, 2.2), 0.3 * duration)
    stop = duration - min(rng.uniform(1, 2), 0.3 * duration)
    shape = np.interp(time, [0, 0.1, 0.15, start, stop, duration], [0, 0, 0.25, 1, 1, 0.25])
    density = np.interp(time, np.linspace(0, duration, 4), rng.normal(1, 0.12, 4))
    inputs = {
        "ip_ref": shape * (rng.choice([4e5, 5e5, 7e5], p=[0.35, 0.45, 0.2]) + rng.normal(0, 1e4)),
        "ne_line": 1e19 + shape**2 * density * rng.uniform(1e19, 4.6e19),
    }
    for system, count, most in (("lh", 2, 4e6), ("icrh", 3, 3.1e6)):
        power = _power(rng, time, start, stop, most)
        if scenario not in (system, "both"):
            power = np.zeros(len(time))
        for antenna, share in enumerate(rng.dirichlet(np.full(count, 12)), 1):
            inputs[f"p_{system}_{antenna}"] = share * power
    for antenna in (1, 2):
        is_on = inputs[f"p_lh_{antenna}"] > 0
        inputs[f"phase_lh_{antenna}"] = np.where(is_on, rng.uniform(-150, -60), 0)
    return time, inputs, 1.05 + shape * rng.uniform(0.2, 0.4)


def respond(inputs: dict[str, Array], elongation: Array, hidden: Hidden) -> dict[str, Array]:
    """Integrate the 0-D model on samples that are SOLVER_STEP apart. Also gives the flux used."""
    current, density = np.maximum(inputs["ip_ref"], 8e4), inputs["ne_line"] / 1e19
    lh = inputs["p_lh_1"] + inputs["p_lh_2"]
    icrh = inputs["p_icrh_1"] + inputs["p_icrh_2"] + inputs["p_icrh_3"]
    drive = sum(inputs[f"p_lh_{n}"] * -np.sin(np.radians(inputs[f"phase_lh_{n}"])) for n in (1, 2))
    driven = 0.7 * np.tanh(0.65 * drive / (density * MAJOR * current))  # share of the current
    volume = 2 * np.pi**2 * MAJOR * MINOR**2 * elongation
    # ITER97-L, less its dependence on power.
    scaling = 0.023 * (current / 1e6) ** 0.96 * density**0.4 * MAJOR**1.83 * elongation**0.64 * 1.3
    q95 = 5 * MINOR**2 * FIELD / (MAJOR * current / 1e6) * (1 + elongation**2) / 2 * 1.07
    energy, peaked, flux, rows = 1e4, 0.0, 0.0, []
    for k in range(len(current)):
        kev = max(energy / (3 * 1.602e3 * density[k] * volume[k]), 0.1)
        voltage = 2.2e-6 * current[k] * (1 - driven[k]) / (0.3 + kev) ** 1.5
        heating = voltage * current[k] + (0.85 * lh[k] + 0.8 * icrh[k]) * (1 - hidden.radiated)
        confinement = 1.9 * hidden.confinement * scaling[k] * max(heating / 1e6, 0.1) ** -0.73
        energy += (heating * confinement - energy) * (1 - np.exp(-SOLVER_STEP / confinement))
        settled = hidden.peaking * (1 - 0.8 * driven[k]) * min(1.15, (4.2 / q95[k]) ** 0.5)
        peaked += (settled - peaked) * SOLVER_STEP / (0.6 + 1.2 * kev**1.5)
        flux += voltage * SOLVER_STEP
        rows.append((energy, peaked, flux))
    energies, peaks, fluxes = np.array(rows).T
    pressure = 2 * energies / (3 * volume)
    beta_t = 2 * MU0 * pressure / FIELD**2
    poloidal = MU0 * current / (2 * np.pi * MINOR * np.sqrt((1 + elongation**2) / 2))
    return {
        "beta_n": 100 * beta_t * MINOR * FIELD / (current / 1e6),
        "beta_t": beta_t,
        "beta_p": 2 * MU0 * pressure / poloidal**2,
        "w_mhd": energies,
        "q0": np.maximum(1 / (0.31 + 0.8 * peaks), 0.96),
        "q95": q95,
        "flux": fluxes,
    }


def simulate_shot(
    rng: np.random.Generator, duration: float, scenario: str, spike: bool
) -> dict[str, tuple[Array, Array]]:
    """Each signal's time and measured values."""
    time, inputs, elongation = draw_schedule(rng, duration, scenario)
    kick = np.zeros(len(time))
    if spike:  # the position control loses its grip
        for at in rng.uniform(0.2, 0.7, 3) * duration:
            kick += rng.choice([-1, 1]) * np.exp(-(((time - at) / 0.08) ** 2))
    hidden = Hidden(
        confinement=rng.lognormal(0, 0.04),
        radiated=rng.uniform(0.33, 0.47),
        peaking=rng.lognormal(0, 0.06),
    )
    coarse = slice(None, None, round(SOLVER_STEP * RATE))
    shaken = (elongation - 0.25 * np.abs(kick))[coarse]
    plasma = respond({name: values[coarse] for name, values in inputs.items()}, shaken, hidden)
    flux = np.interp(time, time[coarse], plasma.pop("flux"))
    # The coils feel the pressure only roughly, or they would give the targets away.
    beta = np.interp(time, time[coarse], plasma["beta_p"]) * rng.lognormal(0, 0.15)
    drivers = np.stack([inputs["ip_ref"], np.tanh(flux / 15) * 15, elongation - 1, beta])
    coils = COIL_MIX @ drivers + rng.normal(0, 0.15, (10, 1)) + np.outer(rng.normal(0, 6, 10), kick)
    inputs |= dict(zip(COILS, coils + rng.normal(0, 0.03, coils.shape), strict=True))
    for name in inputs:
        if name.startswith(("p_", "ne_")):
            inputs[name] = inputs[name] * rng.normal(1, 0.02, len(time))
    measured = np.arange(min(0.6, duration / 2), duration, 1 / rng.uniform(1, 12))
    signals = {name: (time, values) for name, values in inputs.items()}
    for name, values in plasma.items():
        noise = rng.normal(1, 0.03 if name == "q0" else 0.01, len(measured))
        signals[name] = (measured, np.interp(measured, time[coarse], values) * noise)
    return signals


def write_shot(path: Path, shot: int, rng: np.random.Generator, duration: float) -> None:
    scenario = str(rng.choice(list(SCENARIOS), p=list(SCENARIOS.values())))
    spike = bool(rng.random() < SPIKE_SHARE)
    length = duration * np.clip(rng.lognormal(-0.1, 0.45), 0.3, 3.2)
    if rng.random() < ABORTED_SHARE:
        length = rng.uniform(1.0, 1.9)
    with h5py.File(path, "w") as file:
        file.attrs.update(shot=shot, simulated=True, scenario=scenario, pf_spike=spike)
        clocks: dict[int, h5py.Dataset] = {}
        for name, (time, values) in simulate_shot(rng, length, scenario, spike).items():
            group = file.create_group(name)
            group.attrs["units"] = UNITS[name]
            group["data"] = values.astype(np.float32)
            group["time"] = clocks.get(id(time), time)  # a hard link where the clock is shared
            clocks[id(time)] = group["time"]
            group["time"].attrs["units"] = "s"
