"""Dead, stuck, railed and wild samples count as missing, wherever a model runs."""

import shutil

import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fitting import (
    RATE,
    as_released,
    discharge,
    p_high,
    plasma,
    response_model,
    shot_of,
    state_model,
    state_recipe,
    with_traces,
)
from making import untrained
from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.shot import Trace
from shotflow.state.realtime.c_code import compiled
from shotflow.state.realtime.replay import replay
from shotflow.state.recipe import SETTLING

DELAY = 8  # samples
NOISE = np.random.default_rng(0).normal(0, 0.01, 10_000)
FAULTS = {
    "zero": ("light", lambda values: 0, "dead"),
    "noise": ("light", lambda values: NOISE[: len(values)], "dead"),
    "quiet probe": ("probe", lambda values: NOISE[: len(values)], "dead"),
    "stuck": ("light", lambda values: values[0], "stuck"),
    "trembling": ("light", lambda values: values[0] + 0.1 * NOISE[: len(values)], "stuck"),
    "railed": ("light", lambda values: 2.5, "railed"),
    "noisy rail": ("light", lambda values: 2.5 + 0.2 * NOISE[: len(values)], "railed"),
    "wild": ("light", lambda values: 1e4 * values, "wild"),
}


def spoilt(kind, start, stop, factor=1):
    columns, (name, change, _) = plasma(50, 2000 * factor), FAULTS[kind]
    columns[name][start:stop] = change(columns[name][start:stop])
    return columns


def reasons(prediction):
    return {(flag["signal"], flag["reason"].split()[0]) for flag in prediction.flags}


def test_sound_shots_get_every_answer_and_no_flag():
    for seed in range(50, 60):
        prediction = state_model().run(shot_of(plasma(seed), RATE))
        assert not prediction.flags and np.isfinite(prediction.columns["p_H"]).all()


@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_gets_no_answer_but_a_flag_and_the_model_recovers(kind):
    model, (name, _, reason) = state_model(), FAULTS[kind]
    prediction = model.run(shot_of(spoilt(kind, 600, 1000), RATE))
    said, sound = prediction.columns["p_H"], p_high(model, shot_of(plasma(50), RATE))
    assert (prediction.columns["state"][600:1000] == "").all() and np.isnan(said[600:1000]).all()
    np.testing.assert_allclose(said[: 600 - DELAY], sound[: 600 - DELAY], atol=1e-6)
    assert np.isfinite(said[1000 + SETTLING + DELAY :]).all()
    np.testing.assert_allclose(said[1600:], sound[1600:], atol=1e-4)
    flag = next(f for f in prediction.flags if f["signal"] == name and reason in f["reason"])
    assert (flag["start"], flag["end"]) == pytest.approx((600 / RATE, 999 / RATE), abs=DELAY / RATE)


def test_no_transition_comes_from_a_detector_that_dies():
    model = untrained(state_model().recipe, "dense", width=4)
    # The classic rule: H-mode is where the light has dropped.
    model.network.forward = lambda windows: (
        windows[:, :1, -1].repeat(1, 2) * model.network.tensor(np.float32([0, -1]))
        + model.network.tensor(np.float32([3, 0]))
    )
    for kind in ("zero", "noise"):
        columns = model.run(shot_of(spoilt(kind, 600, 2000), RATE)).columns
        assert set(columns["state"]) == {"L", ""} and model.events(columns) == []


@pytest.mark.parametrize("value", [9999, 1e20, -1e38])
@pytest.mark.parametrize("released", [False, True])
def test_one_wild_sample_changes_no_later_answer(value, released):
    model, columns = as_released(state_model()) if released else state_model(), plasma(50)
    columns["light"][700] = columns["light"][699]
    sound = p_high(model, shot_of(columns, RATE))
    columns["light"][700] = value
    prediction = model.run(shot_of(columns, RATE))
    sound[700 - DELAY : 701] = np.nan
    np.testing.assert_allclose(prediction.columns["p_H"], sound, atol=1e-6)
    assert reasons(prediction) == {("light", "wild")}


@pytest.mark.parametrize("length", [1, 5, 20])
def test_a_leap_to_a_rail_leaves_no_trace_in_the_network(length):
    model, railed = state_model(), plasma(50)
    railed["light"][700 : 700 + length] = 5
    said = p_high(model, shot_of(railed, RATE))
    assert np.isnan(said[700 - DELAY : 700 + length]).all()
    kept = {
        name: np.delete(values, range(700, 700 + length)) for name, values in plasma(50).items()
    }
    np.testing.assert_allclose(
        said[700 + length :], p_high(model, shot_of(kept, RATE))[700:], atol=1e-5
    )


def test_a_steady_input_with_little_noise_can_be_exported(tmp_path):
    def steady(seed):
        return shot_of(
            {"light": 1 + 0.03 * plasma(seed)["probe"], "probe": plasma(seed + 1)["probe"]}, RATE
        )

    recipe = state_recipe([steady(seed) for seed in range(12)])
    for family in ("fast", "dense"):
        assert max(untrained(recipe, family, width=4).export(tmp_path).values()) < 1e-4


