import time
from pathlib import Path

import pytest

from shotflow.config.shots import Shots
from shotflow.config.signals import Layout
from shotflow.errors import ShotflowError
from shotflow.shots.finding.file_state import file_state
from shotflow.shots.finding.listing import Entry, batches, list_shots


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("x")


def listed(folder, sheet=None, layout=None, **settings):
    if sheet is not None:
        (folder / "sheet.csv").write_text(sheet)
        settings["sheet"] = folder / "sheet.csv"
    return list_shots(Shots(**{"data": str(folder)} | settings), layout=layout)


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*supervised/*-{shot}.csv", ["9", "10"]),
        ("**/*{shot}.csv", ["9", "10", "123"]),
        ("{shot}.csv", ["run123"]),
        (None, ["run123"]),
    ],
)
def test_patterns(tmp_path, pattern, expected):
    folder = tmp_path / "a [1]"
    touch(folder, "supervised/a-b-10.csv", "unsupervised/c-9.CSV", "run123.csv", "._1.csv", "a.md")
    assert [entry.name for entry in listed(folder, pattern=pattern)] == expected


def test_a_sheet_from_a_spreadsheet(tmp_path):
    sheet = (
        "Campaign 3\n\nShot;File;Split;Label quality\n10,0;a\\b.h5;Val;rough\n;;;\n9;c.h5;TRAIN\n"
    )
    assert listed(tmp_path, sheet) == [
        Entry("9", f"{tmp_path}/c.h5", "", {"split": "train", "label_quality": ""}),
        Entry("10", f"{tmp_path}/a/b.h5", "", {"split": "validation", "label_quality": "rough"}),
    ]


def test_a_sheet_with_no_files_takes_them_from_the_pattern(tmp_path):
    touch(tmp_path, "x-007.h5", "x-8.h5")
    entries = listed(tmp_path, "shot\n7\n9\n", pattern="*-{shot}.h5")
    assert entries[0].location == f"{tmp_path}/x-007.h5"
    assert entries[1].name == "9" and not Path(entries[1].location).exists()


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        ("shot,file\n../1,a\n", "line 2: '../1' cannot name a shot"),
        ("shot,file\n1,a\n1.0,b\n", "line 3: shot 1 is listed twice"),
        ("shot,file\n1.15061E+09,a\n", "lost digits"),
        ("shot,file,split\n1,a,trian\n", "'trian' is not one of"),
        ('shot,file,note\n1,a,"open\n2,b,c\n', "quotes"),
        ("name,file\n1,a\n", "column named shot"),
        ("", "empty"),
    ],
)
def test_bad_sheets(tmp_path, sheet, cause):
    with pytest.raises(ShotflowError, match=rf"sheet\.csv: .*{cause}"):
        listed(tmp_path, sheet)


def test_listing_errors_say_what_to_do(tmp_path):
    touch(tmp_path, "a-1.h5", "b-1.h5")
    with pytest.raises(ShotflowError, match="shot 1 is in both"):
        listed(tmp_path, pattern="*-{shot}.h5")
    with pytest.raises(ShotflowError, match=r"it holds a-1\.h5"):
        listed(tmp_path, pattern="{shot}.csv")
    with pytest.raises(ShotflowError, match="--data"):
        listed(tmp_path, "shot,file\n1,a\n", data=None)
    with pytest.raises(ShotflowError, match="limit of 200,000"):
        listed(tmp_path, data="http://127.0.0.1:1", pattern="{shot}.h5", fetch=["1-9999999999"])


def test_many_shots_list_quickly_and_batch_stably(tmp_path):
    start = time.process_time()
    entries = listed(tmp_path, "shot,file\n" + "".join(f"{i},{i}.h5\n" for i in range(20_000)))
    assert time.process_time() - start < 2
    before, after = batches(entries[:7000] + entries[7001:], 200), batches(entries, 200)
    assert sum(before.get(key) != group for key, group in after.items()) == 1


