import numpy as np
import pytest
from typer.testing import CliRunner

from shotflow.cli import app
from shotflow.errors import ShotflowError
from shotflow.pipeline.config import load


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    return result.exit_code, result.output


@pytest.fixture
def raw(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "my: shots #1").mkdir()
    for shot in (101, 102, 103):
        rows = [
            f"{1000 + at / 10:.1f};{np.sin(at):.3f};{shot + at};{'LH'[at > 50]}"
            for at in range(100)
        ]
        (folder / f"v2_{shot}.csv").write_text("\n".join(["Time;D: $alpha;Ip [kA];mode", *rows]))
    return folder


def test_inspect(raw, tmp_path):
    (tmp_path / "v2_101.png").write_text("mine")
    _, output = run("inspect", raw / "v2_101.csv", "--plot")
    rows = [" ".join(line.split()) for line in output.splitlines()]
    assert rows[2] == "Ip kA 100 101 to 200 Time 1000 to 1009.9 (no unit) 0.1"
    assert rows[3].startswith("mode 100 H, L")
    assert (tmp_path / "v2_101.png").read_text() == "mine"
    assert (tmp_path / "v2_101-1.png").read_bytes().startswith(b"\x89PNG")


def test_init_writes_a_config_that_checks(raw, tmp_path):
    assert 'time_unit: "ms" # GUESS' in run("init", raw)[1]
    study = load(tmp_path / "study.yaml").studies["study"]
    assert study.signals.labels.classes == ("L", "H") and study.preprocessing.rate == 1e4
    assert (tmp_path / "study-shots.csv").read_text().startswith("shot,file\n101,v2_101.csv\n")
    code, output = run("check", "--config", "study.yaml")
    assert code == 0 and "classes: L 51.0%, H 49.0%" in output
    with pytest.raises(ShotflowError, match="exists already"):
        run("init", raw)
    run("init", *raw.iterdir(), "--out", "other", "--target", "ip")
    assert list(load(tmp_path / "other" / "study.yaml").studies["study"].signals.targets) == ["Ip"]


def test_check_reports_all_problems_at_once(raw):
    run("init", raw)
    (raw / "v2_101.csv").unlink()
    (raw / "v2_102.csv").write_text("")
    file = raw / "v2_103.csv"
    file.write_text(file.read_text().replace("[kA]", "[V]").replace(";H", ";X"))
    code, output = run("check", "--config", "study.yaml")
    assert code == 1
    for cause in ("1 of 3 files are missing", "file is empty", "Ip: its unit", "the code 'X'"):
        assert cause in output