@pytest.mark.parametrize("kind", ["zero", "stuck", "railed"])
def test_a_model_without_learned_limits_still_finds_a_lasting_fault(kind):
    said = p_high(as_released(state_model()), shot_of(spoilt(kind, 600, 1000), RATE))
    assert np.isnan(said[664:1000]).all() and np.isfinite(np.r_[said[:590], said[1040:]]).all()


def test_one_wild_sample_changes_no_later_response():
    model, columns = response_model(), discharge(5)
    columns["power"][200] = (columns["power"][199] + columns["power"][201]) / 2
    sound = model.run(shot_of(columns, 100, 0.1)).columns["energy"]
    columns["power"][200], sound[200] = 1e20, np.nan
    np.testing.assert_allclose(model.run(shot_of(columns, 100, 0.1)).columns["energy"], sound, 1e-5)


def test_references_and_idle_actuators_may_stay_still_but_a_measurement_may_not():
    model, columns = response_model(), discharge(5)
    columns["power"][:] = 0
    assert np.isfinite(model.run(shot_of(columns, 100, 0.1)).columns["energy"]).all()
    columns["density"][150:250] = columns["density"][150]
    prediction = model.run(shot_of(columns, 100, 0.1))
    assert np.flatnonzero(np.isnan(prediction.columns["energy"])).tolist() == [*range(150, 250)]
    assert ("density", "stuck") in reasons(prediction)


def test_a_drawn_waveform_may_have_a_flat_top_in_predict_and_the_export(tmp_path):
    model, time = response_model(), np.arange(400) / 100
    model.export(tmp_path)
    session = onnxruntime.InferenceSession(tmp_path / "shot.onnx")
    power = np.interp(time, [1, 1.1, 3, 3.1], [0, 1.5e6, 1.5e6, 0])
    for drawn in ({"power": power}, {"power": power, "density": np.full(400, 3e19)}):
        columns = discharge(5) | drawn
        wanted = model.run(shot_of(columns, 100, 0.1)).columns["energy"]
        got, _ = session.run(None, {"inputs": np.float32(np.column_stack([*columns.values()]))})
        assert np.isfinite(wanted).all()
        np.testing.assert_allclose(got[:200, 0], wanted[::2], 1e-4)
    with pytest.raises(BadShotError, match="no usable density, which is stuck"):
        model.run(shot_of(discharge(5) | {"density": np.full(400, 3e19)}, 100, 0.1))


def test_a_faulty_training_shot_does_not_excuse_the_fault():
    shots = [shot_of(plasma(seed), RATE) for seed in range(11)]
    model = untrained(state_recipe([*shots, shot_of(spoilt("railed", 500, 1500), RATE)]), width=4)
    assert np.isnan(p_high(model, shot_of(spoilt("railed", 600, 700), RATE))[600:700]).all()


@pytest.mark.parametrize(
    ("name", "dark"), [("light", NOISE), ("light", 0 * NOISE), ("probe", NOISE)]
)
def test_a_signal_may_be_dark_after_the_plasma_but_not_while_the_current_flows(name, dark):
    def with_tail(seed, dark_from):
        light = np.r_[plasma(seed)[name][:dark_from], dark[seed:][: 2000 - dark_from]]
        current = 2e5 * (np.arange(2000) < 1500) + 1e4 * NOISE[100 + seed :][:2000]
        return shot_of({name: light, "current": (-1) ** seed * current}, RATE)

    model = untrained(state_recipe([with_tail(seed, 1500) for seed in range(12)]), width=4)
    assert np.isfinite(p_high(model, with_tail(50, 1500))).all()
    assert np.isnan(p_high(model, with_tail(50, 900))[900 if name == "light" else 908 : 1490]).all()


def test_a_channel_that_never_works_is_an_error():
    with pytest.raises(BadShotError, match="no usable light, which is dead"):
        state_model().run(shot_of(spoilt("zero", 0, 2000), RATE))


def test_a_gap_is_flagged():
    columns = plasma(50)
    columns["probe"][500:600] = np.nan
    assert reasons(state_model().run(shot_of(columns, RATE))) == {("probe", "missing")}


