"""From schedules to inputs, with a model that needs no training."""

import numpy as np
import pandas as pd
import pytest
import yaml

from making import recipe, untrained
from shotflow import ShotflowError
from shotflow.config.signals import Layout
from shotflow.datasets.limits.envelope import Flag
from shotflow.response.planning import output, planner
from shotflow.response.recipe import ResponseRecipe

IP = {"0 s": "1 A", "8 s": "1 A"}
STEP = [["4 s", 0], ["4 s", "2 W"], ["6 s", "2 W"], ["6 s", 0]]
SEARCH = {
    "inputs": {"ip": IP, "p": "level"},
    "parameters": {"level": {"value": "1 W", "low": "0 W", "high": "4 W"}},
    "goal": {"during": ["2 s", "3 s"], "maximise": "level"},
}


def model_of(ip=None, p=None, raw_rate=2):
    base = recipe("response", raw_rate=raw_rate, rate="100 Hz")
    inputs = {"ip": {"unit": "A"} | (ip or {}), "p": {"unit": "W"} | (p or {})}
    layout = Layout(time_unit="s", inputs=inputs, targets=base.signals.targets)
    return untrained(base.model_copy(update={"signals": layout}))


def at(plan, name, *times):
    return plan.predict()[name].sel(time=list(times), method="nearest").values.tolist()


@pytest.fixture
def past(tmp_path):
    """Shots 7 and 8, from 1 s to 3 s at 2 Hz: ip is the time plus the shot, and p is 1."""
    time = np.arange(1, 3.1, 0.5)
    shots = [pd.DataFrame({"shot": n, "time": time, "ip": time + n, "p": 1.0}) for n in (7, 8)]
    pd.concat(shots).to_csv(tmp_path / "all.csv", index=False)
    return {"from_shot": str(tmp_path / "all.csv"), "shot": 8}


@pytest.mark.parametrize(
    "step",
    [
        "{4 s: 0, 4.0 s: 2 W, 6 s: 2 W, 6.0 s: 0}",
        "{6000 ms: 2 W, 6 s: 0, 4000 ms: 0, 4 s: 2 W}",
        "[[4 s, 0], [4 s, 2 W], [6 s, 2 W], [6 s, 0]]",
        "[4 s: 0, 4 s: 2 W, 6 s: 2 W, 6 s: 0]",
    ],
)
def test_a_step_holds_and_survives_the_optimiser(step, tmp_path):
    (tmp_path / "plan.yaml").write_text(
        f"inputs: {{ip: {{0 s: top, 8 s: top}}, p: {step}}}\n"
        "parameters: {top: {value: 1 A, low: 1 A, high: 1.0001 A}}\n"
        "goal: {during: [4 s, 5 s]}"
    )
    model = model_of()
    plan = model.plan(tmp_path / "plan.yaml")
    written = yaml.safe_load(output.as_yaml(plan.optimise().schedule))
    for one in (plan, model.plan(written)):
        assert one.shot().signals["p"].values.tolist() == [0] * 400 + [2] * 200 + [0] * 201


def test_a_repeated_key_is_told_how_to_be_a_step(tmp_path):
    (tmp_path / "plan.yaml").write_text("inputs: {p: {1 s: 0, 1 s: 2 W}}")
    with pytest.raises(ShotflowError, match=r"write a step as \[\["):
        model_of().plan(tmp_path / "plan.yaml")


def test_a_table_repeats_a_time_for_a_step(tmp_path):
    (tmp_path / "plan.csv").write_text(
        "time [s],ip [A],p [W]\n0,1,\n4,,0\n4,,2\n6,,2\n6,,0\n8,1,\n"
    )
    assert at(model_of().plan(tmp_path / "plan.csv"), "p", 3.99, 4, 5.99, 6) == [0, 2, 2, 0]


def test_a_shot_of_a_long_table_is_named(past):
    model = model_of()
    assert at(model.plan(past), "ip", 1, 2.25) == pytest.approx([9, 10.25])
    assert model.plan(past).shot().provenance == {"scheduled": []}
    with pytest.raises(ShotflowError, match=r"holds 2 shots.*`shot: 7`"):
        model.plan({"from_shot": past["from_shot"]})


def test_breakpoints_between_a_slow_shots_samples_are_kept(past):
    edits = {"inputs": {"p": {"2.1 s": "5 W", "2.2 s": "5 W"}}, "scale": {"ip": 2}}
    plan = model_of().plan(past | edits)
    assert at(plan, "p", 1, 2.09, 2.1, 2.2, 2.21, 3) == [1, 1, 5, 5, 1, 1]
    assert at(plan, "ip", 2.25) == pytest.approx([20.5])
    assert plan.shot().provenance == {"scheduled": ["ip", "p"]}


