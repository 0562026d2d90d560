import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from making import as_shot, wandering
from shotflow.config.datasets import Preprocessing
from shotflow.config.signals import Signal
from shotflow.errors import BadShotError
from shotflow.shots.resample import to_grid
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
