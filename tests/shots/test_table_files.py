import gzip
import zipfile
from datetime import datetime, time, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import parquet

from shotflow.config.signals import Layout
from shotflow.decoding import decode
from shotflow.errors import BadShotError
from shotflow.shots.finding.sheet import read_sheet
from shotflow.shots.formats import default_name
from shotflow.shots.reader import open_reader
from shotflow.shots.reading.read import read_shot

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
ROWS = [["time [µs]", "I [µA]"], [1, 2.5], [2, None], [3, 4]]


def trace(path, content=None, layout=None, **signal):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    settings = {"time_unit": "s", "inputs": {"x": signal}} | (layout or {})
    return read_shot(path, Layout(**settings)).signals["x"]


def save(path, rows, encoding="utf-8", **other_sheets):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for name, cells in (other_sheets | {"data": rows}).items():
            sheet = book.create_sheet(name)
            for row in cells:
                sheet.append(row)
        book.save(path)
    else:
        lines = (",".join("" if cell is None else str(cell) for cell in row) for row in rows)
        data = "\r\n".join(lines).encode(encoding)
        path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


@pytest.mark.parametrize(
    ("name", "encoding"),
    [*(("7.csv", one) for one in ENCODINGS), ("7.CSV.gz", "cp1252"), ("7.xlsx", "")],
)
def test_shots_sheets_and_labels_in_any_wrapping(tmp_path, name, encoding):
    table = save(
        tmp_path / f"labels-{name}",
        [["shot", "start [µs]", "end", "state"], [7, 2, 3, "H"]],
        encoding,
    )
    layout = Layout(inputs={"I": {"unit": "A"}}, labels={"table": str(table), "codes": ["L", "H"]})
    shot = read_shot(save(tmp_path / name, ROWS, encoding), layout)
    assert_allclose(shot.signals["I"].time, [1e-6, 2e-6, 3e-6])
    assert_allclose(shot.signals["I"].values, [2.5e-6, np.nan, 4e-6], rtol=1e-6)
    assert list(shot.labels.values) == [-1, 1, 1] and default_name(name) == "7"
    sheet = save(tmp_path / f"sheet-{name}", [["shot", "by"], [7, "Žorek"]], encoding)
    assert read_sheet(sheet) == [{"shot": "7", "by": "Žorek"}]


@given(st.text("aZ µ°³é€‰\n,;1", max_size=30), st.sampled_from(ENCODINGS), st.integers(0, 9000))
def test_text_comes_back_from_each_encoding(text, encoding, rows):
    text = "1,2\n" * (rows + 1) + text + "\n"
    assert decode(text.encode(encoding)) == text


def test_one_windows_byte_far_down(tmp_path):
    rows = [["t", "x", "note"], *([at, at, "a"] for at in range(5000)), [5000, 1, "5 µs"]]
    path = save(tmp_path / "7.csv", rows, "cp1252")
    assert_array_equal(trace(path).values, [*range(5000), 1])
    assert open_reader(str(path)).read("note").values[-1] == "5 µs"


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_micro_sign_above_many_plain_rows(tmp_path, encoding):
    path = save(tmp_path / "7.csv", [["t [µs]", "x"], *([at, at] for at in range(5000))], encoding)
    assert_allclose(trace(path).time, np.arange(5000) / 1e6)


def test_packed_files_that_are_too_large_or_damaged(tmp_path, monkeypatch):
    packed = gzip.compress(b"t,x\n" + b"1,2\n" * 2**19)
    with pytest.raises(BadShotError, match="cut short"):
        trace(tmp_path / "7.csv.gz", packed[:-20])
    monkeypatch.setattr("shotflow.shots.text.table_files.MAX_UNPACKED_BYTES", 2**20)
    monkeypatch.setattr("shotflow.shots.text.table_files.MAX_WORKBOOK_BYTES", 2**20)
    with zipfile.ZipFile(tmp_path / "7.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", bytes(2**21))
    for name, content in (("7.csv.gz", packed), ("7.xlsx", None)):
        with pytest.raises(BadShotError, match="unpacks to over the limit of 1 MiB"):
            trace(tmp_path / name, content)


