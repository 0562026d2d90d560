"""What a file says of its values is honoured, and one odd entry spoils no other."""

from itertools import product

import h5py
import numpy as np
import pytest
import scipy.io
import xarray as xr
import zarr
from numpy.testing import assert_allclose

from shotflow.config.signals import Layout
from shotflow.errors import BadShotError
from shotflow.onboard.contents import contents
from shotflow.shots.reading.read import from_dataset, read_shot, shots_in_file

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
NAN = np.nan
TIME = np.arange(4) / 1000


def layout(**signal):
    return Layout(time_unit="s", inputs={"x": signal})


def hdf5(path, values, attrs=(), **others):
    with h5py.File(path, "w") as file:
        file.update({"time": TIME, "x": values, **others})
        file["x"].attrs.update(attrs)
    return path


def netcdf(path, values, attrs):
    with pytest.importorskip("netCDF4").Dataset(path, "w", format="NETCDF3_CLASSIC") as file:
        file.createDimension("time", 4)
        file.createVariable("time", "f8", "time")[:] = TIME
        own = file.createVariable("x", values.dtype, "time", fill_value=attrs.get("_FillValue"))
        own.set_auto_maskandscale(False)
        own.setncatts({key: one for key, one in attrs.items() if key != "_FillValue"})
        own[:] = values
    return path


def store(path, values, attrs):
    group = zarr.create_group(path)
    group.create_array("time", data=TIME)
    plain = {key: np.asarray(one).tolist() for key, one in attrs.items()}
    group.create_array("x", data=values, attributes=plain)
    return path


UNSIGNED = {"_Unsigned": "true", "scale_factor": 1e-4}
CONVENTIONS = {
    "unsigned": (np.uint16([0, 30000, 40000, 60000]).view("i2"), UNSIGNED, [0, 3, 4, 6]),
    "unsigned fill and range": (
        np.uint16([65535, 30000, 40000, 60000]).view("i2"),
        UNSIGNED | {"_FillValue": np.int16(-1), "valid_max": np.uint16(50000).view("i2")},
        [NAN, 3, 4, NAN],
    ),
    "range": (
        np.float32([0, 0.1, -999, 11]),
        {"valid_range": np.float32([0, 0.1])},
        [0, 0.1, NAN, NAN],
    ),
    "packed range": (
        np.int16([-1, 0, 100, 101]),
        {"valid_range": np.int16([0, 100]), "scale_factor": -0.1, "add_offset": 5.0},
        [NAN, 5, -5, NAN],
    ),
    "several missing values": (
        np.int32([1, -9, -8, 2]),
        {"missing_value": np.int32([-9, -8])},
        [1, NAN, NAN, 2],
    ),
}


@pytest.mark.parametrize("case", CONVENTIONS)
def test_every_format_decodes_as_netcdf4_does(tmp_path, case):
    values, attrs, expected = CONVENTIONS[case]
    files = [
        write(tmp_path / name, values, attrs)
        for write, name in ((netcdf, "a.nc"), (hdf5, "a.h5"), (store, "a.zarr"))
    ]
    with pytest.importorskip("netCDF4").Dataset(files[0]) as file:
        assert_allclose(file["x"][:].astype(float).filled(NAN), expected, rtol=1e-6)
    shots = [read_shot(file, layout()) for file in files]
    for decode in (True, False):
        shots.append(from_dataset(xr.load_dataset(files[0], decode_cf=decode), layout()))
    for shot in shots:
        assert_allclose(shot.signals["x"].values, expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("stored", "attrs"),
    [
        ("f4", {"_FillValue": -9999.9}),
        ("f8", {"missing_value": np.float32(-9999.9)}),
        ("f4", {"FillValue": "-9999.9"}),
        ("f4", {"valid_min": 0.1}),
    ],
)
def test_an_attribute_of_another_type_still_counts(tmp_path, stored, attrs):
    path = hdf5(tmp_path / "a.h5", np.array([0.1, -9999.9, 2, 3], stored), attrs)
    assert_allclose(read_shot(path, layout()).signals["x"].values, [0.1, NAN, 2, 3])


def test_a_valid_range_in_unpacked_units(tmp_path):
    attrs = {"scale_factor": 1e-3, "valid_range": [0.0, 10.0]}
    path = hdf5(tmp_path / "a.h5", np.int16([-1, 5000, 10_000, 10_001]), attrs)
    assert_allclose(read_shot(path, layout()).signals["x"].values, [NAN, 5, 10, NAN])


