import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from making import as_shot, probabilities, recipe, untrained, wandering
from shotflow import ShotflowError
from shotflow.shots.reading.clean import clean_values

CASES = {
    "decimating": {"stride": "200 us", "delay": "400 us"},
    "same rate": {"raw_rate": 2e4, "delay": "150 us"},
    "uneven ratio": {"raw_rate": 5e4, "stride": "150 us", "delay": "100 us"},
    "slower than the grid": {"raw_rate": 8e3},
    "smoothing": {"smooth": "250 us", "max_gap": "1 ms", "expendable": ["in1"]},
    "cleaning": {"signal": {"sign": -1, "fill": [-999], "range": [-1.4, 50], "saturation": 1.1}},
    "idle": {"signal": {"sign": "abs", "absent": "idle"}},
}


def compare(model, samples, chunk):
    rate, signals = model.recipe.raw_rates[0], model.recipe.signals.inputs.values()
    cleaned = np.column_stack(
        [clean_values(x, s, 1) for x, s in zip(samples.T, signals, strict=True)]
    )
    whole, stream = model.run(as_shot(cleaned, rate)).columns, model.stream(start=1.0)
    rows = np.vstack(
        [stream.step(samples[at : at + chunk]) for at in range(0, len(samples), chunk)]
    )
    times = stream.first_time + stream.interval * np.arange(len(rows))
    rows = rows[times > whole["time"][0] - 1e-9][: len(whole["time"])]
    assert len(rows) >= len(whole["time"]) - 4
    assert times[np.abs(times - whole["time"][0]).argmin()] == pytest.approx(
        whole["time"][0], abs=1e-9
    )
    np.testing.assert_allclose(rows, probabilities(whole)[: len(rows)], atol=1e-4)
    return rows


@pytest.mark.parametrize("case", CASES)
@given(chunk=st.integers(1, 700), gap=st.integers(0, 900), length=st.integers(0, 90))
def test_the_stream_equals_predict_at_any_chunk_size_and_with_gaps(case, chunk, gap, length):
    samples = wandering(1200)
    samples[gap : gap + length, 1] = -999 if case == "cleaning" else np.nan
    compare(untrained(recipe(**CASES[case]), width=6, layers=3, memory=5), samples, chunk)


@pytest.mark.parametrize(("family", "chunk"), [("fast", 30_000), ("cnn", 17), ("rnn", 500)])
def test_huge_chunks_and_window_models(family, chunk):
    compare(untrained(recipe(**CASES["decimating"]), family, width=8), wandering(20_000), chunk)


def test_stride_by_stride_the_events_are_those_of_predict():
    model, samples = untrained(recipe(**CASES["decimating"])), 30 * wandering(20_000)
    model.network.head.weight *= 30
    compare(model, samples, 40)
    stream, whole = model.stream(start=1.0), model.run(as_shot(samples, 2e5)).columns
    for stride in samples.reshape(-1, 40, 2):
        stream.step(stride)

    def early(events):
        return sorted((round(time, 7), name) for time, name in events if time < 1.09)

    assert early(stream.events) == early(model.events(whole)) != []


@pytest.mark.parametrize("burst", [np.nan, np.inf, 1e6])
def test_the_stream_recovers_from_a_burst(burst):
    model, samples = untrained(recipe()), wandering(30_000)
    clean = model.stream().step(samples)
    samples[2000:2300] = burst
    hit = model.stream().step(samples)
    assert np.isfinite(hit[240:]).all() and np.isnan(hit[215]).all()
    np.testing.assert_allclose(hit[-500:], clean[-500:], atol=1e-4)


def test_one_stride_gives_one_vector_in_constant_memory():
    stream, samples = untrained(recipe()).stream(), wandering(10)
    assert stream.step(samples).shape == (4,) and stream.step(samples[:3]).shape == (0, 4)
    tracemalloc.start()
    for _ in range(5000):
        stream.step(samples)
    assert tracemalloc.get_traced_memory()[0] < 20_000
    tracemalloc.stop()


def test_a_stride_may_be_longer_than_the_buffers_take_of_other_chunks():
    model = untrained(recipe(stride="50 ms"), width=4, layers=2, memory=3)
    assert model.stream().step(wandering(10_000)).shape == (4,)
    compare(model, wandering(80_000), 10_000)


def test_misuse_is_explained():
    with pytest.raises(ShotflowError, match=r"shape \(time, 2\)"):
        untrained(recipe()).stream().step(np.zeros((2, 10)))
    with pytest.raises(ShotflowError, match="sees whole shots"):
        untrained(recipe(delay="offline")).stream()


def test_a_missing_channel_is_an_error_unless_training_bore_it():
    samples = wandering(500) * np.float32([1, np.nan])
    with pytest.raises(ShotflowError, match=r"no usable in1.*expendable"):
        untrained(recipe()).run(as_shot(samples, 2e5))
    assert np.isfinite(compare(untrained(recipe(expendable=["in1"])), samples, 10)).all()
