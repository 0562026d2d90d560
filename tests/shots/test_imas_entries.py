import numpy as np
import pytest
from numpy.testing import assert_allclose

from shotflow.config.signals import Layout
from shotflow.errors import BadShotError
from shotflow.onboard.contents import contents
from shotflow.shots.reading.read import read_shot

imas = pytest.importorskip("imas")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")
NAN = np.nan


def new(name):
    ids = imas.IDSFactory().new(name)
    ids.ids_properties.homogeneous_time, ids.time = 1, [0.1, 0.2, 0.3]
    return ids


def write(path, occurrences):
    with imas.DBEntry(str(path) if path.suffix else f"imas:hdf5?path={path}", "w") as entry:
        for occurrence, ids in occurrences.items():
            entry.put(ids, occurrence)
    return path


def values(path, node, **signal):
    return (
        read_shot(path, Layout(inputs={"x": {"path": node, "file_unit": "", **signal}}))
        .signals["x"]
        .values
    )


def interferometer(level):
    ids = new("interferometer")
    ids.channel.resize(3)
    for channel in ids.channel:
        channel.n_e_line.data = np.full(3, float(level))
    return ids


@pytest.fixture(params=["entry", "entry.nc"])
def path(request, tmp_path):
    return tmp_path / request.param


def test_validity_marks(path):
    ids = interferometer(5)
    ids.channel[0].n_e_line.validity_timed = np.int32([1, 0, -2])
    ids.channel[1].n_e_line.validity = -2
    ids.code.output_flag = np.int32([-1, 0, 0])
    write(path, {0: ids})
    assert_allclose(values(path, "interferometer/channel[0]/n_e_line/data"), [NAN, 5, NAN])
    assert_allclose(values(path, "interferometer/channel[2]/n_e_line"), [NAN, 5, 5])
    with pytest.raises(BadShotError, match="marked as invalid"):
        values(path, "interferometer/channel[1]/n_e_line")


def test_the_one_occurrence_is_read_whatever_its_number(path):
    write(path, {1: interferometer(5)})
    assert_allclose(values(path, "interferometer/channel[0]/n_e_line"), [5, 5, 5])
    assert contents(str(path)).items[0].path == "interferometer:1/channel[0]/n_e_line/data"


def test_one_of_several_occurrences_is_chosen_by_its_number(path):
    write(path, {1: interferometer(5), 2: interferometer(6)})
    assert_allclose(values(path, "interferometer:2/channel[0]/n_e_line"), [6, 6, 6])
    with pytest.raises(BadShotError, match=r"occurrences \[1, 2\]"):
        values(path, "interferometer/channel[0]/n_e_line")


def test_an_empty_time_slice_is_one_missing_sample(path):
    ids = new("core_profiles")
    ids.profiles_1d.resize(3)
    for at in (1, 2):
        piece = ids.profiles_1d[at]
        piece.grid.rho_tor_norm = [0.0, 1.0]
        piece.ion.resize(1)
        piece.ion[0].name, piece.ion[0].z_ion, piece.zeff = "D", float(at), [1.0, at + 5.0]
    write(path, {0: ids})
    assert_allclose(values(path, "core_profiles/profiles_1d[:]/ion[D]/z_ion"), [NAN, 1, 2])
    assert_allclose(values(path, "core_profiles/profiles_1d[:]/zeff", channel=1), [NAN, 6, 7])
