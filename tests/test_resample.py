import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from making import as_shot, wandering
from shotflow.config.datasets import Preprocessing
from shotflow.config.signals import Signal
from shotflow.errors import BadShotError
from shotflow.shots.resample import JITTER, to_grid
from shotflow.shots.shot import Shot, Trace


def grid(shot, causal, rate="1 kHz", absent="error", **settings):
    inputs = {name: Signal(absent=absent) for name in shot.signals}
    return to_grid(shot, inputs, Preprocessing(rate=rate, **settings), causal)


def trace(time, values):
    return Trace(np.asarray(time, float), np.asarray(values, np.float32))


@given(st.integers(2, 12), st.integers(100, 400))
def test_causal_decimation_is_scipys_filter(factor, count):
    samples = wandering(count, 1)
    taps = signal.firwin(6 * factor, 0.8 / factor)
    wanted = signal.lfilter(taps, 1, samples[:, 0] - samples[0, 0]) + samples[0, 0]
    result = grid(as_shot(samples, 1e3 * factor), causal=True)
    np.testing.assert_allclose(result.values[:, 0], wanted[factor - 1 :: factor], atol=1e-5)
    assert result.start == pytest.approx(1 + (factor - 1) / (1e3 * factor))


@pytest.mark.parametrize("causal", [True, False])
def test_a_tone_above_the_new_nyquist_rate_does_not_alias(causal):
    tone = np.sin(2 * np.pi * 950 * np.arange(5000) / 1e4).astype(np.float32)
    assert np.abs(grid(as_shot(tone[:, None], 1e4), causal).values[10:-10]).max() < 0.01


@given(st.floats(200, 9000), st.floats(200, 9000), st.integers(0, 99))
def test_centred_resampling_keeps_a_line_on_any_clocks(first, second, seed):
    rng = np.random.default_rng(seed)
    clocks = [np.cumsum(rng.uniform(0.8, 1.2, int(rate / 5))) / rate for rate in (first, second)]
    result = grid(Shot("1", {f"s{n}": trace(t, 3 * t) for n, t in enumerate(clocks)}), causal=False)
    inside = (result.time > 0.02) & (result.time < min(t[-1] for t in clocks) - 0.01)
    assert inside.sum() > 100
    np.testing.assert_allclose(result.values[inside].T, [3 * result.time[inside]] * 2, atol=1e-4)


@given(st.floats(300, 9000), st.floats(0.02, 0.08), st.sampled_from(["0 ms", "3 ms"]))
def test_a_causal_sample_ignores_later_ones(rate, cut, smooth):
    samples = wandering(int(rate / 10), 1)
    later = np.arange(len(samples))[:, None] / rate > cut
    before, after = (
        grid(as_shot(values, rate, 0), True, smooth=smooth) for values in (samples, samples + later)
    )
    past = before.time < cut - 0.35e-3
    np.testing.assert_array_equal(before.values[past], after.values[past])
    assert not np.array_equal(before.values, after.values)


def test_the_moving_average_is_centred_and_not_padded():
    result = grid(as_shot(np.float32([[1], [2], [6], [4], [8]]), 1e3, 0), False, smooth="3 ms")
    np.testing.assert_allclose(result.values[:, 0], [3, 4, 6])
    assert result.start == pytest.approx(1e-3)


@pytest.mark.parametrize(("causal", "missing"), [(False, range(20, 30)), (True, range(22, 30))])
def test_a_short_gap_is_bridged_and_a_long_one_is_not(causal, missing):
    values = np.ones((40, 1), np.float32)
    values[10] = values[20:30] = np.nan
    result = grid(as_shot(values, 1e3), causal, max_gap="2 ms")
    assert np.flatnonzero(np.isnan(result.values)).tolist() == list(missing)


@pytest.mark.parametrize(("absent", "outside"), [("idle", 0), ("gap", np.nan)])
def test_only_an_idle_actuator_is_zero_outside_its_record(absent, outside):
    time = np.arange(100) / 1e3
    signals = {"a": trace(time, time), "b": trace(time[40:60], [5] * 20), "c": trace([], [])}
    values = grid(Shot("1", signals), False, absent=absent).values
    np.testing.assert_array_equal(values[[0, 50, 99], 1], [outside, 5, outside])
    np.testing.assert_array_equal(values[:, 2], outside)


def test_shots_align_on_a_rise():
    shot = as_shot(np.arange(50, dtype=np.float32)[:, None], 1e3, 0)
    assert grid(shot, False, start={"signal": "in0", "above": 9.5}).start == pytest.approx(0.01)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"rate": "10 GHz"}, "past the limit"), ({"min_duration": "2 s"}, "lasts only")],
)
def test_too_long_and_too_short_are_refused(settings, message):
    with pytest.raises(BadShotError, match=message):
        grid(as_shot(wandering(1000), 1e3), False, **settings)


def changing_clock(*stretches):
    """Each stretch is a rate and a number of samples."""
    steps = np.concatenate([np.full(count, 1 / rate) for rate, count in stretches])
    return np.cumsum(np.r_[0, steps])