@pytest.mark.parametrize(
    ("factor", "settings"), [(1, {}), (4, {"stride": "150 us"}), (1, {"family": "dense"})]
)
@given(
    kind=st.sampled_from([*FAULTS]),
    start=st.integers(10, 1000),
    length=st.integers(1, 900),
    chunk=st.integers(5, 300),
)
def test_the_stream_equals_predict_through_faults(factor, settings, kind, start, length, chunk):
    model = state_model(factor, **settings)
    columns = {k: v[:2400] for k, v in spoilt(kind, start, start + length, factor).items()}
    samples, stream = np.column_stack([*columns.values()]), model.stream()
    rows = np.vstack([stream.step(samples[at : at + chunk]) for at in range(0, 2400, chunk)])
    streamed = rows[DELAY // model.recipe.stride :, 1]
    whole = p_high(model, shot_of(columns, RATE * factor))
    np.testing.assert_allclose(streamed, whole[: len(streamed)], atol=1e-4)


def all_faults(factor):
    columns = plasma(50, 2000 * factor)
    for number, (name, change, _) in enumerate(FAULTS.values()):
        span = slice((100 + 250 * number) * factor, (130 + 270 * number) * factor)
        columns[name][span] = change(columns[name][span])
    columns["light"][50 * factor] = 9999
    columns["light"][70 * factor : 76 * factor] = 6
    return np.float32(np.column_stack([*columns.values()]))


def run_steps(step, state, strides):
    rows = []
    for samples in strides:
        probabilities, valid, state = step(samples, state)
        rows.append([*probabilities, *valid])
    return np.array(rows)


def test_the_exports_withhold_what_the_stream_does(tmp_path):
    model, samples = state_model(2, stride="100 us"), all_faults(2)
    model.export(tmp_path, c=bool(shutil.which("cc")))
    wanted, strides = model.stream().step(samples), samples.reshape(-1, 4, 2)
    wanted = np.c_[wanted, np.isfinite(wanted[:, 0])]
    assert 0.3 < wanted[:, 2].mean() < 0.7
    session = onnxruntime.InferenceSession(tmp_path / "step.onnx")
    start = np.zeros(session.get_inputs()[1].shape, np.float32)
    got = run_steps(lambda x, s: session.run(None, {"samples": x, "state": s}), start, strides)
    np.testing.assert_allclose(got, wanted, atol=1e-4)
    if shutil.which("cc"):
        with compiled(tmp_path / "step.c", [2, 1, len(start)]) as step:
            np.testing.assert_allclose(run_steps(step, start, strides), wanted, atol=1e-4)

    # The whole-shot graph takes the grid, on which predict bridges nothing.
    grid = all_faults(1)
    grid[np.abs(grid) > 100] = 0
    shot = shot_of(dict(zip(model.inputs, grid.repeat(2, 0).T, strict=True)), 2 * RATE)
    inputs = model.recipe.grid(shot).values.reshape(-1, 2, 2)
    (got,) = onnxruntime.InferenceSession(tmp_path / "shot.onnx").run(None, {"inputs": inputs})
    np.testing.assert_allclose(got[DELAY // 2 :, 1], p_high(model, shot)[: -DELAY // 2], atol=1e-4)


def test_the_response_and_window_exports_withhold_too(tmp_path):
    model, columns = response_model(), discharge(5)
    columns["density"][150:250] = 0
    model.export(tmp_path)
    session = onnxruntime.InferenceSession(tmp_path / "shot.onnx")
    got, _ = session.run(None, {"inputs": np.float32(np.column_stack([*columns.values()]))})
    wanted = model.run(shot_of(columns, 100, 0.1)).columns["energy"][::2]
    assert np.isnan(got[75:125]).all()
    for part in (slice(70), slice(130, 200)):
        np.testing.assert_allclose(got[part, 0], wanted[part], 1e-4)

    state_model(family="dense").export(tmp_path)
    windows = np.float32(np.column_stack([*plasma(50, 64).values()])).reshape(4, 16, 2)
    windows[1, 3, 0], windows[2, 2:, 0], windows[3, :, 1] = 9999, 0, 0.7
    (got,) = onnxruntime.InferenceSession(tmp_path / "windows.onnx").run(None, {"inputs": windows})
    assert np.isnan(got[:, 0]).tolist() == [False, True, True, True]


def test_a_digitisers_counts_are_converted_in_the_stream_the_replay_and_the_step(tmp_path):
    def in_counts(seed):
        shot = shot_of(plasma(seed), RATE)
        light = shot.signals["light"]
        return with_traces(shot, light=Trace(light.time, light.values, gain=0.001, offset=-2.0))

    model = untrained(state_recipe([in_counts(seed) for seed in range(6)]), width=4, layers=2)
    columns = plasma(50)
    counts = np.float32(np.column_stack([(columns["light"] + 2) * 1000, columns["probe"]]))
    wanted = p_high(model, in_counts(50))[:-DELAY]
    np.testing.assert_allclose(model.stream().step(counts)[DELAY:, 1], wanted, atol=1e-4)
    played = replay(model, in_counts(50))
    np.testing.assert_allclose(played.probabilities[DELAY:, 1], wanted, atol=1e-4)
    model.export(tmp_path)
    session = onnxruntime.InferenceSession(tmp_path / "step.onnx")
    start = np.zeros(session.get_inputs()[1].shape, np.float32)
    got = run_steps(
        lambda x, s: session.run(None, {"samples": x, "state": s}), start, counts[:, None]
    )
    np.testing.assert_allclose(got[DELAY:, 1], wanted, atol=1e-4)


def test_an_export_or_a_plot_never_replaces_a_users_file(tmp_path):
    for name in ("step.onnx", "latency.png"):
        (tmp_path / name).write_text("mine")
    with pytest.raises(ShotflowError, match="not written by shotflow"):
        state_model().export(tmp_path)
    with pytest.raises(ShotflowError, match="not written by shotflow"):
        replay(state_model(), shot_of(plasma(50, 100), RATE)).plot(tmp_path / "latency.png")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine", "mine"]
