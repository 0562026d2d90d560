import numpy as np
import pytest

import shotflow
from shotflow import ShotflowError

INPUTS = {
    "ip_ref": {"0 s": "120 kA", "1.8 s": "500 kA", "5 s": "500 kA", "6500 ms": "130 kA"},
    "ne_line": {
        "0 s": "1.2e19 m^-3",
        "1.8 s": "3.5e13 cm^-3",
        "5 s": "3.5e19 m^-3",
        "6.5 s": "1.2e19 m^-3",
    },
    "p_lh": {"2 s": 0, "2.1 s": "lh", "4.8 s": "lh", "4.9 s": 0},
    "p_icrh": 0,
}
SCHEDULE = {
    "inputs": INPUTS,
    "parameters": {"lh": {"value": "1 MW", "low": "0 W", "high": "1500 kW"}},
}


@pytest.fixture(scope="module")
def model(results):
    return shotflow.load(results / "west-torax")


def with_goal(model, **goal):
    return model.plan(
        SCHEDULE | {"goal": {"during": ["3.5 s", "4.5 s"], "cautious": False, **goal}}
    )


def test_breakpoints_are_joined_by_lines_in_any_units(model):
    signals = model.plan(SCHEDULE).shot(lh=0.5).signals
    assert signals["ip_ref"].values[[90, 300]] == pytest.approx([310e3, 500e3])
    assert signals["ne_line"].values[300] == pytest.approx(3.5e19)
    assert signals["p_lh"].values[[0, 300, -1]].tolist() == [0, 5e5, 0]


def test_a_table_as_a_spreadsheet_saves_it_equals_the_yaml(model, tmp_path):
    rows = [
        *("My plan", "", "Time [s];IP_REF [kA];ne_line [m^-3];p_lh (MW);p_icrh [W]"),
        *("0;120;1,2e19;;0", "1,8;500;3,5e19;;", "2;;;0;", "2,1;;;1;", "", "4,8;;;1;", "4,9;;;0;"),
        *("5;500;3,5e19;;", "6,5;130;1,2e19;;"),
    ]
    (tmp_path / "plan.csv").write_text("\r\n".join(rows), encoding="utf-8-sig")
    wanted = model.plan(SCHEDULE).predict()["w_mhd"]
    np.testing.assert_allclose(model.plan(tmp_path / "plan.csv").predict()["w_mhd"], wanted, 1e-5)


def test_a_past_shot_changes_only_where_it_is_edited(model, results):
    file = results / "west-torax" / "simulated" / "1.h5"
    edits = {"inputs": {"p_lh": {"1 s": "1 MW", "1.5 s": "1 MW"}}, "scale": {"ne_line": 1.5}}
    past, edited = (
        model.read(file).signals,
        model.plan({"from_shot": str(file), **edits}).shot().signals,
    )
    inside = (past["p_lh"].time >= 1) & (past["p_lh"].time <= 1.5)
    np.testing.assert_array_equal(edited["p_lh"].values, np.where(inside, 1e6, past["p_lh"].values))
    np.testing.assert_allclose(edited["ne_line"].values, 1.5 * past["ne_line"].values)


def test_a_scan_equals_single_predictions_and_marks_the_unseen(model):
    planner = with_goal(model)
    scan = planner.scan({"lh": [0.5, 50]})
    wanted = planner.predict(lh=0.5)["w_mhd"].sel(time=slice(3.5, 4.5)).mean()
    assert scan["w_mhd"].values[0] == pytest.approx(float(wanted), 1e-3)
    assert scan["outside"].values.tolist() == [False, True]


def test_the_optimiser_finds_the_least_power(model):
    needed = float(with_goal(model).predict(lh=0.7)["w_mhd"].sel(time=slice(3.495, 4.505)).min())
    optimum = with_goal(
        model, require={"w_mhd": {"above": f"{needed / 1e3} kJ"}}, minimise="lh"
    ).optimise()
    assert optimum.found and optimum.values["lh"] == pytest.approx(0.7, abs=0.02)
    assert optimum.schedule.parameters["lh"].number == optimum.values["lh"]


def test_an_impossible_goal_is_reported(model):
    optimum = with_goal(model, require={"beta_n": {"above": 9}}).optimise()
    assert not optimum.found and "beta_n above 9" in optimum.unmet[-1]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"ip_ref": INPUTS["ip_ref"]}, "lacks ne_line, p_lh, p_icrh"),
        (INPUTS | {"p_icrh": 2}, "p_icrh.*needs a unit"),
        (INPUTS | {"p_icrh": "2 kA"}, "cannot convert"),
        (INPUTS | {"p_icrh": "lhh"}, "did you mean 'lh'"),
        (INPUTS | {"p_ecrh": 0}, "did you mean 'p_icrh'"),
        (INPUTS | {"p_icrh": {"365 days": 0}}, "at most"),
    ],
)
def test_bad_schedules_are_explained(model, inputs, message):
    with pytest.raises(ShotflowError, match=message):
        model.plan(SCHEDULE | {"inputs": inputs}).predict()