def test_limits_that_no_packed_value_could_be_are_unpacked(tmp_path):
    attrs = {"scale_factor": 1e16, "add_offset": 5e19, "valid_range": [0, 1e22]}
    path = hdf5(tmp_path / "a.h5", np.int16([-6000, -1000, 0, 1000]), attrs)
    assert_allclose(read_shot(path, layout()).signals["x"].values, [NAN, 4e19, 5e19, 6e19], 1e-6)


@pytest.mark.parametrize("kind", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"])
def test_each_type_and_convention_agrees_with_netcdf4(tmp_path, kind):
    netcdf4 = pytest.importorskip("netCDF4")
    values = np.array([0, 1, 2, 50, 100, 101, netcdf4.default_fillvals[kind]], kind)
    choices = [
        {"scale_factor": -0.5, "add_offset": 3.0},
        {"valid_min": values[1]},
        {"valid_max": values[4]},
        {"missing_value": values[2:4]},
        *([{"_Unsigned": "true"}] if kind.startswith("i") else []),
    ]
    with netcdf4.Dataset(tmp_path / "a.nc", "w") as file:
        file.createDimension("time", len(values))
        for at, parts in enumerate(product(*([{}, choice] for choice in choices))):
            own = file.createVariable(f"x{at}", kind, "time")
            own[:] = values
            own.setncatts({key: one for part in parts for key, one in part.items()})
        wanted = {name: own[:].astype(float).filled(NAN) for name, own in file.variables.items()}
    settings = Layout(rate="1 kHz", inputs={name: {} for name in wanted})
    for name, found in read_shot(tmp_path / "a.nc", settings).signals.items():
        assert_allclose(found.values, wanted[name], 1e-6, err_msg=name)


def test_a_fill_that_was_once_a_float32(tmp_path):
    path = hdf5(tmp_path / "a.h5", np.float32([1, -9999.9, 2, 3]).astype(float))
    assert_allclose(read_shot(path, layout(fill=-9999.9)).signals["x"].values, [1, NAN, 2, 3])


def test_units_that_are_kept_beside_an_array(tmp_path):
    milliseconds, values = np.arange(4.0), np.arange(4.0)
    np.savez(tmp_path / "a.npz", time=milliseconds, time_unit="ms", x=values, x_units="kA")
    struct = {"data": values, "units": "kA", "time": milliseconds, "time_units": "ms"}
    scipy.io.savemat(tmp_path / "a.mat", {"x": struct})
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.update({"x/data": values, "x/units": "kA", "x/time": milliseconds})
        file.attrs["time_units"] = "ms"
    with h5py.File(tmp_path / "table.h5", "w") as file:
        file["x"] = np.rec.fromarrays([milliseconds, values], names="time,data")
        file["x"].attrs["units"] = ["ms", "kA"]
    for name in ("a.npz", "a.mat", "a.h5", "table.h5"):
        found = read_shot(tmp_path / name, layout(unit="A", aliases="x/data")).signals["x"]
        assert_allclose([found.time, found.values], [TIME, 1000 * values], err_msg=name)


def test_one_channels_unit_is_not_taken_for_anothers(tmp_path):
    path = hdf5(tmp_path / "a.h5", np.ones((2, 4)), {"units": ["V", "kV"]})
    with pytest.raises(BadShotError, match=r"'V, kV'.*file_unit"):
        read_shot(path, layout(channel="1", unit="V"))


def test_a_unit_in_windows_1252(tmp_path):
    path = hdf5(tmp_path / "a.h5", np.ones(4), {"units": np.bytes_("µA".encode("cp1252"))})
    assert_allclose(read_shot(path, layout(unit="A")).signals["x"].values, 1e-6, 1e-6)


def test_inspect_shows_values_after_their_gain(tmp_path):
    (item,) = contents(str(hdf5(tmp_path / "a.h5", COUNTS, DIGITISER))).items
    assert (item.unit, item.ends) == ("V", (1.5, 3.5))
    (item,) = contents(str(hdf5(tmp_path / "a.h5", COUNTS, {"gain": 10}))).items
    assert item.ends == (-1000, 1000) and "gain = 10" in item.remark


def test_what_was_never_written_is_missing(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["time"] = TIME
        file.create_dataset("x", (4,), "f4", fillvalue=-999)[:2] = 1
    netcdf(tmp_path / "a.nc", np.int16([1, 1, -32767, -32767]), {})
    for name in ("a.h5", "a.nc"):
        assert_allclose(read_shot(tmp_path / name, layout()).signals["x"].values, [1, 1, NAN, NAN])


@pytest.mark.parametrize("stated", [0, -1e31])
def test_a_stated_fill_and_the_datasets_own_are_both_missing(tmp_path, stated):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["time"] = TIME
        file.create_dataset("x", (4,), "f8", fillvalue=-999)[:3] = [1, stated, 2]
        file["x"].attrs["FILLVAL"] = stated
    assert_allclose(read_shot(tmp_path / "a.h5", layout()).signals["x"].values, [1, NAN, 2, NAN])


def test_an_invalid_value_is_not_an_idle_actuator(tmp_path):
    path = hdf5(tmp_path / "a.h5", [1, NAN, 99, 2], {"valid_max": 10})
    assert_allclose(read_shot(path, layout(absent="idle")).signals["x"].values, [1, 0, NAN, 2])
    with pytest.raises(BadShotError, match="out of range"):
        read_shot(hdf5(path, [5, 6, 7, 8]), layout(absent="idle", range=[0, 1]))


COUNTS = np.int16([-1000, 0, 500, 1000])
VOLTS = [1.5, 2.5, 3, 3.5]
DIGITISER = {"gain": 0.001, "offset": 2.5, "units": "V"}


@pytest.mark.parametrize(
    ("values", "attrs", "signal"),
    [
        (COUNTS, DIGITISER, {}),
        (COUNTS, DIGITISER, {"gain": 0.001, "offset": 2.5}),
        (COUNTS, DIGITISER | {"gain": 7}, {"gain": 0.001}),
        (COUNTS, {"Slope": "1e-3", "Intercept": 2.5}, {}),
        (COUNTS, {"units": "counts"}, {"gain": 0.001, "offset": 2.5}),
        (COUNTS, DIGITISER | {"scale_factor": 0.001, "add_offset": 2.5}, {}),
        (COUNTS, {"scale_factor": 0.001, "add_offset": 2.5}, {"gain": 0.001, "offset": 2.5}),
        (VOLTS, DIGITISER, {"gain": 1, "offset": 0}),
        (VOLTS, {"gain": 1, "offset": 0, "scale": "linear"}, {}),
    ],
)
def test_a_gain_is_applied_once(tmp_path, values, attrs, signal):
    saved = Layout.model_validate_json(layout(unit="V", **signal).model_dump_json())
    shot = read_shot(hdf5(tmp_path / "a.h5", values, attrs), saved)
    assert_allclose(shot.signals["x"].values, VOLTS, rtol=1e-6)


@pytest.mark.parametrize(
    ("values", "attrs", "others"),
    [
        (VOLTS, DIGITISER, {}),
        (COUNTS, {"gain": 10}, {}),
        (COUNTS, {"gain": 0.001, "offset": 2048}, {}),
        (COUNTS, {"offset": 3}, {}),
        (COUNTS, {"calibration": 0.001}, {}),
        (COUNTS, {"V_per_count": 0.001}, {}),
        (COUNTS, {"gain": 0.001, "zero": 512}, {}),
        (COUNTS, {}, {"gain": 0.001}),
    ],
)
def test_a_gain_that_is_not_sure_is_refused(tmp_path, values, attrs, others):
    with pytest.raises(BadShotError, match=r"x: the file has .* set the signal's gain and offset"):
        read_shot(hdf5(tmp_path / "a.h5", values, attrs, **others), layout())


@pytest.mark.parametrize("nothing", [[NAN], NAN, np.empty(0), h5py.Empty("f"), [NAN] * 4, [-999]])
def test_a_placeholder_is_absent(tmp_path, nothing):
    path = hdf5(tmp_path / "a.h5", nothing, y=[1, 2, 3, 4])
    for absent, taken in (("idle", "zero"), ("gap", "a gap")):
        shot = read_shot(path, layout(absent=absent, fill=-999))
        assert not len(shot.signals["x"].time) and "not_in_file" not in shot.provenance
        assert f"x is absent, and is taken as {taken}" in shot.provenance["notes"][0]
    assert list(read_shot(path, layout(aliases="y", fill=-999)).signals["x"].values) == [1, 2, 3, 4]
    with pytest.raises(BadShotError, match=r"empty \(set `absent`"):
        read_shot(path, layout(fill=-999))


def test_a_signal_that_the_file_lacks_is_listed_and_noted(tmp_path):
    found = read_shot(hdf5(tmp_path / "a.h5", TIME), layout(path="nbi", absent="idle")).provenance
    assert found["not_in_file"] == ["x"]
    assert found["notes"] == ["x is absent, and is taken as zero: the file has no 'nbi'"]


def odd_hdf5(path):
    hdf5(path, VOLTS, {"nothing": h5py.Empty("f"), "channels": 3, "missing_value": "n/a"})
    with h5py.File(path, "a") as file:
        file["gone"] = h5py.ExternalLink("gone.h5", "/x")
        file["shot"] = file["loop"] = h5py.SoftLink("/loop")
        file.create_dataset("ragged", (4,), h5py.vlen_dtype(float))
        h5py.h5d.create(file.id, b"date", h5py.h5t.UNIX_D32LE, h5py.h5s.create_simple((4,)))
        h5py.h5a.create(file.id, b"date", h5py.h5t.UNIX_D32LE, h5py.h5s.create_simple((4,)))


def odd_zarr(path):
    store(path, np.array(VOLTS), {"coordinates": 3})
    for name in ("shot", "other"):
        (path / name).mkdir()
        (path / name / "zarr.json").write_text('{"zarr_format": 3, "node_type": "array"}')


ODD = {
    "a.h5": odd_hdf5,
    "a.zarr": odd_zarr,
    "a.npz": lambda path: np.savez(path, time=TIME, x=VOLTS, shot={"a": 1}, notes=[{}, None]),
    "a.mat": lambda path: scipy.io.savemat(
        path, {"time": TIME, "x": VOLTS, "shot": [], "fields": "a", "values": np.eye(3)}
    ),
}


@pytest.mark.parametrize("name", ODD)
def test_odd_entries_spoil_no_others(tmp_path, name):
    ODD[name](path := tmp_path / name)
    assert_allclose(read_shot(path, layout()).signals["x"].values, VOLTS)
    assert (1.5, 3.5) in [item.ends for item in contents(str(path)).items]


def test_a_broken_link_is_not_an_absent_signal(tmp_path):
    odd_hdf5(tmp_path / "a.h5")
    with pytest.raises(BadShotError, match="the link 'gone' is broken"):
        read_shot(tmp_path / "a.h5", layout(path="gone", absent="idle"))


def mat_7_3(path, **variables):
    def put(group, name, value):
        if isinstance(value, str):
            kind, data = "char", np.uint16([list(map(ord, value))]).T
        elif isinstance(value, list):
            cells = group.file.require_group("#refs#")
            kind, data = "cell", [[put(cells, str(len(cells)), cell).ref] for cell in value]
        else:
            kind, data = "double", np.atleast_2d(value).T if value.size else np.uint64([0, 0])
        dataset = group.create_dataset(
            name, data=data, dtype=h5py.ref_dtype if kind == "cell" else None
        )
        dataset.attrs["MATLAB_class"] = np.bytes_(kind)
        if kind == "double" and not value.size:
            dataset.attrs["MATLAB_empty"] = np.uint8(1)
        return dataset

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


@pytest.mark.parametrize("version", [5, 7.3])
def test_matlab_text_tables_and_empty_arrays(tmp_path, version):
    path, fields = tmp_path / "a.mat", ["time", "x"]
    variables = {"shot": "30421", "values": np.c_[TIME, VOLTS], "nbi": np.empty((0, 0))}
    if version == 5:
        scipy.io.savemat(path, variables | {"fields": np.array(fields, object)})
    else:
        mat_7_3(path, fields=fields, **variables)
    both = Layout(time_unit="s", inputs={"x": {}, "nbi": {"absent": "idle"}})
    shot = read_shot(path, both)
    assert shots_in_file(path, both) is None and contents(str(path)).shots == ["30421"]
    assert_allclose([shot.signals["x"].time, shot.signals["x"].values], [TIME, VOLTS])
    assert not len(shot.signals["nbi"].time) and "not_in_file" not in shot.provenance
