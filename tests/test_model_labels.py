"""Label an archive, then train on its intervals: no score against a model passes for a test."""

import numpy as np
import pandas as pd
import pytest

from making import checked, dataset_of, study_of, write_shots
from shotflow.config.experiments import Fit
from shotflow.config.shots import Shots
from shotflow.evaluation.baselines import fit_baselines
from shotflow.evaluation.choose import choose_model
from shotflow.evaluation.evaluate import compute_metrics, score_model
from shotflow.files import read_json, write_json
from shotflow.folders import StudyFolder
from shotflow.report.exhibit import draw_exhibit
from shotflow.report.page import write_report
from shotflow.state.archive import label_batch
from shotflow.state.catalogue import write_catalogue
from shotflow.tasks import open_dataset
from shotflow.training.runs import run

FIT = Fit(model="fast")


def trained(raw, root, **changes):
    (study, _), folder = dataset_of(raw, root, **changes), StudyFolder(root)
    run(folder.dataset, study.models["fast"], {}, FIT, 0, folder.fit(FIT.name))
    choose_model("toy", [folder.fit(FIT.name)], folder.dataset, folder.model)
    return folder


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    root = tmp_path_factory.mktemp("archive")
    raw = write_shots(root / "raw")
    label_batch(trained(raw, root / "first").model, "", Shots(data=str(raw)), root / "part")
    write_catalogue([root / "part"], root)
    return root


def retrained(archive, root, added_rows):
    """A study of the model's intervals and these rows, from its raw files to its report."""
    table = root / "corrected.csv"
    table.write_text((archive / "intervals.csv").read_text() + added_rows)
    signals = study_of("")["signals"] | {"labels": {"table": str(table), "codes": ["L", "H"]}}
    folder = trained(archive / "raw", root, signals=signals)
    rows, baselines = folder.rows("model"), folder.rows("baselines")
    score_model(folder.model, folder.dataset, rows)
    fit_baselines(0, folder.dataset, baselines)
    fits = [folder.fit(FIT.name)]
    compute_metrics("toy", fits, folder.model, rows, baselines, folder.dataset, folder.metrics)
    exhibits, study = ["confusion", "learning_curves"], checked(study_of(archive / "raw"))
    for name in exhibits:
        draw_exhibit(name, root, study)
    write_json(folder.provenance, {"versions": {}})
    write_report(study, exhibits, root)
    return folder, read_json(folder.metrics)


@pytest.mark.parametrize("added_rows", ["", "7,0.002,0.0025,H,1,Ann\n"])
def test_a_models_labels_give_agreement_even_with_a_correction(archive, tmp_path, added_rows):
    folder, metrics = retrained(archive, tmp_path, added_rows)
    assert metrics.keys().isdisjoint({"test", "validation"})
    assert metrics["agreement"]["macro_f1"] > 0.8
    page = folder.report.read_text()
    assert "agreement macro F1" in page and "test macro F1" not in page
    assert "agreement" in pd.read_csv(folder.table("confusion", "csv"))["scores"][0]


def test_the_test_is_of_peoples_labels_alone(archive, tmp_path):
    rows = "2,0.000025,0.002525,L,1,Ann\n2,0.002525,0.005025,H,1,Ann\n"
    folder, metrics = retrained(archive, tmp_path, rows)
    (shot,) = open_dataset(folder.dataset).test
    assert shot.name == "2" and shot.labels.tolist() == [-1] + [0] * 50 + [1] * 50 + [-1] * 199
    assert np.sum(metrics["test"]["confusion"], axis=1).tolist() == [50, 50]
    assert "validation" not in metrics and "leave out the 67%" in metrics["warnings"][-1]
    assert "scores" not in pd.read_csv(folder.table("confusion", "csv"))
    assert "agreement" in pd.read_csv(folder.table("learning_curves", "csv"))["scores"][0]
