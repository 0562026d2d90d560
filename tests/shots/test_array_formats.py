"""Each file is written by its format's own library, and must give the same signal."""

import h5py
import numpy as np
import pandas as pd
import pytest
import scipy.io
import xarray as xr
from numpy.testing import assert_allclose

from shotflow.config.signals import Layout
from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.reading.read import from_dataset, read_shot, shots_in_file

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
MS = 100 + np.arange(500.0)
IP = np.where(MS == 103, np.nan, np.arange(500.0) * 1000)


def dataset():
    coils = (("time", "coil"), np.c_[-IP, IP], {"units": "A"})
    variables = {"ip": ("time", IP, {"units": "A"}), "coils": coils}
    return xr.Dataset(variables, {"time": ("time", MS, {"units": "ms"}), "coil": ["P1", "P2 L"]})


def hdf5(path, arrays, attrs=None):
    with h5py.File(path, "w") as file:
        for name, values in arrays.items():
            file[name] = values
        for name, own in (attrs or {}).items():
            file[name].attrs.update(own)


def mat_7_3(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["time"], file["ip"] = MS[None], IP[None]
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def with_fields(path):
    fields = np.array(["time", "ip"], object)
    scipy.io.savemat(path, {"fields": fields, "values": np.c_[MS, IP].astype(object)})


PACKED = {"ip": {"dtype": "int16", "scale_factor": 1000.0, "_FillValue": -99}}
FILLED = {"ip": {"_FillValue": -99.0}}
COIL = {"path": "coils", "channel": "P2 L"}
RATE = {"ip": {"sample_rate": "1 kHz", "t0": 100}}
CASES = {
    "rows.npy": (lambda path: np.save(path, [MS, IP]), {"path": 1}),
    "columns.npy": (lambda path: np.save(path, np.c_[MS, IP]), {"path": 1}),
    "fields.npy": (lambda path: np.save(path, np.rec.fromarrays([MS, IP], names="t,Ip")), {}),
    "a.npz": (lambda path: np.savez(path, t=MS, all=np.c_[MS, IP]), {"path": "all", "channel": 1}),
    "a.parquet": (
        lambda path: pd.DataFrame({"ip": IP}, pd.Index(MS, name="time")).to_parquet(path),
        {},
    ),
    "struct.mat": (
        lambda path: scipy.io.savemat(path, {"s": {"t": MS, "ip": IP}}),
        {"path": "s/ip"},
    ),
    "fields.mat": (with_fields, {}),
    "v73.mat": (mat_7_3, {}),
    "group.h5": (lambda path: hdf5(path, {"IP/data": IP, "IP/time": MS}), {}),
    "flat.h5": (lambda path: hdf5(path, {"m/ip": IP, "time": MS}), {"aliases": ["/m/ip"]}),
    "rate.h5": (lambda path: hdf5(path, {"ip": IP, "time": MS * 2}, RATE), {}),
    "table.h5": (
        lambda path: hdf5(path, {"a": np.rec.fromarrays([MS, IP], names="t,ip")}),
        {"path": "a/ip"},
    ),
    "netcdf.h5": (lambda path: dataset().to_netcdf(path, encoding=PACKED), {}),
    "packed.nc": (lambda path: dataset().to_netcdf(path, encoding=PACKED), {}),
    "classic.nc": (lambda path: dataset().to_netcdf(path, format="NETCDF3_CLASSIC"), COIL),
    "group.nc": (lambda path: dataset().to_netcdf(path, group="pf"), COIL | {"path": "pf/coils"}),
    "two.zarr": (lambda path: dataset().to_zarr(path, zarr_format=2, encoding=FILLED), {}),
    "three.zarr": (lambda path: dataset().to_zarr(path, zarr_format=3, encoding=FILLED), {}),
    "shot_id.zarr": (lambda path: dataset().expand_dims(shot_id=[7]).to_zarr(path), COIL),
}


def layout(**signal):
    return Layout(time_unit="ms", inputs={"ip": {"unit": "kA", "file_unit": "A"} | signal})


def assert_right(shot):
    assert_allclose(shot.signals["ip"].time, MS / 1000)
    assert_allclose(shot.signals["ip"].values, IP / 1000, rtol=1e-6)


@pytest.mark.parametrize("name", CASES)
def test_every_format_gives_the_same_signal(tmp_path, name):
    write, signal = CASES[name]
    write(tmp_path / name)
    assert_right(read_shot(tmp_path / name, layout(**signal)))


@pytest.mark.parametrize("name", [name for name in CASES if not name.endswith(".zarr")])
@pytest.mark.parametrize("kept", [0, 0.6])
def test_truncated_files_are_named(tmp_path, name, kept):
    write, signal = CASES[name]
    write(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(BadShotError, match=f"{name}: .*{'cut short' if kept else 'empty'}"):
        read_shot(path, layout(**signal))


def test_a_truncated_zarr_chunk_is_named(tmp_path):
    dataset().to_zarr(tmp_path / "a.zarr", zarr_format=2)
    chunk = tmp_path / "a.zarr" / "ip" / "0"
    chunk.write_bytes(chunk.read_bytes()[:100])
    with pytest.raises(BadShotError, match=r"a\.zarr: .*cut short"):
        read_shot(tmp_path / "a.zarr", layout())


def test_a_pickle_is_never_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", t=MS, ip=IP.astype(object))
    with pytest.raises(BadShotError, match="pickle"):
        read_shot(tmp_path / "a.npz", layout())


def test_a_huge_array_is_refused_unread(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("ip", (10**10,), "f4", chunks=True)
    with pytest.raises(BadShotError, match="limit is 100,000,000"):
        read_shot(tmp_path / "a.h5", layout())


def test_channels_are_never_guessed(tmp_path):
    dataset().to_netcdf(tmp_path / "a.nc")
    with pytest.raises(BadShotError, match="set channel"):
        read_shot(tmp_path / "a.nc", layout(path="coils"))
    with pytest.raises(BadShotError, match="did you mean 'P2 L'"):
        read_shot(tmp_path / "a.nc", layout(path="coils", channel="P2 U"))


@pytest.mark.parametrize("shape", ["rows", "grid"])
def test_netcdf_with_many_shots(tmp_path, shape):
    if shape == "rows":  # as disruption-py writes
        coords = {"shot": ("idx", np.repeat([5, 6], 500)), "time": ("idx", np.tile(MS, 2))}
        many = xr.Dataset({"ip": ("idx", np.r_[-IP, IP])}, coords)
    else:
        many = xr.Dataset({"ip": (("shot", "time"), [-IP, IP])}, {"shot": [5, 6], "time": MS})
    many.to_netcdf(tmp_path / "a.nc")
    assert shots_in_file(tmp_path / "a.nc", layout()) == ["5", "6"]
    assert_right(read_shot(tmp_path / "a.nc", layout(), "6"))


@pytest.mark.parametrize("backend", ["hdf5", "netcdf"])
def test_imas(tmp_path, backend):
    imas = pytest.importorskip("imas")
    path = tmp_path / ("entry" if backend == "hdf5" else "entry.nc")
    coils, equilibrium = imas.IDSFactory().pf_active(), imas.IDSFactory().equilibrium()
    coils.ids_properties.homogeneous_time, equilibrium.ids_properties.homogeneous_time = 0, 1
    coils.coil.resize(2)
    for coil, name, sign in zip(coils.coil, ["P1", "P2/U"], [-1, 1], strict=True):
        coil.name, coil.current.data, coil.current.time = name, sign * IP, MS / 1000
    equilibrium.time = [0.1, 0.2, 0.3]
    equilibrium.time_slice.resize(3)
    equilibrium.time_slice[0].global_quantities.q_95 = 3.0
    equilibrium.time_slice[2].global_quantities.q_95 = 5.0
    with imas.DBEntry(f"imas:hdf5?path={path}" if backend == "hdf5" else str(path), "w") as entry:
        entry.put(coils)
        entry.put(equilibrium)
    inputs = {
        "ip": {"path": "pf_active/coil[P2/U]/current", "unit": "kA"},
        "q95": {"path": "equilibrium/time_slice[:]/global_quantities/q_95"},
        "gone": {"path": "magnetics/ip[0]", "absent": "gap"},
    }
    shot = read_shot(path, Layout(inputs=inputs))
    assert_right(shot)
    assert_allclose(shot.signals["q95"].values, [3, np.nan, 5])
    assert_allclose(shot.signals["q95"].time, [0.1, 0.2, 0.3])
    assert not len(shot.signals["gone"].time)


def test_a_dataset_in_memory():
    assert_right(from_dataset(dataset(), layout(file_unit="MA", path="elsewhere")))
    bare = xr.Dataset({"current": ("time", -IP)}, {"time": MS / 1000})
    assert_right(from_dataset(bare, layout(path="current", sign=-1)))
    deltas = bare.assign_coords(time=pd.to_timedelta(MS, "ms"))
    assert_right(from_dataset(deltas, layout(path="current", sign=-1)))
    assert not len(from_dataset(bare, layout(), optional=["ip"]).signals["ip"].time)


def test_a_reader_from_another_package(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(
        "import numpy as np\n"
        "from shotflow.shots.reader import Raw, Reader\n"
        "class Mine(Reader):\n"
        "    def open(self): self.rows = np.fromfile(self.path).reshape(2, -1)\n"
        "    def names(self): return ['ip']\n"
        "    def read(self, name): return Raw(self.rows[1], 'A', Raw(self.rows[0], 'ms'))\n"
    )
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[shotflow.shots.readers]\nmine = mine:Mine\n")
    monkeypatch.syspath_prepend(tmp_path)
    np.array([MS, IP]).tofile(tmp_path / "a.bin")
    assert_right(read_shot(tmp_path / "a.bin", layout().model_copy(update={"format": "mine"})))
    with pytest.raises(ShotflowError, match=r"signals\.format"):
        read_shot(tmp_path / "a.bin", layout())