@pytest.mark.parametrize("causal", [True, False])
@pytest.mark.parametrize(
    ("stretches", "fast"),
    [
        ([(1e3, 1100), (1e5, 20_000)], (1.1, 1.3)),
        ([(1e5, 20_000), (1e3, 1100)], (0, 0.2)),
        ([(1e3, 30_000), (1e5, 5000), (1e4, 3000)], (30, 30.05)),
    ],
)
def test_the_fast_part_of_a_clock_is_filtered_and_the_slow_part_is_no_gap(stretches, fast, causal):
    time = changing_clock(*stretches)
    tone = np.cos(2 * np.pi * 1e4 * time) * ((time > fast[0] + 1e-6) & (time < fast[1] - 1e-6))
    result = grid(Shot("1", {"x": trace(time, 5 + tone)}), causal)
    assert not np.isnan(result.values).any()
    np.testing.assert_allclose(result.values[8:-8], 5, atol=0.02)


RATES = st.sampled_from([50, 200, 1e3, 2e3, 1e4, 5e4])
STRETCHES = st.lists(st.tuples(RATES, st.integers(20, 300)), min_size=2, max_size=4)


@given(STRETCHES)
def test_a_line_survives_any_changes_of_rate(stretches):
    time = changing_clock((1e3, 20), *stretches)
    result = grid(Shot("1", {"x": trace(time, time)}), causal=False)
    assert not np.isnan(result.values).any()
    np.testing.assert_allclose(result.values[3:-3, 0], result.time[3:-3], atol=JITTER * 1e-3)


@given(STRETCHES, st.floats(0.1, 0.9))
def test_a_causal_sample_ignores_later_ones_when_the_rate_changes(stretches, share):
    time = changing_clock((1e3, 20), *stretches)
    values, cut = wandering(len(time), 1)[:, 0], share * time[-1]
    before, after = (
        grid(Shot("1", {"x": trace(time, one)}), True) for one in (values, values + (time > cut))
    )
    past = before.time < cut - 0.35e-3
    assert not np.isnan(before.values).any()
    np.testing.assert_array_equal(before.values[past], after.values[past])


def test_a_later_change_of_rate_leaves_the_causal_past_alone():
    time = changing_clock((2e3, 400), (1e5, 9000))
    values = wandering(len(time), 1)[:, 0]
    whole, early = (grid(Shot("1", {"x": trace(time[:n], values[:n])}), True) for n in (None, 400))
    np.testing.assert_allclose(whole.values[: len(early.values)], early.values, atol=1e-6)


def test_a_gap_is_measured_in_the_steps_of_its_own_stretch():
    time = changing_clock((50, 20), (1e3, 100))
    kept = (time < 0.4305) | (time > 0.4495)
    result = grid(Shot("1", {"x": trace(time[kept], time[kept])}), causal=False)
    missing = result.time[np.isnan(result.values[:, 0])]
    np.testing.assert_allclose(missing, np.arange(431, 450) / 1e3)


@given(st.integers(3, 90), st.integers(10, 2000))
def test_the_step_is_the_one_that_lasts_longest(slow, fast):
    step = trace(time := changing_clock((50, slow), (1e3, fast)), time).step
    assert step == pytest.approx(0.02 if 20 * slow > fast else 0.001) or 20 * slow == fast


@given(st.integers(0, 99), st.floats(0, 0.2))
def test_dropped_samples_and_jitter_are_not_a_change_of_rate(seed, dropped):
    rng = np.random.default_rng(seed)
    time = (np.arange(3000) + rng.uniform(-0.05, 0.05, 3000))[rng.random(3000) >= dropped]
    time = time[(time < 1000) | (time > 1100) | (np.abs(time - 1030) < 0.5)]
    pace = trace(time, time).pace
    assert pace.steps == pytest.approx([1], rel=0.05) and len(pace.gaps)


def test_a_long_uneven_clock_is_not_breakpoints():
    steps = np.tile([1, 1, 3.0], 100)
    steps[150] = 50
    time = np.cumsum(np.r_[0, steps])
    assert trace(time, time).pace.gaps.tolist() == [150]


@given(st.lists(st.sampled_from([1e-6, 0.01, 0.3, 2]), min_size=2, max_size=7), st.integers(0, 9))
def test_breakpoints_are_joined_however_far_apart(steps, seed):
    time = np.cumsum([0, 2, *steps[1:]])
    levels = np.random.default_rng(seed).integers(0, 5, len(time))
    result = grid(Shot("1", {"x": trace(time, levels)}), False, "97 Hz", max_gap="20 ms")
    np.testing.assert_allclose(result.values[:, 0], np.interp(result.time, time, levels), atol=1e-5)


def test_a_short_burst_needs_no_fine_grid_for_the_whole_shot():
    time = changing_clock((10, 5000), (1e8, 50), (10, 5000))
    result = grid(Shot("1", {"x": trace(time, np.ones(len(time)))}), False, "10 Hz")
    np.testing.assert_allclose(result.values, np.ones((10_001, 1)), atol=1e-5)


def test_times_far_from_the_rest_are_refused_before_a_grid_is_made():
    time = np.r_[np.arange(6300), 9_999_900 + np.arange(50)] / 1e5
    with pytest.raises(BadShotError, match=r"from 0\.06299 s to 99\.999 s.*stray"):
        grid(Shot("1", {"x": trace(time, time)}), True)
