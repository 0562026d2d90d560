"""What a file says of its times is honoured."""

import h5py
import numpy as np
import pytest
import scipy.io
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from shotflow.config.datasets import Preprocessing
from shotflow.config.signals import Layout
from shotflow.errors import BadShotError
from shotflow.shots.clocks.seconds import Clock
from shotflow.shots.reading.read import from_dataset, read_shot
from shotflow.shots.resample import to_grid

N = np.arange(400)
X = np.sin(N / 9)


def trace(path, inputs=None, **layout):
    layout = Layout(**{"time_unit": "s", "inputs": inputs or {"x": {}}} | layout)
    return read_shot(path, layout).signals["x"]


def npz(folder, **arrays):
    np.savez(folder / "a.npz", **arrays)
    return folder / "a.npz"


def hdf5(folder, own, root=(), **others):
    with h5py.File(folder / "a.h5", "w") as file:
        file.update({"x": X, **others})
        file["x"].attrs.update(own)
        file.attrs.update(root)
    return folder / "a.h5"


def in_memory(own, root=None, **layout):
    dataset = xr.Dataset({"x": ("n", X, own)}, attrs=root)
    return from_dataset(dataset, Layout(inputs={"x": {}}, **layout)).signals["x"]


STYLES = st.sampled_from(
    ["_".join, " ".join, "-".join, "".join, lambda words: "".join(map(str.title, words))]
)
RATES = st.sampled_from(
    [
        ("sample rate", 2000),
        ("sampling frequency kHz", 2),
        ("fs", "2 kS/s"),
        ("sample freq", "0.002 MHz"),
        ("dt", 5e-4),
        ("delta t ms", 0.5),
        ("sample interval", "500 us"),
        ("sampling period in us", np.int16([500])),
    ]
)
STARTS = st.sampled_from(
    [
        ("start time", -0.15),
        ("t 0", np.float32(-0.15)),
        ("t start ms", -150),
        ("time offset", "-150 ms"),
        ("first sample time us", -150_000),
        ("x start", b"-0.15"),
    ]
)


@given(STYLES, RATES, STARTS, st.booleans())
def test_any_spelling_of_rate_and_start(style, rate, start, on_the_file):
    attrs = {style(name.split()): value for name, value in (rate, start)}
    found = in_memory({}, attrs) if on_the_file else in_memory(attrs)
    assert_allclose(found.time, -0.15 + N / 2000, atol=1e-12)


def test_an_arrays_own_start_comes_before_the_files(tmp_path):
    own = {"SampleRate": 1000, "StartTime": 150, "StartTimeUnits": "ms"}
    assert_allclose(trace(hdf5(tmp_path, own, {"t0": 9, "rate": 5})).time, 0.15 + N / 1000)


def test_rate_and_start_may_be_variables(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"s": {"x": X, "Fs": 1000, "t0": 0.2}, "t0": 9})
    assert_allclose(trace(tmp_path / "a.mat", {"x": {"path": "s/x"}}).time, 0.2 + N / 1000)
    assert_allclose(trace(npz(tmp_path, x=X, x_t0=0.2, t0=9), rate="1 kHz").time, 0.2 + N / 1000)


def test_an_attribute_of_the_file_may_be_named_after_one_array():
    assert in_memory({"fs": 1000}, {"x_start_time": 0.2, "y_start_time": 0.3}).time[0] == 0.2


def test_a_start_that_is_not_sure_is_never_taken_as_zero():
    with pytest.raises(BadShotError, match=r"TriggerDelay may move .*start_attribute"):
        in_memory({"fs": 1000, "TriggerDelay": 0.2})
    with pytest.raises(BadShotError, match="WindowStart may move"):
        in_memory({"fs": 1000, "WindowStart": 0.2})
    assert in_memory({"fs": 1000}, {"first_channel": 3}).time[0] == 0
    with pytest.raises(BadShotError, match="t0 and start disagree"):
        in_memory({"fs": 1000, "t0": 0.2, "start": 0.3})
    assert in_memory({"fs": 1000, "TriggerDelay": 0.2}, start="0 s").time[0] == 0
    assert in_memory({"fs": 1, "Delay_ms": 200}, start_attribute="Delay_ms").time[0] == 0.2
    assert in_memory({"fs": 1000}, {"start_time": "2024-05-01 10:00"}).time[0] == 0


@pytest.mark.parametrize("name", ["T", "T_x", "T_s"])
def test_a_temperature_is_not_a_clock(tmp_path, name):
    warming = {name: 0.5 + N / 100}
    assert_allclose(trace(npz(tmp_path, x=X, **warming), rate="1 kHz").time, N / 1000)
    assert_allclose(trace(npz(tmp_path, x=X, time_ms=N, **warming)).time, N / 1000)
    with pytest.raises(BadShotError, match="no clock"):
        trace(npz(tmp_path, x=X, **warming), {"x": {}, name: {}})
    with pytest.raises(BadShotError, match="no clock"):
        trace(npz(tmp_path, x=X, **{name: 300 + X}))


