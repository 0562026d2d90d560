import json

import numpy as np
import pytest

from shotflow.config.signals import Layout
from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.reading.read import read_shot
from shotflow.state.toktagger import convert_labels

HEIGHT = [0, 0, 1, 3, 1, 2, 1, 0, 0, 0]
LETTERS = {"ELM_leading": "<", "ELM_trailing": ">"}


def labelled_shot(folder, column=None, rows=None, **labels):
    """Ten samples, 1 ms apart."""
    cells = zip(range(10), HEIGHT, column or [""] * 10, strict=True)
    (folder / "7.csv").write_text("t,x,labels\n" + "".join(f"{t},{x},{c}\n" for t, x, c in cells))
    if rows is not None:
        (folder / "labels-7.csv").write_text(rows)
        labels = {"table": str(folder / "labels-7.csv")} | labels
    layout = Layout(time_unit="ms", inputs={"x": {}}, labels={"codes": ["L", "H", "ELM"]} | labels)
    return read_shot(folder / "7.csv", layout), layout.labels.classes


def states(*arguments, **options):
    """A letter for each sample."""
    shot, classes = labelled_shot(*arguments, **options)
    letters = [LETTERS.get(name, name[0]) for name in classes] + ["."]
    return shot.labels and "".join(letters[number] for number in shot.labels.values)


def test_a_column_with_any_coding(tmp_path):
    column = ["l", "L ", "", "h", "H", "elm", "H", "n/a", "L", "L"]
    assert states(tmp_path, column) == "LL.HHEH.LL"
    codes = {0: "L", 1: "dither", 2: "H", -1: None}
    assert states(tmp_path, [0, 0.0, 1, 2, 2, -1, "nan", 1, 0, 0], codes=codes) == "LLdHH..dLL"
    assert states(tmp_path) is None


def test_the_rows_of_shot_zero_label_no_other_shot(tmp_path):
    rows = "shot,start,end,state\n7,0,0.009,L\n0,0.002,0.005,H\n"
    assert states(tmp_path, rows=rows) == "LLLLLLLLLL"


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


HEADER = "shot,start [ms],end [ms],state,labelled_by,validated\n"


def model_spans(folder, **options):
    shot, _ = labelled_shot(folder, **options)
    return np.round(np.multiply(shot.provenance.get("model_labelled", []), 1000), 6).tolist()


def test_codes_that_are_almost_whole(tmp_path):
    column = [1, 1, 1.00000000002, 2.99999999998, 3, 3.0000002, 3, 3, 3, -1e-12]
    assert states(tmp_path, column, codes={1: "L", 3: "H", 0: None}) == "LLLHHHHHH."
    with pytest.raises(BadShotError, match=r"the code '1\.2'"):
        states(tmp_path, [1.2] * 10, codes={1: "L"})


@pytest.mark.parametrize(
    "lower",
    [
        "shot,start,end,state,labelled_by,note\n7,0.004,0.007,H,me,\n",
        "\nState;End [ms];Start [ms];Shot;By\nH;7;4;7;me\n",
        "# shot,end [ms],start [ms],state\n7,7,4,H\n",
        "\ufeffshot,start,end,state,by\n7,0.004,0.007,H,me\n",
        "time,height\n0.5,1\nshot,start,end,state\n7,0.004,0.007,H\n",
    ],
)
def test_tables_one_under_another_are_all_read(tmp_path, lower):
    assert states(tmp_path, rows="shot,start,end,state\n7,0.001,0.004,L\n" + lower) == ".LLLHHHH.."


@pytest.mark.parametrize(
    "rows",
    [
        "shot,from,to,state\n7,0,0.004,L\nshot,start,end,state\n7,0.004,0.007,H\n",
        "shot,start,end,state\n7,0,0.004,L\nshot,start,stop,state,by\n7,0.004,0.007,H,me\n",
    ],
)
def test_a_table_with_other_names_is_not_dropped(tmp_path, rows):
    with pytest.raises(ShotflowError, match="it has no column"):
        states(tmp_path, rows=rows)


def test_rows_above_the_last_header_are_not_dropped(tmp_path):
    rows = "7,0.001,0.004,L\nshot,start,end,state\n7,0.004,0.007,H\n"
    assert states(tmp_path, rows="# shot,start,end,state\n" + rows) == ".LLLHHHH.."
    with pytest.raises(ShotflowError, match="line 1 is a row above the header"):
        states(tmp_path, rows=rows)
    with pytest.raises(ShotflowError, match="line 2 is a row above the header"):
        states(tmp_path, rows="from,to,mode\n0,0.004,L\n" + rows.partition("\n")[2])


def test_the_lower_table_of_a_labelling_tool(tmp_path):
    rows = "Time,Type,Valid\n0.001,NONE,1\n\nStart,End,Type\n0.002,0.004,ELM\n"
    settings = {"table": None, "beside": "labels-{shot}.csv", "columns": {"state": "Type"}}
    assert states(tmp_path, rows=rows, **settings) == "..EEE....."


