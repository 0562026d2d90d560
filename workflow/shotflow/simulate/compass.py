"""COMPASS-like shots in the state paper's CSV layout: five channels at 2 MHz.

The shapes follow real D-alpha traces by eye. The coils are invented: broadband turbulence that
falls in H-mode, a geodesic acoustic mode in L-mode, and a precursor and a burst at each ELM.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyarrow import csv
from scipy.signal import lfilter

from shotflow.shots.shot import Array, runs

RATE = 2000.0  # samples a millisecond; all times here are in ms
H, L, LEADING, TRAILING = 0, 1, 2, 3
COILS = ("IPR1", "IPR9", "IPR14", "McB2")
# How strongly each coil feels modes on the outboard side, and near the bottom of the vessel.
OUTBOARD_COUPLING = {"IPR1": 1, "IPR9": 0.3, "IPR14": 0.5, "McB2": 0.9}
LOWER_COUPLING = {"IPR1": 0.1, "IPR9": 0.1, "IPR14": 1, "McB2": 0.1}


def _lag(values: Array, time_constant: float) -> Array:
    share = 1 / (time_constant * RATE)
    return np.asarray(lfilter([share], [1, share - 1], values - values[0]) + values[0])


def _noise(rng: np.random.Generator, size: int, correlation_time: float) -> Array:
    """Red noise of unit variance."""
    white = rng.standard_normal(size) * np.sqrt(2 * correlation_time * RATE)
    white[0] = rng.standard_normal()
    return _lag(white, correlation_time)


def _confinement(rng: np.random.Generator, time: Array) -> Array:
    """True in H-mode: one or two phases, entered through dithers, with brief returns to L."""
    length, high = time[-1], np.zeros(len(time), bool)
    edges = [rng.uniform(0.15, 0.4), rng.uniform(0.7, 0.92)]
    if rng.random() < 0.4:
        edges[1:1] = [rng.uniform(0.48, 0.53), rng.uniform(0.58, 0.64)]
    for start, stop in np.reshape(edges, (-1, 2)) * length:
        high |= (time >= start) & (time < stop)
        at = start
        for _ in range(rng.choice([0, 0, 2, 4])):
            at += rng.uniform(0.3, 0.9)
            dither_ends = at + rng.uniform(0.2, 0.6)
            high &= ~((time >= at) & (time < dither_ends))
            at = dither_ends
        for at in rng.uniform(start, stop, rng.poisson((stop - start) / 50)):
            high &= ~((time >= at) & (time < at + rng.uniform(0.6, 2.0)))
    return high


class _Elms(NamedTuple):
    """What the ELMs add to the signals, at each sample."""

    light: Array
    precursor: Array
    burst: Array


def _elms(rng: np.random.Generator, high: Array, labels: Array) -> _Elms:
    """Draw the ELMs of each H-mode, and mark them in `labels`."""
    light, precursor, burst = np.zeros((3, len(high)))
    period, typical = rng.uniform(1.5, 4.5), rng.uniform(0.8, 2.5)
    for start, stop in runs(high):
        at = start + int(RATE * (0.8 + rng.exponential(period)))  # an ELM-free start
        while at < stop - RATE:
            size, rise = typical * rng.lognormal(0, 0.6), rng.uniform(0.06, 0.2)
            decay = rng.uniform(0.12, 0.3)
            since = np.arange(min(int(2.5 * RATE), len(high) - at)) / RATE
            light[at : at + len(since)] += size * np.where(
                since < rise, (since / rise) ** 2, np.exp(-(since - rise) / decay)
            )
            burst[at : at + len(since)] += size * np.exp(-since / rise) * rng.lognormal(0, 0.5)
            before = np.arange(-int(0.4 * RATE), 0)
            precursor[at + before] += rng.exponential(1.0) * np.exp(before / (0.08 * RATE))
            # Like the paper's labels, these start 25 to 50 us before the light does.
            first, peak = at - int(rng.uniform(0.025, 0.05) * RATE), at + int(rise * RATE)
            last = min(stop, peak + int(decay * rng.uniform(2, 3.2) * RATE))
            labels[first:peak], labels[peak:last] = LEADING, TRAILING
            at = last + int(RATE * (0.15 + rng.gamma(4, period / 4)))
    return _Elms(light, precursor, burst)


def simulate_shot(rng: np.random.Generator, duration: float) -> tuple[dict[str, Array], Array]:
    """The five channels and the labels of a shot that lasts about `duration` seconds."""
    size = int(duration * 1e3 * rng.uniform(0.75, 1.25) * RATE)
    time = np.arange(size) / RATE
    high = _confinement(rng, time)
    labels = np.where(high, H, L).astype(np.int8)
    elms = _elms(rng, high, labels)
    low = _lag((~high).astype(float), rng.uniform(0.1, 0.5))
    # Sawteeth in L-mode look like small ELMs; the return to L-mode starts like a large one.
    is_sawtooth = (rng.random(size) < rng.uniform(0, 0.3) / RATE) & ~high
    kicks = np.where(is_sawtooth, rng.exponential(0.5, size), 0)
    returns_to_l = high[:-1] & ~high[1:]
    kicks[1:] += np.where(returns_to_l, rng.uniform(0.2, 1.2, size - 1), 0)
    spikes = _lag(_lag(kicks * 0.3 * RATE, 0.3), 0.05)
    level = 1 + low * rng.uniform(0.25, 1.0)
    level *= np.exp(0.2 * _noise(rng, size, 25) + (0.04 + 0.08 * low) * _noise(rng, size, 0.06))
    d_alpha = 0.12 * (level + elms.light + spikes) + 0.03 * rng.standard_normal(size)
    signals = {"D_alpha": np.minimum(d_alpha * rng.lognormal(0, 0.6), 10.3)}

    def wave(kilohertz: float) -> Array:
        return np.sin(2 * np.pi * kilohertz * time + 2 * _noise(rng, size, 0.5))

    acoustic, ringing, tearing = wave(rng.uniform(25, 35)), wave(rng.uniform(50, 75)), wave(9)
    island = np.maximum(_noise(rng, size, 8), 0)  # a mode that says nothing about the state
    turbulence = (1 + rng.uniform(0.1, 0.9) * low) * np.exp(0.35 * _noise(rng, size, 3))
    for coil in COILS:
        outboard, lower = OUTBOARD_COUPLING[coil], LOWER_COUPLING[coil]
        field = (turbulence + 2 * outboard * elms.burst + spikes) * _noise(rng, size, 0.002)
        modes = 0.6 * lower * low * acoustic + outboard * elms.precursor * ringing
        field += modes + island * tearing
        signals[coil] = field * rng.lognormal(0, 0.4)
    return signals, labels


def write_shot(
    path: Path, shot: int, rng: np.random.Generator, duration: float, labelled: bool
) -> None:
    signals, labels = simulate_shot(rng, duration)
    columns = {
        "time": np.round(1050 + np.arange(len(labels)) / RATE, 4),
        "discharge_no": np.full(len(labels), shot),
        **{name: np.round(values, 4) for name, values in signals.items()},
        "labels": labels if labelled else np.full_like(labels, -1),
    }
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_header="none"))
