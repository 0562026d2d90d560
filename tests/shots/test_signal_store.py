import tracemalloc

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

from shotflow.config.shots import Shots
from shotflow.config.signals import Layout
from shotflow.errors import BadShotError
from shotflow.shots import shot_arrays
from shotflow.shots.ingest import ingest_shots
from shotflow.shots.reading.read import from_dataset
from shotflow.shots.store import Store

INPUTS = {
    "a": {"unit": "kA", "file_unit": "A", "sign": -1},
    "b": {"time": "slow", "absent": "gap"},
    "never": {"absent": "idle"},
}
LAYOUT = Layout(time_unit="s", inputs=INPUTS, labels={"codes": {0: "L", 1: "H"}})


def ingested(folder):
    ingest_shots(Shots(data=str(folder), pattern="{shot}.npz"), LAYOUT, folder / "out")
    return Store(folder / "out")


@pytest.mark.parametrize("chunk", [4, 2**20])
def test_round_trip(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(shot_arrays, "CHUNK", chunk)
    for shot in (1, 2, 3):
        ramp = np.arange(10.0 * shot)
        rest = {} if shot == 2 else {"slow": ramp[::5], "b": ramp[::5] + shot, "labels": ramp % 2}
        np.savez(tmp_path / f"{shot}.npz", time=ramp, a=-1000 * ramp, **rest)
    (tmp_path / "4.npz").write_bytes(b"")
    (tmp_path / "5.npz").write_bytes((tmp_path / "1.npz").read_bytes())
    found = ingested(tmp_path)
    one, two, three, copy = found
    assert_allclose(three.signals["a"].values, np.arange(30), rtol=1e-6)
    assert_array_equal(three.signals["b"].time, np.arange(0, 30, 5))
    assert_array_equal(three.labels.values, np.arange(30) % 2)
    assert two.labels is None and not len(two.signals["b"].time)
    assert one.provenance["content"] == copy.provenance["content"] != two.provenance["content"]
    assert found.rejected[0]["reason"] == f"shot 4: {tmp_path}/4.npz: the file is empty"
    assert xr.open_zarr(found.path, consolidated=False)["a"].attrs["units"] == "kA"
    batch = xr.open_zarr(found.path)
    assert_array_equal(batch.sel(shot="3").sel(time_b=slice(4, 11)).b, [8, 13])
    assert batch.labels.classes == ["L", "H"]
    for shot in (one, two, three):
        for dataset in (found.dataset(shot.name), batch.sel(shot=shot.name)):
            again = from_dataset(dataset, LAYOUT)
            assert again.name == shot.name
            for name, trace in shot.signals.items():
                assert_array_equal(again.signals[name].values, trace.values)
                assert_array_equal(again.signals[name].time, trace.time)
    with pytest.raises(BadShotError, match="pick one with"):
        from_dataset(batch, LAYOUT)


def test_a_batch_of_bad_shots_is_an_empty_store(tmp_path):
    (tmp_path / "1.npz").write_text("junk")
    found = ingested(tmp_path)
    assert not list(found) and "not a NumPy file" in found.rejected[0]["reason"]


def test_memory_does_not_grow_with_the_shots(tmp_path, monkeypatch):
    monkeypatch.setattr(shot_arrays, "CHUNK", 2**16)
    np.savez(tmp_path / "0.npz", time=np.arange(1e5), a=np.arange(1e5))
    peaks = []
    for count in (5, 40):
        for shot in range(len(list(tmp_path.glob("*.npz"))), count):
            (tmp_path / f"{shot}.npz").hardlink_to(tmp_path / "0.npz")
        tracemalloc.start()
        assert len(ingested(tmp_path).shots) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]
