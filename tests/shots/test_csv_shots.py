import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from shotflow.config.signals import Layout
from shotflow.errors import BadShotError
from shotflow.shots.reading.read import read_shot, shots_in_file

LAYOUT = Layout(time_unit="ms", inputs={"d_alpha": {}, "ip": {"unit": "kA", "file_unit": "A"}})
CLEAN = "time,d_alpha,ip\n1.5,0.25,-1000\n2.5,,2000\n3.5,0.75,3000\n"
QUICK = settings(max_examples=60, deadline=None, derandomize=True, database=None)


def read(folder, text, layout=LAYOUT, **options):
    (folder / "7.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_shot(folder / "7.csv", layout, **options)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", ").rstrip(),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\nShot 7, exported\n\n" + CLEAN.replace(",", ";") + ";;\n",
        CLEAN.replace("\n2.5", "\n  \n\n2.5").replace("-", "\N{MINUS SIGN}"),
        CLEAN.replace("time,d_alpha,ip", "TIME ,D Alpha,Ip"),
        CLEAN.replace("time,d_alpha,ip", "time (ms),d_alpha [a.u.],ip [A]"),
        CLEAN.replace("ip\n", "ip\nms,V,A\n"),
        CLEAN.replace("\n", ",\n"),
        "# time d_alpha ip\n 1.5  0.25 -1000\n 2.5   nan  2000\n 3.5  0.75  3000\n",
        "ip,time_s,d_alpha\n3000,0.0035,0.75\n-1000,0.0015,0.25\n2000,0.0025,n/a\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    signals = read(tmp_path, text).signals
    assert_allclose(signals["ip"].time, [0.0015, 0.0025, 0.0035])
    assert_allclose(signals["ip"].values, [-1, 2, 3])
    assert_array_equal(signals["d_alpha"].values, [0.25, np.nan, 0.75])
    assert signals["ip"].time is signals["d_alpha"].time


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("time,d_alpha,ip\n", "no rows"),
        (CLEAN + "4.5,0.1", "line 5 .* cut short"),
        (CLEAN + "4.5,0.1,1,234\n", "line 5 has 4 cells"),
        (CLEAN + '4.5,0.1,"1,234"\n', "ip: line 5 holds '1,234'"),
        (CLEAN.replace(",", ";").replace(".", ",") + "4,5;1;1.234\n", "line 5 holds '1.234'"),
        ("time,d_alpha,ip\n1,nan,1\n2,nan,1\n", "d_alpha: every value is NaN"),
        ("time,d_alpha,ip\n,1,1\n,2,1\n", "every time is NaN"),
        ("time,dalpha,i_p\n1,1,1\n", "d_alpha: .*did you mean 'dalpha'.*ip: .*'i_p'"),
        ("time,d_alpha,ip,ip\n1,1,1,2\n", "rename one"),
        ("time,d_alpha [kV],ip\n1,1,1\n", "'kV', does not convert"),
        ("time;d_alpha;ip\n1.050;1;-2.000\n1.051;2;7\n", "'1.050' may separate thousands"),
        (b"\x89HDF\0\0\0\0" + CLEAN.encode(), "save it as CSV UTF-8"),
        ("time,d_alpha,ip\n" + "".join(f"{i // 2},{i},1\n" for i in range(20)), "too few digits"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, text, cause):
    with pytest.raises(BadShotError, match=rf"7\.csv: .*{cause}"):
        read(tmp_path, text)


def test_a_fault_far_down_names_its_line(tmp_path):
    rows = "".join(f"{i},{'#DIV/0!' if i == 500 else 1},2\n" for i in range(900))
    with pytest.raises(BadShotError, match="d_alpha: line 502"):
        read(tmp_path, "time,d_alpha,ip\n" + rows)


def test_time_with_no_unit_is_refused(tmp_path):
    with pytest.raises(BadShotError, match=r"signals\.time_unit"):
        read(tmp_path, CLEAN, Layout(inputs={"ip": {}}))


def test_a_long_table_is_never_read_as_one_shot(tmp_path):
    text = "Shot,time,d_alpha,ip\n10.0,1,1,1\n9,1,2,1\n10,2,3,1\n9,2,4,1\n"
    assert list(read(tmp_path, text, name="9").signals["d_alpha"].values) == [2, 4]
    assert list(read_shot(tmp_path / "7.csv", LAYOUT, "10").signals["d_alpha"].values) == [1, 3]
    assert shots_in_file(tmp_path / "7.csv", LAYOUT) == ["9", "10"]
    with pytest.raises(BadShotError, match="holds the shots 9, 10"):
        read_shot(tmp_path / "7.csv", LAYOUT)
    assert_allclose(read(tmp_path, CLEAN).signals["ip"].values, [-1, 2, 3], rtol=1e-6)
    assert shots_in_file(tmp_path / "7.csv", LAYOUT) is None


def test_names_that_only_look_like_a_shot_or_a_signal(tmp_path):
    text = "t,pulse,x\n1,0,5\n2,1,6\n"
    layout = Layout(time_unit="s", inputs={"x": {}, "T": {"absent": "gap"}})
    signals = read(tmp_path, text, layout).signals
    assert list(signals["x"].values) == [5, 6] and not len(signals["T"].time)


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "7.csv").open("wb") as file:
        file.truncate(3 * 2**30)
    with pytest.raises(BadShotError, match="limit is 2,048 MiB"):
        read_shot(tmp_path / "7.csv", LAYOUT)


def test_a_clean_file_loads_no_heavy_library(tmp_path):
    read(tmp_path, CLEAN)
    code = (
        "import sys; from shotflow.shots.reading.read import Layout, read_shot;"
        "read_shot(sys.argv[1], Layout(time_unit='ms', inputs={'ip': {}}));"
        "print({'pandas', 'scipy', 'bs4', 'xarray', 'zarr', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "7.csv"]) == b"set()\n"


@QUICK
@given(
    st.lists(st.floats(width=32, allow_infinity=False, allow_nan=False), min_size=2, max_size=70),
    st.sampled_from([",.", ";.", ";,", "\t.", " .", "|."]),
    st.sampled_from(["\n", "\r\n"]),
    st.randoms(),
)
def test_any_dialect_and_row_order_round_trips(tmp_path_factory, values, marks, end, random):
    rows = [[repr(time + 0.5), repr(value), "1"] for time, value in enumerate(values)]
    random.shuffle(rows)
    lines = [
        marks[0].join(row).replace(".", marks[1]) for row in [["time", "d_alpha", "ip"], *rows]
    ]
    trace = read(tmp_path_factory.mktemp("csv"), end.join(lines)).signals["d_alpha"]
    assert_array_equal(trace.values, np.float32(values))
    assert_allclose(trace.time, (np.arange(len(values)) + 0.5) / 1000)


@QUICK
@given(st.text(',;"\n \t.-1e#a\0', max_size=40))
def test_any_text_is_read_or_refused(tmp_path_factory, text):
    try:
        shot = read(tmp_path_factory.mktemp("csv"), CLEAN + text)
    except BadShotError as error:
        assert "another format" not in str(error)
    else:
        assert (np.diff(shot.signals["ip"].time) > 0).all()