@pytest.mark.parametrize("name", ["x_t", "t_x"])
def test_a_signal_that_is_named_like_anothers_clock(tmp_path, name):
    for values in (2 + X, np.ones(400)):
        assert_array_equal(trace(npz(tmp_path, time=N, x=X, **{name: values})).time, N)
    rising = npz(tmp_path, time=N, x=X, **{name: N / 7})
    assert_array_equal(trace(rising, {"x": {}, name: {}}).time, N)
    assert_array_equal(trace(rising, rate="1 kHz").time, N / 7)


def test_a_capital_t_is_a_clock_if_nothing_says_otherwise(tmp_path):
    for settings in ({}, {"rate": "100 Hz"}):
        assert_allclose(trace(npz(tmp_path, x=X, T=0.5 + N / 100), **settings).time, 0.5 + N / 100)


def test_an_arrays_own_rate_comes_before_a_nearby_clock(tmp_path):
    assert_allclose(trace(hdf5(tmp_path, {"fs": 50}, time=N[:99])).time, N / 50)
    rivals = hdf5(tmp_path, {"fs": 50}, time=1 + N / 1000)
    with pytest.raises(BadShotError, match="50 Hz, which is not that of time"):
        trace(rivals)
    assert_allclose(trace(rivals, rate_attribute="fs").time, N / 50)
    assert_allclose(trace(rivals, time="time").time, 1 + N / 1000)
    assert_allclose(trace(hdf5(tmp_path, {"fs": 1000}, time=1 + N / 1000)).time, 1 + N / 1000)
    dataset = xr.Dataset({"x": ("n", X, {"dt": 0.02, "t0": 3})}, {"time": N / 1000})
    dataset.to_netcdf(tmp_path / "a.nc")
    assert_allclose(trace(tmp_path / "a.nc").time, 3 + N / 50)


def test_the_clock_along_an_arrays_own_dimension_comes_first(tmp_path):
    xr.Dataset({"x": ("n", X), "time_fast": ("n", N / 50)}, {"time": N}).to_netcdf(
        tmp_path / "a.nc"
    )
    assert_allclose(trace(tmp_path / "a.nc").time, N / 50)


@pytest.mark.parametrize("rounded", [np.float32, lambda time: time.round(5)])
def test_rate_and_start_override_a_rounded_clock(tmp_path, rounded):
    time = 10 + np.arange(20_000) / 2e6
    path = npz(tmp_path, time=rounded(time), x=np.sin(2e4 * time))
    found = trace(path, rate="2 MHz", start="10 s")
    assert_array_equal(found.time, time)
    assert_allclose(found.values, np.sin(2e4 * time), atol=1e-6)
    assert_allclose(trace(path, rate="2 MHz").time, time, rtol=0, atol=3e-7)
    for settings in ({}, {"rate": "1 MHz"}):
        with pytest.raises(BadShotError, match=r"signals\.rate and signals\.start"):
            trace(path, **settings)


def test_a_clock_that_keeps_fewer_decimals_as_it_grows(tmp_path):
    time = 0.99 + np.arange(30_000) / 2e6
    path = npz(tmp_path, time=[float(f"{one:g}") for one in time], x=time)
    assert_array_equal(trace(path, rate="2 MHz", start="0.99 s").time, time)


RAMP = np.linspace(0, 0.01, 51)


@pytest.mark.parametrize(
    ("time", "values", "at_2_and_3_5_s"),
    [
        ([*RAMP, *RAMP + 3, 4], [*100 * RAMP, *1 + 100 * RAMP, 2], [1, 2]),
        ([*RAMP, 3, 4], [*100 * RAMP, 1, 0], [1, 0.5]),
        ([*RAMP, 3, 3, 4], [*100 * RAMP, 1, 2, 0], [1, 1]),
        ([0, 1, 1, 1, 3, 3, 4], [0, 0, 2, 2, 2, 0, 0], [2, 0]),
    ],
)
def test_waveforms_are_joined_from_corner_to_corner(tmp_path, time, values, at_2_and_3_5_s):
    layout = Layout(time_unit="s", inputs={"x": {}})
    shot = read_shot(npz(tmp_path, time=time, x=values), layout)
    grid = to_grid(shot, layout.inputs, Preprocessing(rate="100 Hz"), False)
    assert_allclose(grid.values[[200, 350], 0], at_2_and_3_5_s, atol=1e-4)


