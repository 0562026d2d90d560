import gzip

import h5py
import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_allclose

from shotflow.errors import ShotflowError
from shotflow.onboard.contents import contents
from shotflow.onboard.guess import Choices
from shotflow.onboard.starter import write_starter
from shotflow.pipeline.config import load
from shotflow.shots.reading.read import read_shot

TIME = np.arange(40) / 1000


def init(path, inputs=(), targets=(), labels=None):
    config = path.parent / "new.yaml"
    said = write_starter([path], config, Choices(list(inputs), list(targets), labels, None))
    return load(config).studies["new"], said


def write(path, header, *columns):
    np.savetxt(path, np.column_stack(columns), "%.15g", ",", header=header, comments="")
    return path


def test_a_repeated_column_leaves_the_others(tmp_path):
    path = write(tmp_path / "1.csv", "time,ip,coil,coil,wmhd", TIME, 1 + TIME, TIME, -TIME, TIME)
    items = {item.path: item for item in contents(str(path)).items}
    assert items["ip"].ends == (1, 1.039) and "rename one" in items["coil"].remark
    signals = init(path)[0].signals
    assert list(signals.inputs) == ["ip"] and list(signals.targets) == ["wmhd"]


def test_odd_entries_leave_the_others(tmp_path):
    with h5py.File(path := tmp_path / "1.h5", "w") as file:
        file["time"], file["ip"], file["w"] = TIME, 1 + TIME, 2 * TIME
        file["cube"], file["complex"], file["empty"] = np.ones((2, 2, 40)), TIME * 1j, []
        file.create_dataset("ragged", (40,), h5py.vlen_dtype(float))[0] = [1, 2]
    assert list(init(path, targets=["w"])[0].signals.inputs) == ["ip"]


def test_labels_that_are_almost_whole(tmp_path):
    mode = np.where(TIME < 0.02, 1.0, 3.0)
    mode[19:21] += 2e-11, -2e-11
    path = write(tmp_path / "1.csv", "time,da,tiny,mode", TIME, np.sin(TIME), TIME * 1e-9, mode)
    assert [item.codes for item in contents(str(path)).items] == [[], [], ["1", "3"]]
    assert list(read_shot(path, init(path)[0].signals).labels.values) == [0] * 20 + [1] * 20


def test_a_clock_with_an_unusual_name(tmp_path):
    scipy.io.savemat(path := tmp_path / "1.mat", {"time_diag": TIME, "ne": -TIME, "T_e": 1 + TIME})
    study, said = init(path, ["ne"], ["T_e"])
    assert '"time_diag" is taken as a clock' in said
    assert_allclose(read_shot(path, study.signals).signals["ne"].time, TIME)


def test_no_sure_clock_names_the_setting(tmp_path):
    scipy.io.savemat(path := tmp_path / "1.mat", {"time_a": TIME, "time_b": 2 * TIME, "ne": -TIME})
    for inputs in (["ne"], []):
        with pytest.raises(ShotflowError, match=r"signals\.time"):
            init(path, inputs)


def test_the_columns_of_a_matrix(tmp_path):
    arrays = {"t": TIME, "coils": np.c_[TIME, 2 * TIME], "w": TIME, "te": np.ones((40, 20))}
    scipy.io.savemat(path := tmp_path / "1.mat", arrays)
    with pytest.raises(ShotflowError, match="set channel"):
        init(path, ["te"], ["w"])
    signals = read_shot(path, init(path, ["coils"], ["w"])[0].signals).signals
    assert_allclose(signals["coils_1"].values, 2 * TIME)


def test_a_long_table_with_no_clock_shows_one_shot(tmp_path):
    path = write(tmp_path / "1.csv", "shot,height", [1] * 3 + [2] * 5, np.arange(8) + 0.5)
    (height,) = contents(str(path)).items
    assert (height.shape, height.ends) == ((3,), (0.5, 2.5))


def test_a_mixed_folder_is_listed_or_remarked_on(tmp_path):
    (folder := tmp_path / "raw").mkdir()
    for shot in (1, 2, 3):
        text = write(folder / f"s{shot}.csv", "time,ip,wmhd", TIME, TIME, TIME).read_bytes()
    (folder / "s4.csv.gz").write_bytes(gzip.compress(text))
    for name in ("s5.xls", "s1.txt", "log.csv", "README.txt", "s6.png"):
        (folder / name).write_text("words")
    study, said = init(folder)
    assert study.shots.sheet.read_text().split()[1:] == [
        *(f"{shot},s{shot}.csv" for shot in (1, 2, 3)),
        "4,s4.csv.gz",
    ]
    assert said.count("left out") == 3 and all(name in said for name in ("s5.xls", "log.csv"))


def test_a_capital_t_is_a_guessed_clock_or_else_a_signal(tmp_path):
    np.savez(tmp_path / "1.npz", ip=TIME, wmhd=-TIME, T=20 + TIME)
    assert '"T" is taken as a clock' in init(tmp_path / "1.npz")[1]
    np.savez(tmp_path / "2.npz", ip=TIME, T=20 + TIME, fs=50)
    steps = {item.path: item.step for item in contents(str(tmp_path / "2.npz")).items}
    assert steps["T"] == steps["ip"] == pytest.approx(0.02)