def test_the_worksheet_with_the_table_is_taken(tmp_path):
    path = save(tmp_path / "7.xlsx", ROWS, notes=[["shot", 7], ["time", "noon"]])
    signal = {"inputs": {"x": {"path": "I", "unit": "uA"}}}
    assert_array_equal(trace(path, layout=signal).values, [2.5, np.nan, 4])
    with pytest.raises(BadShotError, match="worksheets 'old' and 'data'"):
        trace(save(path, ROWS, old=ROWS), layout=signal)


@given(
    st.sampled_from(["m", "Halpha", "n e", "T"]),
    st.lists(st.integers(0, 2000), min_size=1, max_size=4, unique=True),
    st.sampled_from(["[{}]", " ({})", "({}.3)", " (ch {})", " [{}.5 nm]", "(r={})", "[0][{}]"]),
    st.sampled_from(["", " [kA]", " (kA)"]),
)
def test_numbers_in_names_never_scale_values(tmp_path_factory, stem, numbers, form, unit):
    names = [stem + form.format(number) for number in numbers]
    rows = [["t", *(name + unit for name in names)], *([at, *numbers] for at in (0, 1))]
    path = save(tmp_path_factory.mktemp("names") / "7.csv", rows)
    inputs = {
        f"x{at}": {"path": name, "unit": "A" if unit else ""} for at, name in enumerate(names)
    }
    signals = read_shot(path, Layout(time_unit="s", inputs=inputs)).signals
    assert [one.values[0] for one in signals.values()] == [
        n * (1000 if unit else 1) for n in numbers
    ]


@pytest.mark.parametrize(
    ("heading", "unit", "expected"),
    [
        ("x [1e19 m^-3]", "m-3", 2e19),
        ("x (10^19 m-3)", "m-3", 2e19),
        ("x [100 kA]", "MA", 0.2),
        ("x (%)", "1", 0.02),
        ("x [1]", "", 2),
        ("x (656)", "", 2),
        ("x (kW/(m2 sr))", "W/m2/sr", 2e3),
        ("x [kA*turn]", "kA", 2),
        ("X [nA]", "A", 2e-9),
    ],
)
def test_units_in_headings(tmp_path, heading, unit, expected):
    found = trace(tmp_path / "7.csv", f"time [MS],{heading}\n1,2\n3,2\n", unit=unit)
    assert_allclose(found.values, expected, rtol=1e-6)
    assert_allclose(found.time, [0.001, 0.003])


@pytest.mark.parametrize(
    ("heading", "unit", "expected"),
    [
        ("coil (E1)", "", 2),
        ("rho (10%)", "", 2),
        ("Da (divertor)", "", 2),
        ("B (1 kHz)", "", 2),
        ("Ip [kA] (raw)", "A", 2e3),
        ("Ip (kA) ch2", "A", 2e3),
    ],
)
def test_a_heading_that_is_asked_for_whole(tmp_path, heading, unit, expected):
    inputs = {"x": {"path": heading, "unit": unit}}
    found = trace(tmp_path / "7.csv", f"time,{heading}\n1,2\n3,2\n", {"inputs": inputs})
    assert_array_equal(found.values, expected)


def test_a_parquet_row_may_hold_a_whole_shot(tmp_path):
    parquet.write_table(pa.table({"time": [[0, 0.5]], "x": [[3, None]]}), tmp_path / "7.parquet")
    found = trace(tmp_path / "7.parquet")
    assert_array_equal([found.time, found.values], [[0, 0.5], [3, np.nan]])


def test_a_clock_of_pandas_durations(tmp_path):
    text = "time,x\n0 days 00:00:00,1\n0 days 00:00:00.250000,2\n"
    assert_array_equal(trace(tmp_path / "7.csv", text).time, [0, 0.25])


