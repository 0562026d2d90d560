"""Files that a model refuses, and input that it flags as unlike what it learned from."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import lfilter

from fitting import (
    NOTHING,
    RATE,
    as_released,
    discharge,
    fitted,
    plasma,
    response_model,
    shot_of,
    state_model,
    state_recipe,
    with_traces,
)
from making import untrained
from shotflow.datasets.limits.texture import Texture
from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.shot import Shot, Trace


def both_formats(model):
    return model, as_released(model)


def flags_of(model, shot):
    return {(flag["signal"], flag["reason"]): flag for flag in model.run(shot).flags}


def plan(seconds=4.0, start=0.1, **levels):
    count = round(100 * seconds)
    levels = {"ip": 5e5, "density": 3e19, "power": 1e6} | levels
    shot = shot_of({name: np.full(count, level) for name, level in levels.items()}, 100, start)
    return replace(shot, provenance={"scheduled": list(levels)})


@pytest.mark.parametrize(
    ("factor", "rate", "message"),
    [
        (10, 2e4, "light, probe: it is sampled at 20,000 Hz, and the training files at 200,000 Hz"),
        (1, 1e4, "sampled at 10,000 Hz, and the training files at 20,000 Hz: supply it"),
        (1, 2e5, "sampled at 200,000 Hz, and the training files at 20,000 Hz: resample it"),
        (10, 2e8, "its time is in another unit"),
        (1, 20, "its time is in another unit"),
    ],
)
def test_another_rate_or_unit_of_time_is_refused(factor, rate, message):
    for model in both_formats(state_model(factor)):
        with pytest.raises(BadShotError, match=message):
            model.run(shot_of(plasma(50), rate))


def test_a_file_that_slows_down_part_of_the_way_is_refused():
    time = np.r_[np.arange(12_000) / 2e5, 0.06 + np.arange(800) / 2e4]
    traces = {name: Trace(time, np.float32(x)) for name, x in plasma(50, len(time)).items()}
    with pytest.raises(BadShotError, match="sampled at 20,000 Hz"):
        state_model(10).run(Shot("1", traces))


def test_a_past_shot_in_other_units_is_refused_even_if_the_plan_scales_it(tmp_path):
    columns = discharge(5)
    rows = np.c_[
        0.1 + np.arange(400) / 100, columns["ip"], columns["density"], columns["power"] / 1e6
    ]
    header = "time [s],ip,density,power"
    np.savetxt(tmp_path / "1.csv", rows, delimiter=",", header=header, comments="")
    with pytest.raises(BadShotError, match=r"power: it peaks at 1\.\d+ W"):
        response_model().plan({"from_shot": str(tmp_path / "1.csv"), "scale": {"power": "1.2"}})


def test_rates_that_leave_the_answer_right_are_taken():
    model = state_model(10)
    for rate in (1e5, 1e6):
        assert np.isfinite(model.run(shot_of(plasma(50, 9000), rate)).columns["p_H"]).all()
        assert model.stream(rate).rate == rate
    with pytest.raises(ShotflowError, match="light is sampled at 20,000 Hz"):
        model.stream(2e4)
    for rate in (50, 1e5):
        time, columns = np.arange(0, 3.9, 1 / rate), discharge(5)
        columns = {k: np.interp(time, np.arange(400) / 100, v) for k, v in columns.items()}
        assert np.isfinite(
            response_model().run(shot_of(columns, rate, 0.1)).columns["energy"]
        ).all()


def test_a_prediction_with_no_rows_is_an_error():
    with pytest.raises(BadShotError, match="too short for one decision"):
        state_model(stride="1 ms").run(shot_of(plasma(50, 5), RATE))


@pytest.mark.parametrize(
    ("name", "factor", "message"),
    [
        ("power", 1e-6, r"power: it peaks at 1\.\d+ W, far below .* other units"),
        ("ip", 1e-3, "ip: it peaks at 550 A, far below"),
        ("ip", 1e3, r"ip: it peaks at 5\.5e\+08 A, far above"),
    ],
)
def test_other_units_are_refused(name, factor, message):
    columns = discharge(5)
    columns[name] *= factor
    for model in both_formats(response_model()):
        with pytest.raises(BadShotError, match=message):
            model.run(shot_of(columns, 100, 0.1))


def test_an_actuator_that_is_off_may_read_noise():
    columns = discharge(5) | {"power": np.random.default_rng(0).normal(0, 50, 400)}
    assert np.isfinite(response_model().run(shot_of(columns, 100, 0.1)).columns["energy"]).all()


def test_an_input_that_training_always_had_must_be_there():
    shot = with_traces(shot_of(discharge(5), 100, 0.1), power=NOTHING)
    with pytest.raises(BadShotError, match="power: it is not in the file, and every training shot"):
        response_model().run(shot)
    for model in (response_model(sometimes_absent=True), response_model(expendable=("power",))):
        assert np.isfinite(model.run(shot).columns["energy"]).all()
    released = as_released(response_model())
    assert ("power", "not in the file, so taken as zero") in flags_of(released, shot)
    unheated = replace(
        with_traces(plan(), power=NOTHING), provenance={"scheduled": ["ip", "density"]}
    )
    assert np.isfinite(response_model().run(unheated).columns["energy"]).all()


def test_another_machines_signal_is_unlike_training_at_any_level():
    model, columns = state_model(), plasma(50)
    smoother = lfilter([0.2], [1, -0.8], columns["light"] - 1) + 1
    prediction = model.run(shot_of(columns | {"light": smoother}, RATE))
    assert prediction.unlike_training == ("light",)
    assert prediction.flags[0]["signal"] == "light" and "unlike" in prediction.flags[0]["reason"]
    assert np.isfinite(prediction.columns["p_H"]).mean() > 0.8
    assert not model.run(shot_of(columns | {"light": 0.7 * columns["light"]}, RATE)).unlike_training
    brighter = shot_of(columns | {"light": 3 * columns["light"]}, RATE)
    assert as_released(model).run(brighter).unlike_training == ("light",)


def test_a_signal_that_is_calm_time_and_again_is_unlike_training_but_one_that_sticks_once_is_not():
    columns, row = plasma(50, 8000), np.arange(8000)
    calm = 1 + 0.001 * columns["probe"]
    for stuck, unlike in ((row % 400 < 200, ("light",)), ((row > 2000) & (row < 6000), ())):
        shot = shot_of(columns | {"light": np.where(stuck, calm, columns["light"])}, RATE)
        assert state_model().run(shot).unlike_training == unlike


def l_then_h(seed, h_level=0.3):
    """The noise is constant, so beside its level an L-mode is far smoother than an H-mode."""
    rng = np.random.default_rng(seed)
    level = np.where(np.arange(1500) < rng.integers(400, 700), 1, h_level)
    current = rng.uniform(4e5, 5e5) + 1e3 * rng.normal(size=1500)
    return {"light": level + 0.03 * rng.normal(size=1500), "current": current}


@pytest.mark.parametrize("shots", [4, 12])
def test_a_shot_that_stays_in_l_mode_or_has_a_new_current_is_not_another_machines(shots):
    recipe = state_recipe([shot_of(l_then_h(seed), RATE) for seed in range(shots)])
    model = untrained(recipe, width=4, layers=2)

    def unlike(columns, **factors):
        scaled = {name: factors.get(name, 1) * values for name, values in columns.items()}
        return model.run(shot_of(scaled, RATE)).unlike_training

    for seed in range(50, 55):
        assert unlike(l_then_h(seed, h_level=1)) == unlike(l_then_h(seed), current=1.5) == ()
    assert unlike(l_then_h(50), current=4) == ("current",)
    noisier = l_then_h(50)["light"] + 0.2 * np.random.default_rng(0).normal(size=1500)
    assert unlike(l_then_h(50) | {"light": np.abs(noisier)}) == ("light",)


def test_a_signal_whose_measures_are_each_usual_but_never_together_is_unlike_training():
    """Few shots that differ give each measure a wide range, which holds much that none showed."""

    def light(seed, noise, memory):
        white = np.random.default_rng(seed).normal(size=8000)
        return 1 + noise * lfilter([np.sqrt(1 - memory**2)], [1, -memory], white)

    kinds = [(0.005, 0.0), (0.1, 0.9)]
    texture = Texture.fit([light(seed, *kinds[seed % 2]) for seed in range(12)], rare=0.02)
    texture = Texture.model_validate_json(texture.model_dump_json())
    assert not any(texture.excludes(3 * light(seed, *kinds[seed % 2])) for seed in range(20, 30))
    stranger = light(40, 0.04, 0.0)
    assert texture.excludes(stranger)
    assert not texture.model_copy(update={"specimens": None}).excludes(stranger)


def test_an_actuators_breakpoints_have_no_rate_to_refuse():
    time, levels = np.array([0.1, 1, 1.1, 3, 3.1, 4.09]), np.float32([0, 0, 1e6, 1e6, 0, 0])
    shot = with_traces(shot_of(discharge(5), 100, 0.1), power=Trace(time, levels))
    assert np.isfinite(response_model().run(shot).columns["energy"]).all()


def test_an_actuator_that_training_never_used_is_refused_for_that():
    energy = Trace(np.arange(40) / 10, np.linspace(1, 2, 40, dtype=np.float32))
    columns = [discharge(seed) | {"power": np.zeros(400)} for seed in range(4)]
    shots = [with_traces(shot_of(one, 100), energy=energy) for one in columns]
    signals = {"inputs": {name: {} for name in columns[0]}, "targets": {"energy": {}}}
    model = untrained(fitted("response", signals, shots, rate="100 Hz"), width=6)
    with pytest.raises(BadShotError, match="power: it is on, and was zero in every training shot"):
        model.run(shot_of(discharge(5), 100))


@pytest.mark.parametrize(
    "edit", [{"scale": {"density": "1.1"}}, {"inputs": {"power": {"4 s": "0", "4.3 s": "0"}}}]
)
def test_a_plan_takes_no_faulty_sample_from_its_past_shot(tmp_path, edit):
    def planned(density):
        columns = discharge(5) | {"density": density}
        rows = np.column_stack([0.1 + np.arange(400) / 100, *columns.values()])
        header = "time [s],ip,density,power"
        np.savetxt(tmp_path / "1.csv", rows, delimiter=",", header=header, comments="")
        planner = response_model().plan({"from_shot": str(tmp_path / "1.csv")} | edit)
        return planner.predict()["energy"].values

    density = discharge(5)["density"]
    density[100] = (density[99] + density[101]) / 2
    sound = planned(density)
    density[100] = 1e30
    np.testing.assert_allclose(planned(density), sound, 1e-5)
    density[200:300] = density[200]
    assert np.flatnonzero(np.isnan(planned(density))).tolist() == [*range(200, 300)]


def widths(shot):
    """Of the intervals, in standard deviations of the target."""
    columns = response_model().run(shot).columns
    assert np.isfinite(columns["energy"]).all()
    spread = response_model().recipe.target_scaler.spread[0]
    return (columns["energy_high"] - columns["energy_low"]) / spread


def test_a_plan_inside_training_is_narrow_from_the_first_measurement_on():
    model = response_model()
    assert model.recipe.flags(model.prepare(plan())) == []
    early = flags_of(model, plan())["time", "before any target was measured in training"]
    assert (early["start"], early["end"]) == pytest.approx((0.1, 0.59))
    assert widths(plan())[:50].min() > 6 and widths(plan())[50:].max() < 1
    # The training shots' clocks all began at 0.1 s, so 0.55 s is early however a plan starts.
    assert widths(plan(start=0))[55] > 6 and widths(plan(start=0))[60] < 1


def test_a_current_that_only_a_ramp_passes_through_is_flagged_and_wide():
    assert ("ip", "peaks far lower than in training") in flags_of(response_model(), plan(ip=1.5e5))
    assert widths(plan(ip=1.5e5)).min() > 6 and widths(plan(ip=4e5, power=0))[50:].max() < 1


def test_a_plan_that_outlasts_training_is_flagged_and_wide():
    late = flags_of(response_model(), plan(20))["time", "later than training shots lasted"]
    assert 4 < late["start"] < 4.5 and late["end"] == pytest.approx(20.09)
    assert widths(plan(20))[440:].min() > 6 and widths(plan(20))[50:390].max() < 1
    released = as_released(response_model())
    assert ("time", "later than training shots lasted") in flags_of(released, plan(20))


@pytest.mark.parametrize(
    ("power", "reason"), [(-1e5, "negative, unlike in training"), (1e9, "higher than in training")]
)
def test_a_plan_beyond_the_limits_is_flagged_and_wide_but_gets_numbers(power, reason):
    for model in both_formats(response_model()):
        assert ("power", reason) in flags_of(model, plan(power=power))
    assert widths(plan(power=power)).min() > 6
