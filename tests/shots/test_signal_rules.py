import numpy as np
import pytest
from numpy.testing import assert_allclose

from shotflow.config.signals import Layout
from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.reading.read import read_shot
from shotflow.units import factor

NAN = np.nan


def read(folder, values, time=None, **signal):
    np.savez(folder / "a.npz", t=range(len(values)) if time is None else time, x=values)
    return read_shot(folder / "a.npz", Layout(time_unit="s", inputs={"x": signal}))


def test_fill_sign_range_and_saturation(tmp_path):
    rules = {"sign": "abs", "fill": -999, "range": [1, 9], "saturation": 5}
    shot = read(tmp_path, [-2e3, -999, 500, 7e3, 1e4, np.inf], unit="kA", file_unit="A", **rules)
    assert_allclose(shot.signals["x"].values, [2, NAN, NAN, 5, NAN, NAN])
    assert shot.provenance["saturated"] == {"x": 0.5}


def test_gain_and_offset_come_before_the_unit_and_the_sign(tmp_path):
    rules = {"gain": 0.5, "offset": -10, "file_unit": "V", "unit": "mV", "sign": -1, "fill": 99}
    trace = read(tmp_path, np.int16([0, 30, 99]), **rules).signals["x"]
    assert_allclose(trace.values, [10_000, -5000, NAN])
    assert (trace.gain, trace.offset) == (500, -10_000)


def test_absent_is_zero_only_for_an_idle_actuator(tmp_path):
    idle = read(tmp_path, [NAN, 1, -999], absent="idle", fill=[-999])
    assert_allclose(idle.signals["x"].values, [0, 1, NAN])
    assert not len(read(tmp_path, [NAN, NAN], absent="gap").signals["x"].time)
    assert not len(read(tmp_path, [1, 2], path="y", absent="gap").signals["x"].time)
    with pytest.raises(BadShotError, match="x: the file has no 'y'"):
        read(tmp_path, [1, 2], path="y")
    with pytest.raises(BadShotError, match=r"x: every value \(-2 to -1\) .* sign"):
        read(tmp_path, [-1, -2], range=[0, None])


def test_times_are_sorted_and_merged_with_a_note(tmp_path):
    shot = read(tmp_path, [5, 1, 3, 9, NAN], time=[2, 1, 1, NAN, 2])
    assert_allclose(shot.signals["x"].time, [1, 2])
    assert_allclose(shot.signals["x"].values, [2, 5])
    assert len(shot.provenance["notes"]) == 3


def test_clocks_in_mixed_units_are_caught(tmp_path):
    np.savez(tmp_path / "a.npz", a=[1, 2], a_time=[1.0, 1.1], b=[1, 2], b_time=[1000, 1100])
    with pytest.raises(BadShotError, match=r"a ends at 1\.1 s, before b"):
        read_shot(tmp_path / "a.npz", Layout(time_unit="s", inputs={"a": {}, "b": {}}))


def test_a_rate_from_the_config(tmp_path):
    np.save(tmp_path / "a.npy", [3.0, 1.0, 2.0])
    layout = Layout(rate="2 kHz", start="1 s", inputs={"x": {"path": 0}})
    assert_allclose(read_shot(tmp_path / "a.npy", layout).signals["x"].time, [1, 1.0005, 1.001])


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("mA", "MA", 1e-9),
        ("µs", "ms", 1e-3),
        ("msec", "s", 1e-3),
        ("cm-3", "m^-3", 1e6),
        ("1e19 m-3", "1 / m ** 3", 1e19),
        ("10^19/m3", "m^-3", 1e19),
        ("T.m", "mT m", 1e3),
        ("%", "", 0.01),
        ("keV", "eV", 1e3),
    ],
)
def test_units_as_fusion_files_spell_them(source, target, expected):
    assert factor(source, target) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("unit", ["A", "furlongs per shot", "9**9**9"])
def test_other_units_are_refused(unit):
    with pytest.raises(ShotflowError, match="cannot convert"):
        factor(unit, "s")
