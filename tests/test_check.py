"""`check` passes no config that `run` fails on."""

import pytest
import yaml
from typer.testing import CliRunner

from making import study_of, write_shots
from shotflow.cli import app


def check(folder, *options, count=10, change=None, **changes):
    study = study_of(write_shots(folder / "raw", count, change), **changes)
    config = {"out": str(folder / "results"), "studies": {"toy": study}}
    (folder / "study.yaml").write_text(yaml.safe_dump(config))
    arguments = ["check", "--config", str(folder / "study.yaml"), *options]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    return result.exit_code, result.output


def test_a_sound_study_passes_and_nothing_is_written(tmp_path):
    code, output = check(tmp_path)
    assert code == 0 and "10 shots listed, 10 tried, 10 good" in output
    assert sorted(path.name for path in tmp_path.iterdir()) == ["raw", "study.yaml"]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"models": {"m": {"family": "fats"}}}, "did you mean 'fast'?"),
        ({"models": {"m": {"params": {"widht": 3}}}}, "did you mean 'width'?"),
        ({"models": {"m": {"search": {"space": {"layers": [0]}}}}}, "layers"),
        ({"models": {"m": {"search": {"also": [{"dropuot": 0}]}}}}, "did you mean 'dropout'?"),
        ({"models": {"m": {"start_from": "nowhere"}}}, "holds no saved model"),
        ({"models": {"m": {"search": {"space": {"layers": []}}}}}, "lists no choices"),
        ({"preprocessing": {"rate": "20 kHz", "stride": "50 ms"}}, "too short for one decision"),
        ({"split": {"test": 0}}, "the test split is empty"),
        ({"count": 1}, "the test and validation split is empty"),
        (
            {
                "models": {"m": {"family": "cnn"}},
                "preprocessing": {"rate": "20 kHz", "delay": "5 ms"},
            },
            "delay under its window",
        ),
        (
            {"experiments": {"label_delay": {"models": ["fast"], "delays": ["70 us"]}}},
            "multiple of",
        ),
    ],
)
def test_what_would_fail_a_run_is_a_problem(tmp_path, changes, cause):
    code, output = check(tmp_path, **changes)
    assert code == 1 and cause in output


def test_one_odd_shot_in_many_is_found(tmp_path):
    code, output = check(tmp_path, count=60, change=lambda n, s: 1000 * s if n == 37 else s)
    assert code == 1 and "problem: shot 37: light is about" in output


def test_a_sample_says_that_it_is_one(tmp_path):
    code, output = check(tmp_path, "--shots", "5", count=30)
    assert code == 0 and "5 tried" in output and "25 shots were not read" in output


@pytest.mark.parametrize(("share", "code"), [(0.2, 0), (0, 1)])
def test_a_sample_too_small_to_split_is_no_problem_unless_the_study_is(tmp_path, share, code):
    assert check(tmp_path, "--shots", "1", split={"test": share})[0] == code


def test_a_folder_that_a_run_would_refuse_is_a_problem(tmp_path):
    (tmp_path / "results" / "toy" / "dataset").mkdir(parents=True)
    code, output = check(tmp_path)
    assert code == 1 and "which shotflow did not write" in output