@pytest.mark.parametrize(
    "rows",
    [
        "7,0,3,L\n7,3,5,H\n7,5,9,L\n7,2,6,L\n",
        "7,0,2,L\n7,3,5,H\n7,6,9,L\n7,0,9,H\n",
        "7,0,9,L\n7,3,5,H\n7,2,6,L\n",
        "7,0,1,L\n7,4,5,H\n7,0,9,L\n",
        "7,0,3,H\n7,3,5,ELM\n7,5,9,H\n7,3,5,H\n",
        "7,0,3,L\n7,3,5,H\n7,0,5,\n",
        "7,1,2,H\n7,5,6,H\n7,0,9,L\n",
        "7,1,2,L\n7,3,4,ELM\n7,0,9,H\n",
        "7,4,5,H\n7,4,9,L\n",
        "7,0,9,H\n7,2,3,ELM\n7,1,5,L\n",
        "7,0,9,H\n7,2,3,ELM\n7,1,5,\n",
    ],
)
def test_a_correction_that_would_be_lost_is_refused(tmp_path, rows):
    with pytest.raises(ShotflowError, match=rf"line {rows.count(chr(10)) + 1} lies over line"):
        states(tmp_path, rows=HEADER + rows)


@pytest.mark.parametrize("elm_at", range(4))
def test_a_row_may_lie_inside_one_above_it_and_an_elm_inside_any(tmp_path, elm_at):
    rows = ["7,0,9,L\n", "7,2,8,H\n", "7,3,4,L\n"]
    text = HEADER + "".join([*rows[:elm_at], "7,5,6,ELM\n", *rows[elm_at:]])
    assert states(tmp_path, rows=text) == states(tmp_path, rows=text + rows[0]) == "LLHLHEHHLL"


def test_elms_go_by_their_meaning(tmp_path):
    rows = HEADER + "7,0,5,H\n7,3,7,burst\n"
    meant = {"codes": ["H", "burst"], "meanings": {"burst": "ELM"}}
    assert states(tmp_path, rows=rows, **meant) == "HHHbbbbb.."
    with pytest.raises(ShotflowError, match="two states"):
        states(tmp_path, rows=rows.replace("burst", "ELM_free_H"), codes=["H", "ELM_free_H"])


def test_a_person_corrects_a_model(tmp_path):
    rows = HEADER + "7,0,3,L,Model\n7,3,4,ELM,model\n7,4,9,H,model,true\n7,2,6,L,Ana\n"
    assert states(tmp_path, rows=rows) == "LLLLLLHHHH"
    assert model_spans(tmp_path, rows=rows) == [[0, 1], [6, 9]]
    assert model_spans(tmp_path, rows=rows, labelled_by="model") == [[0, 9]]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("7,2,4,H,shotflow model,False\n", [[0, 9]]),
        ("7,2,4,H,shotflow model,True\n", []),
        ("7,2,4,H,peak_detection\n7,6,7,H,manual\n", [[2, 4]]),
        ("7,2,4,H,Modell\n8,0,1,H,model\n", []),
    ],
)
def test_whose_the_background_is(tmp_path, rows, expected):
    assert model_spans(tmp_path, rows=HEADER + rows, background="L") == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("time,x,state,p_L,p_H\n0,1,L,1,0\n1,1,,,\n2,1,H,0,1\n3,1,H,0,1\n", [[0, 0], [2, 3]]),
        ("time,x,state,P_L,P_H\n0,1,L,1,0\n1,1,H,0,1\n", None),
        ("time,x,state,labelled_by\n0,1,L,me\n1,1,H,model\n2,1,H,model\n", [[1, 2]]),
    ],
)
def test_a_column_that_a_model_wrote(tmp_path, text, expected):
    (tmp_path / "7.csv").write_text(text)
    layout = Layout(time_unit="s", inputs={"x": {}}, labels={"path": "state", "codes": ["L", "H"]})
    assert read_shot(tmp_path / "7.csv", layout).provenance.get("model_labelled") == expected


def test_authors_survive_toktagger(tmp_path, caplog):
    rows = "7,0,3,L,model\n7,3,5,dither,Ana\n7,5,7,H,my cnn,true\n7,7,9,H,my cnn,false\n"
    (tmp_path / "a.csv").write_text(HEADER + rows)
    convert_labels(tmp_path / "a.csv", tmp_path / "a.json")
    assert "labels of the TokTagger project: dither\n" in caplog.text
    first = json.loads((tmp_path / "a.json").read_text())[0]
    assert (first["label"], first["time_max"]) == ("L-mode", 0.003)
    assert first["created_by"] == "model::shotflow"
    convert_labels(tmp_path / "a.json", tmp_path / "b.csv")
    back = {"rows": (tmp_path / "b.csv").read_text(), "codes": ["L", "H", "dither"]}
    assert states(tmp_path, **back) == "LLLddHHHHH"
    assert model_spans(tmp_path, **back) == [[0, 2], [7, 9]]


def test_an_export_from_toktagger(tmp_path):
    keys = ("time_min", "time_max", "label", "created_by", "validated")
    regions = [
        (0.004, 0.001, "L-mode", "manual", True),  # drawn from right to left
        *[(0.004, 0.007, "H-mode", "elm_finder", False)] * 2,
    ]
    export = [dict(zip(keys, region, strict=True), shot_id=7) for region in regions]
    (tmp_path / "a.json").write_text(json.dumps(export), encoding="utf-16")
    convert_labels(tmp_path / "a.json", tmp_path / "a.csv")
    rows = (tmp_path / "a.csv").read_text()
    assert rows.count("\n") == 3 and states(tmp_path, rows=rows) == ".LLLHHHH.."
    assert model_spans(tmp_path, rows=rows) == [[4, 7]]
