"""shotflow writes these Zarr files itself, so zarr and xarray judge them."""

import numpy as np
import pytest
import xarray as xr
import zarr
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

from shotflow.shots import shot_arrays
from shotflow.shots.shot_arrays import Clock, ShotArrays, Variable, class_attrs, write_shot_arrays

pytestmark = pytest.mark.filterwarnings("error")

NAMES = ["30421", "007", "tir é", "empty"]
TIMES = [-0.01 + np.arange(50) / 1e3, 1.7e9 + np.arange(21) ** 2 / 1e3, np.ones(1), np.empty(0)]
CURRENTS = [np.arange(len(time), dtype="f4") + 100 * shot for shot, time in enumerate(TIMES)]
STATES = [np.arange(len(time[::5]), dtype="i1") % 3 - 1 for time in TIMES]


@pytest.fixture(params=[7, 2**17])
def path(request, tmp_path, monkeypatch):
    monkeypatch.setattr(shot_arrays, "CHUNK", request.param)
    slow = [time[::5] for time in TIMES]
    clocks = {
        "time": Clock([len(time) for time in TIMES], TIMES),
        "time_state": Clock([len(time) for time in slow], slow),
        "time_never": Clock([0] * 4, [np.empty(0)] * 4),
    }
    variables = {
        "ip": Variable("time", CURRENTS, "float32", {"units": "kA"}),
        "state": Variable("time_state", STATES, "int8", class_attrs(["L", "H mode"])),
        "never": Variable("time_never", [np.empty(0)] * 4),
    }
    write_shot_arrays(tmp_path / "a.zarr", NAMES, clocks, variables, {})
    (tmp_path / "a.zarr" / ".snakemake_timestamp").touch()
    return tmp_path / "a.zarr"


@pytest.mark.parametrize("opener", [xr.open_zarr, xr.open_dataset])
def test_xarray_selects_by_shot_and_time(path, opener):
    batch = opener(path)
    assert batch.shot.values.tolist() == NAMES
    assert batch.ip.units == "kA" and batch.time.units == "s"
    for name, time, current, state in zip(NAMES, TIMES, CURRENTS, STATES, strict=True):
        shot = batch.sel(shot=name)
        assert (np.diff(shot.time) > 0).all()
        assert_array_equal(shot.ip.dropna("time"), current)
        assert_array_equal(shot.ip.dropna("time").time, time)
        assert_array_equal(shot.state[: len(state)], np.where(state < 0, np.nan, state))
        assert shot.state[len(state) :].isnull().all()
    short = batch.sel(shot="007")
    assert_array_equal(short.sel(time=slice(1.7e9 + 0.003, 1.7e9 + 0.01)).ip, [102, 103])
    assert short.sel(time=1.7e9 + 0.024, method="nearest").ip == 105
    assert short.sel(time=1.7e9 + 1, method="nearest").ip.isnull()


def test_a_plot_shows_the_shot_against_time_and_no_padding(path):
    axes = Figure().subplots()
    xr.open_zarr(path).sel(shot="007").ip.plot(ax=axes)
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("time [s]", "ip [kA]")
    assert_array_equal(axes.dataLim.intervalx, TIMES[1][[0, -1]])


def test_each_array_has_its_own_metadata_and_one_file(path):
    assert_array_equal(zarr.open_array(path / "ip", mode="r")[1, :21], CURRENTS[1])
    assert all(len(list(array.iterdir())) == 2 for array in path.glob("*/"))


def test_our_reader_gives_what_was_written(path):
    arrays = ShotArrays(path)
    for shot in range(len(NAMES)):
        assert_array_equal(arrays.read("time", shot), TIMES[shot], strict=True)
        assert_array_equal(arrays.read("ip", shot), CURRENTS[shot], strict=True)
        assert_array_equal(arrays.read("state", shot), STATES[shot], strict=True)


def test_a_group_with_no_shots_opens(tmp_path):
    write_shot_arrays(tmp_path, [], {"time": Clock([], [])}, {"ip": Variable("time", [])}, {})
    assert xr.open_zarr(tmp_path).load().ip.shape == (0, 0)


def test_one_long_shot_does_not_swell_the_others(tmp_path):
    times = [np.arange(count) / 2e6 for count in [300_000] + [3000] * 30]
    clock = Clock([len(time) for time in times], times)
    names = [str(shot) for shot in range(len(times))]
    write_shot_arrays(tmp_path, names, {"time": clock}, {"x": Variable("time", times)}, {})
    assert ShotArrays(tmp_path).attrs["bytes"] < 1.5 * 12 * sum(clock.counts)