def test_breakpoints_extend_the_past_shot_both_ways(past):
    plan = model_of().plan(past | {"inputs": {"p": {"0 s": 0, "5 s": "5 W"}}})
    prediction = plan.predict()
    np.testing.assert_allclose(prediction["time"], np.arange(501) / 100, atol=1e-9)
    np.testing.assert_allclose(prediction["p"], prediction["time"], atol=1e-6)
    np.testing.assert_allclose(prediction["ip"], prediction["time"].clip(1, 3) + 8, 1e-6)
    assert plan.shot().provenance == {"scheduled": ["ip", "p"]}


def test_an_unfit_past_shot_is_refused_though_the_plan_extends_it(past):
    with pytest.raises(ShotflowError, match="ip, p: it is sampled at 2 Hz"):
        model_of(raw_rate=100).plan(past | {"inputs": {"p": STEP}})


def test_an_idle_actuator_is_off_beyond_the_past_shot(past):
    plan = model_of(p={"absent": "idle"}).plan(past | {"inputs": {"ip": {"4 s": "2 A", "5 s": 0}}})
    assert at(plan, "p", 2.9, 3.1, 5) == [1, 0, 0]
    assert at(plan, "ip", 2, 3.5, 4.5) == pytest.approx([10, 11, 1])


def test_a_signals_rules_apply_to_its_schedule():
    def planned(**rules):
        return at(model_of(ip=rules).plan({"inputs": {"ip": "-3 A", "p": STEP}}), "ip", 5)

    assert planned(sign="abs") == [3] and planned(sign=-1) == [-3]
    assert planned(sign="abs", range=[0, 9], saturation=2) == [2]
    with pytest.raises(ShotflowError, match="ip goes below its valid range, to -3 A"):
        planned(range=[0, None])


def test_searches_go_on_past_schedules_that_are_refused(tmp_path):
    plan = model_of(p={"range": [0, 2]}).plan(SEARCH)
    output.write_scan(plan, ["level"], 3, tmp_path / "plan")
    scan = pd.read_csv(tmp_path / "plan.scan.csv")
    assert scan["outside"].tolist() == scan["a"].isna().tolist() == [False, False, True]
    assert plan.optimise().values["level"] == pytest.approx(2, abs=0.02)
    with pytest.raises(ShotflowError, match=r"(?s)none of the scan's schedules.*valid range"):
        plan.scan({"level": [3, 4]})


@pytest.mark.parametrize(("stop", "trusted"), [(100, True), (250, False)])
@pytest.mark.parametrize("kind", ["flags", "too_early"])
def test_an_unseen_time_counts_only_within_the_goal(kind, stop, trusted, monkeypatch):
    monkeypatch.setattr(ResponseRecipe, kind, lambda *_: [Flag("time", "unseen", 0, stop)])
    assert model_of().plan(SEARCH).scan({"level": [1]})["outside"].item() != trusted


def test_a_goal_is_not_met_where_the_model_gives_no_answer(monkeypatch):
    whole = planner.columns

    def patchy(*arguments):
        found = whole(*arguments)
        return found | {"a": np.where(found["time"] > 2.9, np.nan, found["a"])}

    monkeypatch.setattr(planner, "columns", patchy)
    narrow = {"level": {"value": "1 W", "low": "1 W", "high": "1.0001 W"}}
    optimum = model_of().plan(SEARCH | {"parameters": narrow}).optimise()
    assert not optimum.found and "no answer" in optimum.unmet[0]


def test_an_edited_result_is_not_replaced(tmp_path):
    plan, table = model_of().plan(SEARCH), tmp_path / "plan.prediction.csv"
    for _ in range(2):
        output.write_prediction(plan, tmp_path / "plan")
    table.write_text("my notes")
    with pytest.raises(ShotflowError, match="has been edited"):
        output.write_prediction(plan, tmp_path / "plan")
    assert table.read_text() == "my notes"


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        ({"inputs": {"ip": IP, "p": ["4 s", "2 W"]}}, r"write each breakpoint as \[time, value\]"),
        ({"inputs": {"ip": IP, "p": 0}, "scale": {"ip": 2}}, "set from_shot"),
    ],
)
def test_mistakes_are_explained(schedule, message):
    with pytest.raises(ShotflowError, match=message):
        model_of().plan(schedule)