def test_a_row_of_units_with_or_without_a_clock(tmp_path):
    assert_allclose(trace(tmp_path / "7.csv", "t,x\nMSEC,-\n1,2\n3,2\n").time, [0.001, 0.003])
    found = trace(tmp_path / "7.csv", "x,y\nkA,Volts\n1,2\n", {"rate": "1 kHz"}, unit="A")
    assert list(found.values) == [1000]


def test_a_name_with_a_unit_comes_before_one_in_another_case(tmp_path):
    layout = {"inputs": {"x": {"path": "T", "unit": "eV"}}}
    assert list(trace(tmp_path / "7.csv", "t,T [keV]\n0,1\n1,2\n", layout).values) == [1e3, 2e3]


@pytest.mark.parametrize("delimiter", [", ", " ", "\t"])
@pytest.mark.parametrize(
    "comments",
    ["Names = 'a', 'b'\nUnit = 's'\n[data]", "from the scope", "gain: 1 2\n" * 300, "time of shot"],
)
def test_comments_above_plain_numbers(tmp_path, delimiter, comments):
    rows = np.arange(12).reshape(4, 3) + 0.5
    np.savetxt(tmp_path / "7.dat", rows, delimiter=delimiter, header=comments)
    layout = {"time": "0", "inputs": {"x": {"path": "1"}}}
    assert_array_equal(trace(tmp_path / "7.dat", layout=layout).values, rows[:, 1])


def test_a_header_and_units_among_comments(tmp_path):
    text = "# time in ms\n# time x y\n# ms kA V\n1 2 3\n2 4 6\n"
    found = trace(tmp_path / "7.dat", text, unit="A")
    assert list(found.values) == [2e3, 4e3] and list(found.time) == [0.001, 0.002]


def test_repeated_columns_spoil_only_themselves(tmp_path):
    text = "time,x,time,coil,coil\n0,5,0,1,2\n1,6,1,1,2\n"
    assert list(trace(tmp_path / "7.csv", text).values) == [5, 6]
    with pytest.raises(BadShotError, match=r"column 4 \('coil'\) or column 5"):
        open_reader(str(tmp_path / "7.csv")).read("coil")
    with pytest.raises(BadShotError, match="'time' could be column 1"):
        trace(tmp_path / "7.csv", text.replace("6,1", "6,2"))


def test_rows_above_a_second_wider_header_are_not_dropped(tmp_path):
    with pytest.raises(BadShotError, match=r"line 4 .* second table"):
        trace(tmp_path / "7.csv", "t,x\n0,1\n1,1\nt,x,y\n2,1,1\n3,1,1\n4,1,1\n")


def seconds(path):
    reader = open_reader(str(path))
    clock = reader.read(reader.read("x").clock).values
    return (clock - clock[0]) / np.timedelta64(1, "s")


@pytest.mark.parametrize(
    "times",
    [
        ["2024-02-29T23:59:59.75", "2024-03-01T00:00:00", "2024-03-01T00:00:00.250000000"],
        ["2024-03-01 00:59:59.75+01:00", "2024-03-01 00:00:00Z", "2024-02-29 19:00:00.25-0500"],
        ["31.01.2024 23:59:59,75", "01.02.2024 00:00:00,00", "01.02.2024 00:00:00,25"],
        ["1/31/2024 11:59:59.75 PM", "2/1/2024 12:00:00 AM", "2/1/2024 12:00:00.25 AM"],
        ["01/02/24 10:00:59.75", "01/02/24 10:01:00", "01/02/24 10:01:00.25"],
        ["05-Mar-2024 10:00:00.5", "05-Mar-2024 10:00:00.75", "05-Mar-2024 10:00:01"],
        ["10:59:59.75", "11:00:00", "11:00:00.25"],
        ["00:00:01", "00:00:01.25", "00:00:01.5"],
    ],
)
def test_clocks_of_dates_and_times(tmp_path, times):
    (tmp_path / "7.csv").write_text("Stamp (UTC);x\n" + "".join(f"{one};1\n" for one in times))
    assert list(seconds(tmp_path / "7.csv")) == [0, 0.25, 0.5]


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (["01/02/2024 23:59:59", "02/02/2024 00:00:00"], "the day or the month may come first"),
        (["23:59:59", "00:00:00"], "pass midnight"),
        (["2024-01-01 10:00:00", "soon"], "'soon' is not a date"),
    ],
)
def test_doubtful_dates_are_refused(tmp_path, times, cause):
    with pytest.raises(BadShotError, match=cause):
        trace(tmp_path / "7.csv", "time,x\n" + "".join(f"{one},1\n" for one in times))


