"""Shots that would spoil training are set aside, and unusual ones are not."""

import numpy as np
import pytest

from making import dataset_of, study_of, wandering
from shotflow import ShotflowError
from shotflow.tasks import open_dataset

TIME = np.arange(401) / 1000
INPUTS = {"ip": {}, "n_e": {}, "nbi": {"absent": "idle"}, "z": {}}


def discharge(shot):
    rng, shape = np.random.default_rng(shot), np.sin(np.linspace(0.1, 3, len(TIME)))

    def noisy(level):
        return level * (shape + rng.normal(0, 0.01, len(TIME)))

    size = rng.uniform(0.7, 1.3)
    beam = np.where((TIME > 0.1) & (TIME < 0.3), 2e6 * size, 0) + rng.normal(0, 300, len(TIME))
    signals = {"ip": noisy(1e6 * size), "n_e": noisy(5e19), "nbi": beam, "w": noisy(4e4 * size)}
    return signals | {"z": noisy(0.01 * (shot - 6.4)), "time": TIME, "w_time": TIME}


def summary(folder, change, odd=(3,), count=12, inputs=None):
    (raw := folder / "raw").mkdir()
    for shot in range(1, count + 1):
        signals = discharge(shot)
        signals |= change(signals) if shot in odd else {}
        np.savez(raw / f"{shot}.npz", **{k: v for k, v in signals.items() if v is not None})
    layout = {"time_unit": "s", "inputs": INPUTS | (inputs or {}), "targets": {"w": {}}}
    study = {"task": "response", "shots": {"data": str(raw)}, "signals": layout}
    return open_dataset(
        dataset_of(raw, folder, **study, preprocessing={"rate": "1 kHz"})[1]
    ).summary


def put(values, where, value):
    values = values.copy()
    values[where] = value
    return values


def clocks(time):
    return {"time": time, "w_time": time}


FAULTS = {
    "lasts 400 s where others last 0.4 s": lambda s: clocks(TIME * 1000),
    "lasts 0.0004 s where others last 0.4 s": lambda s: clocks(TIME / 1000),
    "w ends at 400 s and ip at 0.4 s": lambda s: {"w_time": TIME * 1000},
    "begins at 40 s where others begin at 0 s": lambda s: clocks(TIME + 40),
    "the clock of w is +0.1 s off": lambda s: {"w_time": TIME + 0.1},
    "ip has the other sign: give ip `sign: abs`": lambda s: {"ip": -s["ip"]},
    "ip is about": lambda s: {"ip": s["ip"] / 1000},
    "nbi is about": lambda s: {"nbi": s["nbi"] / 1e6},
    "w is about": lambda s: {"w": s["w"] * 100},
    "n_e is about 5": lambda s: {"n_e": s["n_e"] * 10.3},
    "n_e is about 4": lambda s: {"n_e": s["n_e"] / 10.3},
    "20% of z is exactly -999": lambda s: {"z": put(s["z"], slice(80), -999)},
    "give ip `fill: [-9999]`": lambda s: {"ip": put(s["ip"], slice(99, 130), -9999)},
    "give z `fill: [9999]`": lambda s: {"z": put(s["z"], 7, 9999)},
    "give w `fill: [9.96921e+36]`": lambda s: {"w": put(s["w"], slice(200), 9.96921e36)},
    "give ip `fill: [-32768]`": lambda s: {"ip": put(s["ip"], slice(99, 130), -32768)},
    "w is zero throughout": lambda s: {"w": 0 * TIME},
    "ip reaches 1e+20": lambda s: {"ip": put(s["ip"], 7, 1e20)},
    "give n_e `range: [0, null]`": lambda s: {"n_e": put(s["n_e"], slice(9, 20), -6e19)},
}
UNUSUAL = {
    "an early disruption": lambda s: {key: values[:12] for key, values in s.items()},
    "a spike and a quench": lambda s: {
        key: put(put(s[key], slice(100, None), s[key][100:] / 1e4), 100, 30 * s[key][100])
        for key in ("ip", "n_e", "w")
    },
    "a long pulse": lambda s: (
        {k: np.tile(v, 60) for k, v in s.items()} | clocks(np.arange(401 * 60) / 1000)
    ),
    "a faster digitiser": lambda s: (
        {k: np.repeat(v, 50) for k, v in s.items()} | clocks(np.arange(401 * 50) / 50000)
    ),
    "a beam that records noise": lambda s: {"nbi": np.random.default_rng(0).normal(0, 300, 401)},
    "a beam at zero": lambda s: {"nbi": 0 * TIME},
    "a weak plasma": lambda s: {"ip": s["ip"] / 8, "w": s["w"] / 30},
    "a thin plasma, with the usual noise": lambda s: {
        "n_e": s["n_e"] / 10 + np.random.default_rng(0).normal(0, 5e17, 401)
    },
    "a thin plasma that has little current": lambda s: {"n_e": s["n_e"] / 10, "ip": s["ip"] / 3},
    "a beam at a tenth of its power": lambda s: {"nbi": s["nbi"] / 10},
    "a target that begins late": lambda s: {"w": s["w"][200:], "w_time": TIME[200:]},
    "a brief beam pulse, as breakpoints": lambda s: {
        "nbi": [0, 2e6, 2e6, 0],
        "nbi_time": 0.39 + np.arange(4) * 1e-5,
    },
    "counts at a digitiser's rail": lambda s: {"ip": np.clip(s["ip"] / 9 - 6e4, -32768, 32767)},
    "a current that swings to the other side": lambda s: {"ip": put(-s["ip"], slice(9), 1e6)},
    "counts that pass 999": lambda s: {"ip": np.arange(401) * 999.0 + 0 * s["ip"]},
}