def test_file_state_follows_chunks_and_label_tables(tmp_path):
    layout = Layout(inputs={"x": {}}, labels={"codes": ["L", "H"], "beside": "labels/{shot}.csv"})
    entry, states = Entry("1", str(tmp_path / "1.zarr")), []
    for name in ("2.zarr/x/0", "1.zarr/x/0", "1.zarr/x/1", "labels/1.csv", "labels/2.csv"):
        touch(tmp_path, name)
        states.append(file_state(entry, layout=layout))
    assert len(set(states)) == 4 and states[-1] == states[-2]


def splits(folder, sheet):
    return [entry.columns.get("split") for entry in listed(folder, sheet)]


@pytest.mark.parametrize("name", ["set", "Subset", "PARTITION", "data split", "fold", "used for"])
def test_the_split_under_another_name(tmp_path, name):
    sheet = f"shot,{name}\n1,Training set\n2,val\n3,held-out\n"
    assert splits(tmp_path, sheet) == ["train", "validation", "test"]


def test_columns_that_are_not_the_split(tmp_path):
    assert (
        splits(tmp_path, "shot,set,quality,kind\n1,A,valid,test\n2,B,valid,ohmic\n") == [None] * 2
    )
    sheet = "shot,split,set,old_split\n1,train,test,test\n2,test,physics,train\n"
    assert splits(tmp_path, sheet) == ["train", "test"]
    assert splits(tmp_path, "shot,split,set\n1,train,train\n2,,test\n") == ["train", "test"]


@pytest.mark.parametrize(
    ("sheet", "cause"),
    [
        ("shot,split,set\n1,train,train\n2,train,test\n", "line 3: .* give different splits"),
        ("shot,set\n1,trian\n2,test\n", "line 2: the split 'trian' .* rename the column 'set'"),
        ("shot,subset\n1,\n2,test\n", "line 2: the split ''"),
        ("shot,set,Set\n1,test,train\n", "2 columns named set"),
        ("shot,set\n1,train\n2,eval\n", "the split 'eval'"),
        ("shot,subset\n1,train\n2,unseen\n", "the split 'unseen'"),
        ("shot,role\n1,training\n2,test_A\n", "the split 'test_A'"),
        ("shot,is_train\n1,1\n2,0\n", "seems to mark held-out shots"),
        ("shot,is_test\n1,0\n2,1\n", "seems to mark held-out shots"),
        ("shot,file\n1,a\nshot,file,split\n2,b,test\n", "line 3 .* second table"),
        ("shot,file\n1,a\nfile,shot\nb,2\n", "line 3 begins a second table"),
    ],
)
def test_held_out_shots_are_never_lost(tmp_path, sheet, cause):
    with pytest.raises(ShotflowError, match=cause):
        listed(tmp_path, sheet)


def test_a_mixed_folder(tmp_path):
    shots = ["1.csv", "2.csv.gz", "3.xlsx", "4.xls", "5.h5.gz", "6/data"]
    others = ["README.txt", "notes 2024.txt", "9.png", "~$3.xlsx", "1_meta.json", "backup.zip"]
    touch(tmp_path, *shots, *others, "plots2/a.png", "1-labels.csv")
    layout = Layout(inputs={"x": {}}, labels={"codes": ["L"], "beside": "{shot}-labels.csv"})
    assert [entry.name for entry in listed(tmp_path, layout=layout)] == list("123456")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["2024_007.csv", "2024_8.xls", "log-2024-7.json"], ["2024_007", "2024_8"]),
        (["a.csv", "b.csv", "a.json", "c.xls"], ["a", "b", "c"]),
    ],
)
def test_files_that_go_with_a_shot_are_not_shots(tmp_path, names, expected):
    touch(tmp_path, *names)
    assert [entry.name for entry in listed(tmp_path)] == expected


def test_a_long_table_among_other_files(tmp_path):
    touch(tmp_path, "README.txt", "logbook.xlsx")
    (tmp_path / "all.csv").write_text("shot,t,x\n1,0,0\n2,0,0\n")
    entries = listed(tmp_path, layout=Layout(inputs={"x": {}}))
    assert [entry.name for entry in entries if "all.csv" in entry.location] == ["1", "2"]