def test_a_temperature_or_a_shots_date_is_no_clock(tmp_path):
    rows = [f"2024-03-01 10:00:00,2024-03-01 10:00:0{at},{20 + 5 * at},1\n" for at in range(3)]
    (tmp_path / "7.csv").write_text("fired,stamp,T,x\n" + "".join(rows))
    assert list(seconds(tmp_path / "7.csv")) == [0, 1, 2]
    found = trace(tmp_path / "7.csv", "fired,x\n" + "2024-03-01 10:00,1\n" * 2, {"rate": "2 Hz"})
    assert list(found.time) == [0, 0.5]


def test_timestamps_in_parquet_and_workbooks(tmp_path):
    stamps = [datetime(2024, 3, 1, 23, 59, 59) + timedelta(seconds=at / 2) for at in range(3)]
    clocks = [
        pa.array(stamps, pa.timestamp("us", "Europe/Prague")),
        pa.array(map(str, stamps)),
        pa.array([time(10, 0, 0), time(10, 0, 0, 500_000), time(10, 0, 1)]),
    ]
    for name, clock in zip(["when", "time", "t"], clocks, strict=True):
        parquet.write_table(pa.table({name: clock, "x": [1, 2, 3]}), tmp_path / "7.parquet")
        assert list(seconds(tmp_path / "7.parquet")) == [0, 0.5, 1]
    book = save(tmp_path / "7.xlsx", [["time", "x"], *([one, 1] for one in stamps)])
    assert list(seconds(book)) == [0, 0.5, 1]


def test_a_parquet_name_with_a_point_is_no_field_of_another_column(tmp_path):
    columns = {"time": [0, 1], "x": [{"y": 5}, {"y": 6}], "x.y": [1, 2], "": [3, 4]}
    parquet.write_table(pa.table(columns), tmp_path / "7.parquet")
    layout = Layout(time_unit="s", inputs={"a": {"path": "x.y"}})
    assert list(read_shot(tmp_path / "7.parquet", layout).signals["a"].values) == [1, 2]


def test_parquet_columns_of_every_kind(tmp_path):
    columns = [
        ("time [ms]", pa.array([1, 2, 3])),
        ("pulse", pa.array([[1], [2, 3], []])),
        ("group", pa.array([{"a": 1, "b": 2}] * 3)),
        *(("twice", pa.array([at, 0, 0])) for at in (1, 2)),
        ("nothing", pa.nulls(3)),
        ("no_text", pa.nulls(3, pa.string())),
        ("exact", pa.array([Decimal("0.10"), None, Decimal("-2.50")])),
        ("flag", pa.array([True, None, False])),
        ("coded", pa.array([4.0, None, 4.0]).dictionary_encode()),
    ]
    names, arrays = zip(*columns, strict=True)
    parquet.write_table(pa.table(list(arrays), list(names)), tmp_path / "7.pq", row_group_size=2)
    inputs = {name: {"absent": "gap"} for name in names[5:]}
    signals = read_shot(tmp_path / "7.pq", Layout(inputs=inputs)).signals
    assert not len(signals["nothing"].time) and not len(signals["no_text"].time)
    assert_array_equal(signals["exact"].values, np.float32([0.1, np.nan, -2.5]))
    assert_array_equal(signals["flag"].values, [1, np.nan, 0])
    assert_array_equal(signals["coded"].values, [4, np.nan, 4])
    assert_allclose(signals["flag"].time, [0.001, 0.002, 0.003])
    for name, cause in (("group", "not one number a row"), ("twice", "rename one")):
        with pytest.raises(BadShotError, match=cause):
            read_shot(tmp_path / "7.pq", Layout(inputs={name: {}}))