@pytest.mark.parametrize("values", [np.random.default_rng(0).integers(0, 99, 400), N // 150])
def test_a_dropout_between_equal_samples_is_still_a_gap(tmp_path, values):
    layout, values = Layout(time_unit="s", inputs={"x": {}}), values.copy()
    values[200] = values[199]
    shot = read_shot(npz(tmp_path, time=(N + 100 * (N >= 200)) / 100, x=values), layout)
    grid = to_grid(shot, layout.inputs, Preprocessing(rate="100 Hz"), False)
    assert np.isnan(grid.values).sum() == 100


def test_a_clock_may_be_ticks():
    dataset = xr.Dataset({"x": ("time", X)}, {"time": ("time", N, {"scale": 1e-3, "offset": 2})})
    found = from_dataset(dataset, Layout(inputs={"x": {}})).signals["x"]
    assert_allclose(found.time, 2 + N / 1000)


def test_a_rate_leaves_a_sound_clock_alone(tmp_path):
    for time in (1 + N / 1000, N / 700, np.delete(np.arange(410), range(50, 60)) / 1000):
        assert_array_equal(trace(npz(tmp_path, time=time, x=X), rate="1 kHz").time, time)


def test_a_rate_leaves_breakpoints_alone(tmp_path):
    found = trace(npz(tmp_path, time=[0, 1, 1, 2], x=[0, 0, 2, 2]), rate="1 kHz")
    assert_allclose([found.time, found.values], [[0, 1, 1, 2], [0, 0, 2, 2]], atol=1e-5)


@pytest.mark.parametrize("causal", [True, False])
def test_two_points_at_one_time_are_a_step(tmp_path, causal):
    path = npz(tmp_path, time=N / 100, x=X, p_time=[0, 1, 1, 3, 3, 4], p=[0, 0, 2, 2, 0, 0])
    layout = Layout(time_unit="s", inputs={"x": {}, "p": {}})
    grid = to_grid(read_shot(path, layout), layout.inputs, Preprocessing(rate="100 Hz"), causal)
    assert_allclose(grid.values[:400, 1], 2 * ((N >= 100) & (N < 300)), atol=1e-6)


@given(st.lists(st.tuples(st.integers(1, 300), st.integers(0, 5)), min_size=2, max_size=30))
def test_a_staircase_keeps_its_levels(stairs):
    lengths, levels = np.array(stairs).T
    edges = np.cumsum([0, *lengths]) / 100
    time, values = Clock.of(np.repeat(edges, 2)[1:-1]).place(np.repeat(np.float32(levels), 2))
    assert (np.diff(time) > 0).all()
    assert_allclose(np.interp((edges[1:] + edges[:-1]) / 2, time, values), levels)


@given(st.integers(0, 999))
def test_repeated_measurements_are_averaged(seed):
    rng = np.random.default_rng(seed)
    index = np.sort(np.r_[N, rng.choice(N, 40, replace=False)])
    values = np.float32(X[index] + rng.normal(0, 0.1, len(index)))
    time, found = Clock.of(index / 1000).place(values)
    assert_array_equal(time, N / 1000)
    assert_allclose(found, np.bincount(index, values) / np.bincount(index), atol=1e-6)


@given(st.permutations(range(40)), st.sampled_from([99.999, -5, 0, 1e30]), st.integers(0, 39))
def test_a_stray_time_is_left_out_whatever_the_order(order, stray, at):
    time = 1 + np.array(order) / 1000
    time[at] = stray
    clock = Clock.of(time)
    found = clock.place(np.float32(order))
    assert_array_equal(found[1], np.delete(np.arange(40), order[at]))
    assert_allclose(found[0], 1 + found[1] / 1000)
    assert any("stray" in note for note in clock.notes(time))


def test_a_late_breakpoint_is_no_stray():
    assert Clock.of(np.array([0, 0.01, 0.02, 0.05, 0.06, 100])).time[-1] == 100


def dated():
    first = np.datetime64("2024-05-01T23:59:59.9", "ns")
    clocks = {"time": first + (N + 50) * np.timedelta64(1, "ms")}
    clocks["slow"] = first + N * np.timedelta64(10, "ms")
    return xr.Dataset({"x": ("time", X), "y": ("slow", X)}, clocks)


@pytest.mark.parametrize("kept_in", ["memory", "a.nc"])
def test_dated_clocks_share_one_origin(tmp_path, kept_in):
    layout = Layout(inputs={"x": {}, "y": {}})
    if kept_in == "memory":
        shot = from_dataset(dated(), layout)
    else:
        dated().to_netcdf(tmp_path / kept_in)
        shot = read_shot(tmp_path / kept_in, layout)
    assert_allclose(shot.signals["x"].time, 0.05 + N / 1000)
    assert_allclose(shot.signals["y"].time, N / 100)


def test_a_prediction_has_the_origin_that_training_had(tmp_path):
    dated().to_netcdf(tmp_path / "a.nc")
    shot = read_shot(tmp_path / "a.nc", Layout(inputs={"x": {}}, targets={"y": {}}), truth=False)
    assert shot.signals["x"].time[0] == pytest.approx(0.05)


def test_each_shot_of_a_long_table_has_its_own_origin_and_may_be_named_by_a_number(tmp_path):
    time = np.datetime64("2024-05-01", "ms") + N
    path = npz(tmp_path, shot=np.repeat([1150804002, 1150804003], 200), time=time, x=X)
    shot = read_shot(path, Layout(inputs={"x": {}}), 1150804003)
    assert shot.name == "1150804003"
    assert_allclose(shot.signals["x"].time, N[:200] / 1000)
    assert_allclose(shot.signals["x"].values, X[200:], atol=1e-6)
