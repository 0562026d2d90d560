import pytest
import yaml

from making import REPO, study_of
from shotflow import ShotflowError
from shotflow.config.load import preset_names
from shotflow.files import without_secrets
from shotflow.pipeline.config import load, resolve
from shotflow.reference import reference
from shotflow.training.settings import final_settings


@pytest.mark.parametrize("budget", ["quick", "full"])
@pytest.mark.parametrize("preset", preset_names())
def test_every_preset_and_its_models_are_valid(preset, budget):
    study = load(preset=preset, budget=budget).studies[preset]
    assert type(study).model_validate_json(study.model_dump_json(exclude_unset=True)) == study
    for model in study.models.values():
        assert final_settings(study.task, model, {})[1].steps > 0


def test_the_default_config_runs_both_tasks_on_simulated_shots():
    studies = load().studies.values()
    assert {study.task for study in studies} == {"state", "response"}
    assert all(study.shots.simulate for study in studies)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"preprocessing": {"rate": "20 kHz", "windwo": "1 ms"}},
            "preprocessing.*did you mean 'window'",
        ),
        ({"preprocessing": {"rate": 20}}, "preprocessing.rate.*needs a unit"),
        ({"preprocessing": {"rate": "20 kg"}}, "cannot convert 'kg'"),
        ({"preprocessing": {"rate": "20 kHz", "delay": "70 us"}}, "delay is 1.4 samples"),
        ({"preprocessing": {"rate": "20 kHz", "log": ["ligth"]}}, "did you mean 'light'"),
        ({"preset": "compas-dalpha"}, "did you mean 'compass-dalpha'"),
        ({"experiments": {"leakage": {"models": ["fats"]}}}, "did you mean 'fast'"),
        ({"task": "response", "preprocessing": {"rate": "20 kHz"}}, "needs signals.targets"),
    ],
)
def test_errors_name_the_key_and_the_cure(changes, message):
    with pytest.raises(ShotflowError, match=message):
        resolve({"studies": {"one": study_of("raw", **changes)}})


def test_a_misspelt_model_setting_is_named():
    study = resolve({"studies": {"a": study_of("raw", models={"m": {"params": {"widht": 3}}})}})
    with pytest.raises(ShotflowError, match="did you mean 'width'"):
        final_settings("state", study.studies["a"].models["m"], {})


def test_a_study_overrides_its_preset_and_paths_follow_the_file(tmp_path):
    own = {
        "preset": "compass-simulated",
        "shots": {"data": "raw"},
        "preprocessing": {"delay": "0.1 ms"},
    }
    own["signals"] = {"inputs": {"IPR1": None}}
    (tmp_path / "c.yaml").write_text(yaml.safe_dump({"studies": {"mine": own}}))
    study = load(tmp_path / "c.yaml").studies["mine"]
    assert study.shots.data == str(tmp_path / "raw")
    assert (study.preprocessing.delay, study.preprocessing.rate) == (1e-4, 2e5)
    assert list(study.signals.inputs) == ["D_alpha", "IPR9", "IPR14", "McB2"]


def test_a_repeated_key_is_refused(tmp_path):
    (tmp_path / "c.yaml").write_text("budget: quick\nbudget: full\n")
    with pytest.raises(ShotflowError, match="line 2 repeats the key 'budget'"):
        load(tmp_path / "c.yaml")


def test_the_reference_is_current():
    assert (REPO / "docs" / "config.md").read_text() == reference(), "run `make reference`"


def test_the_conda_environment_has_the_pinned_versions():
    environment = yaml.safe_load((REPO / "envs" / "environment.yaml").read_text())
    pins = set((REPO / "envs" / "constraints.txt").read_text().lower().split())
    assert set(environment["dependencies"][-1]["pip"]) <= pins


def test_shared_files_keep_no_password_or_signature():
    given = {"data": "https://me:secret@host/shots?token=1", "note": 'a "b" at me@host?', "n": 1}
    assert without_secrets(given) == given | {"data": "https://host/shots"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_config_is_read_in_the_usual_encodings(tmp_path, encoding):
    text = "studies:\n\xa0 s:\n    preset: compass-dalpha\n    preprocessing: {delay: 200 µs}\n"
    (tmp_path / "study.yaml").write_text(text, encoding)
    assert load(tmp_path / "study.yaml").studies["s"].preprocessing.delay == 2e-4