@pytest.mark.parametrize("cause", FAULTS)
def test_an_odd_shot_is_set_aside_with_its_cause(tmp_path, cause):
    (rejected,) = summary(tmp_path, FAULTS[cause])["rejected"]
    assert rejected["reason"].startswith("shot 3: ") and cause in rejected["reason"]


@pytest.mark.parametrize("kind", UNUSUAL)
def test_an_unusual_shot_stays(tmp_path, kind):
    assert summary(tmp_path, UNUSUAL[kind])["rejected"] == []


def test_the_one_heated_shot_stays(tmp_path):
    unheated = summary(tmp_path, UNUSUAL["a beam that records noise"], range(2, 13))
    assert unheated["rejected"] == []


@pytest.mark.parametrize(
    "cause", [c for c in FAULTS if "others" in c or c.startswith(("ip is", "ip has"))]
)
def test_without_a_majority_the_run_stops(tmp_path, cause):
    with pytest.raises(ShotflowError, match="no majority"):
        summary(tmp_path, FAULTS[cause], range(1, 7))


def test_a_third_of_the_shots_in_another_unit_stops_the_run(tmp_path):
    with pytest.raises(ShotflowError, match=r"(?s)4 of 12 shots are bad.*file_unit.*likewise"):
        summary(tmp_path, lambda s: {"ip": s["ip"] * 1000}, (3, 6, 9, 12))


def test_one_reversed_shot_is_found_among_many_of_any_size(tmp_path):
    factors = iter([-1, *np.geomspace(0.2, 5, 23)])
    found = summary(tmp_path, lambda s: {"ip": s["ip"] * next(factors)}, range(1, 25), 24)
    assert [shot["shot"] for shot in found["rejected"]] == ["1"]


def test_a_signal_that_crosses_zero_in_most_shots_may_stay_on_either_side(tmp_path):
    """A diamagnetic loop's sign follows the plasma's pressure."""
    factors = iter([-1, *[1] * 11])

    def loop(signals):
        if next(factors) < 0:
            return {"z": -signals["n_e"] / 5e19}
        return {"z": put(signals["n_e"] / 5e19, slice(190, 210), -0.3)}

    assert summary(tmp_path, loop, range(1, 13))["rejected"] == []


def test_weak_discharges_do_not_hide_shots_in_another_unit(tmp_path):
    factors = iter([1 / 8, 1 / 60, 1 / 1000])
    found = summary(tmp_path, lambda s: {"w": s["w"] * next(factors)}, (3, 4, 5))
    assert [shot["shot"] for shot in found["rejected"]] == ["5"]


@pytest.mark.parametrize(
    ("shift", "label_time", "cause"),
    [
        (0, TIME * 1000, "labels ends at 400 s and light at 0.4 s"),
        (0, TIME + 0.2, "the clock of labels is +0.2 s off"),
        (40, TIME + 40, "begins at 40 s where others begin at 0 s"),
        (2, TIME + 2, None),  # an excerpt from later in a discharge
    ],
)
def test_the_clocks_of_labelled_shots_are_compared(tmp_path, shift, label_time, cause):
    (raw := tmp_path / "raw").mkdir()
    for shot in range(1, 9):
        arrays = {"light": wandering(401, seed=shot)[:, 0], "labels": np.arange(401) // 201}
        times = {"time": TIME + shift, "labels_time": label_time} if shot == 3 else {"time": TIME}
        np.savez(raw / f"{shot}.npz", **arrays, **times)
    study = {"shots": {"data": str(raw)}, "preprocessing": {"rate": "1 kHz"}}
    signals = study_of(raw)["signals"] | {"time_unit": "s"}
    rejected = open_dataset(dataset_of(raw, tmp_path, signals=signals, **study)[1]).summary[
        "rejected"
    ]
    assert [(r["shot"], cause in r["reason"]) for r in rejected] == ([("3", True)] if cause else [])


@pytest.mark.parametrize("cure", [{"sign": "abs"}, {"compare": False}])
def test_the_cure_keeps_the_shot(tmp_path, cure):
    assert summary(tmp_path, lambda s: {"ip": -s["ip"]}, inputs={"ip": cure})["rejected"] == []


def test_an_absent_actuator_is_recorded(tmp_path):
    shots = summary(tmp_path, lambda s: {"nbi": None})["shots"]
    assert [shot["coverage"]["nbi"] for shot in shots[1:4]] == [1, 0, 1]


def test_a_path_that_no_shot_has_stops_the_run(tmp_path):
    with pytest.raises(ShotflowError, match=r"no shot has nbi .*'nib'"):
        summary(tmp_path, dict, inputs={"nbi": {"path": "nib", "absent": "idle"}})
