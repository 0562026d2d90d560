"""shotflow writes these Zarr files itself, so zarr and xarray judge them."""

import numpy as np
import pytest
import xarray as xr
import zarr
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

from shotflow.shots import shot_arrays
from shotflow.shots.shot_arrays import Column, ShotArrays, ShotArraysWriter, class_attrs

pytestmark = pytest.mark.filterwarnings("error")

NAMES = ["30421", "007", "tir é", "empty"]
TIMES = [-0.01 + np.arange(50) / 1e3, 1.7e9 + np.arange(21) ** 2 / 1e3, np.ones(1), np.empty(0)]
CURRENTS = [np.arange(len(time), dtype="f4") + 100 * shot for shot, time in enumerate(TIMES)]
STATES = [np.arange(len(time[::5]), dtype="i1") % 3 - 1 for time in TIMES]


@pytest.fixture(params=[7, 2**17])
def path(request, tmp_path, monkeypatch):
    monkeypatch.setattr(shot_arrays, "CHUNK", request.param)
    writer = ShotArraysWriter(tmp_path / "a.zarr")
    for name, time, current, state in zip(NAMES, TIMES, CURRENTS, STATES, strict=True):
        columns = {
            "ip": Column(time, current, {"units": "kA"}),
            "state": Column(time[::5], state, class_attrs(["L", "H"])),
            "never": Column(np.empty(0), np.empty(0)),
        }
        writer.add(name, columns)
    writer.close({})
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
    ShotArraysWriter(tmp_path / "a.zarr").close({})
    assert xr.open_zarr(tmp_path / "a.zarr").load().sizes == {"shot": 0}


def test_one_long_shot_does_not_swell_the_others(tmp_path):
    counts, writer = [300_000] + [3000] * 30, ShotArraysWriter(tmp_path / "a.zarr")
    for shot, count in enumerate(counts):
        time = np.arange(count) / 2e6
        writer.add(str(shot), {"x": Column(time, np.sin(1e6 * time).astype("f4"))})
    writer.close({})
    assert ShotArrays(writer.path).attrs["bytes"] < 1.5 * 12 * sum(counts)
