import numpy as np
import pytest

from shotflow.config.signals import Layout
from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.read import read_shot

HEIGHT = [0, 0, 1, 3, 1, 2, 1, 0, 0, 0]
LETTERS = {"ELM_leading": "<", "ELM_trailing": ">"}


def states(folder, column=None, rows=None, **labels):
    """A letter for each of ten samples, 1 ms apart."""
    cells = zip(range(10), HEIGHT, column or [""] * 10, strict=True)
    (folder / "7.csv").write_text("t,x,labels\n" + "".join(f"{t},{x},{c}\n" for t, x, c in cells))
    if rows is not None:
        (folder / "labels-7.csv").write_text(rows)
        labels = {"table": str(folder / "labels-7.csv")} | labels
    layout = Layout(time_unit="ms", inputs={"x": {}}, labels={"codes": ["L", "H", "ELM"]} | labels)
    letters = [LETTERS.get(name, name[0]) for name in layout.labels.classes] + ["."]
    shot = read_shot(folder / "7.csv", layout)
    return shot.labels and "".join(letters[number] for number in shot.labels.values)


def test_a_column_with_any_coding(tmp_path):
    column = ["l", "L ", "", "h", "H", "elm", "H", "n/a", "L", "L"]
    assert states(tmp_path, column) == "LL.HHEH.LL"
    codes = {0: "L", 1: "dither", 2: "H", -1: None}
    assert states(tmp_path, [0, 0.0, 1, 2, 2, -1, "nan", 1, 0, 0], codes=codes) == "LLdHH..dLL"
    assert states(tmp_path) is None


def test_an_unmapped_code_is_an_error(tmp_path):
    with pytest.raises(BadShotError, match="labels: the code '7' is not in"):
        states(tmp_path, [0] * 9 + [7], codes={0: "L", 1: "H"})


def test_back_to_back_elms_are_split_one_by_one(tmp_path):
    codes = {0: "H", 2: "ELM", 3: "ELM"}
    column = [0, 0, 2, 2, 3, 2, 3, 3, 0, 0]
    assert states(tmp_path, column, codes=codes, split_elms="x") == "HH<<><>>HH"
    rows = "shot,start,end,state\n7,0,0.009,H\n7,0.002,0.005,ELM\n7,0.005,0.008,ELM\n"
    assert states(tmp_path, rows=rows, split_elms="x") == "HH<<><>>HH"


@pytest.mark.parametrize(
    "rows",
    [
        "shot,start,end,state,p\n7,0.001,0.004,L,1\n8,0,1,H,1\n7,0.004,0.007,H,1\n",
        "Edited\n\nState;Shot;End (ms);Start (ms)\nh;7,0;7;4\n;;;\nl;007;4,0;1\n",
        "shot,start,end,state\n7,0.001,0.003,L\n7,0.004,0.007,H",
    ],
)
def test_intervals_leave_the_rest_unlabelled(tmp_path, rows):
    assert states(tmp_path, rows=rows) == ".LLLHHHH.."


def test_a_shot_that_the_table_lacks_has_no_background(tmp_path):
    assert states(tmp_path, rows="shot,start,end,state\n8,0,1,H\n", background="L") is None
    assert states(tmp_path, beside="none/{shot}.csv", background="L") is None


def test_elm_times(tmp_path):
    rows = "Time,Type,Valid\n0.001,NONE,1.0\n0.004,Type I,1.0\n0.008,Type I,0.0\n\nStart,End\n0,1\n"
    settings = {
        "table": None,
        "beside": "labels-{shot}.csv",
        "elms": {"before": "0.5 ms", "after": "1.5 ms"},
    }
    typed = {
        "codes": {"Type I": "ELM", "NONE": None},
        "columns": {"state": "Type", "valid": "Valid"},
    }
    assert states(tmp_path, rows=rows, background="H", **settings, **typed) == "H..HEEHHHH"
    column = "LLHHHHHHLL"
    assert states(tmp_path, column, "time\n0.004\n", path="labels", **settings) == "LLHHEEHHLL"


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("7,0,0.005,L\n7,0.002,0.009,H\n", "lines 2 and 3 give one time two states"),
        ("7,0.005,0.001,L\n", "line 2: .* before the start"),
        ("7,0,0.005,X\n", "line 2: the code 'X'"),
        ("7,0,4,L\n7,4,9,H\n", r"labels\.time_unit"),
        ("7,1,4,L\n", r"labels\.time_unit"),
    ],
)
def test_bad_tables_name_the_line(tmp_path, rows, cause):
    with pytest.raises(ShotflowError, match=rf"labels-7\.csv: .*{cause}"):
        states(tmp_path, rows="shot,start,end,state\n" + rows)


def test_splitting_reproduces_the_four_class_compass_files(real_data):
    files = [file for file in (real_data / "compass").glob("*.npy") if 3 in np.load(file)[2]]

    def differences(three):
        labels = {"path": 2, "codes": {0: "H", 1: "L", 2: "ELM", 3: three}, "split_elms": "x"}
        layout = Layout(time=0, time_unit="ms", inputs={"x": {"path": 1}}, labels=labels)
        codes = (np.array([1, 0, 2, 3])[read_shot(file, layout).labels.values] for file in files)
        return sum((own != np.load(file)[2]).sum() for own, file in zip(codes, files, strict=True))

    assert len(files) == 13
    assert differences("ELM_trailing") == 0
    assert differences("ELM") == 4  # peaks that the files count as trailing
