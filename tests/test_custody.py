"""A run deletes only what it wrote, never has its inputs among its outputs, and sees new bytes.

These tests stand in for the jobs, and so take no time; test_reruns.py has real runs.
"""

import os
import shutil

import pytest

from making import recipe, study_of, untrained, write_shots
from shotflow import ShotflowError, sources
from shotflow.files import write_text
from shotflow.models.weights import save_model
from shotflow.pipeline import hashes
from shotflow.pipeline.config import resolve
from shotflow.pipeline.guard import make_room
from shotflow.pipeline.plan import Plan
from shotflow.pipeline.receipts import write_receipt
from shotflow.pipeline.stages import PRESETS_MARK
from shotflow.shots.finding.file_state import path_state


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_shots(tmp_path / "raw", 4)
    sources.forget()


def plan_of(others=None, out=".", inspect=True, **changes):
    studies = {"toy": study_of("raw", **changes)} | (others or {})
    return Plan(resolve({"out": out, "studies": studies}), inspect)


def pretend_to_run(planned):
    """Leave what a finished run would: settings, outputs, logs and receipts."""
    for key, job in planned.jobs.items():
        write_text(planned.settings_file(key), job.settings)
    for number, (output, key) in enumerate(planned.outputs.items()):
        write_text(output if output.suffix not in ("", ".zarr") else output / "data", key)
        write_text(log := planned.folder.log(f"{key}-{number}"), "done")
        write_receipt(log, [output])
    return planned


def pending(**changes):
    planned = plan_of(**changes).folders["toy"]
    return {key for key in planned.jobs if not planned.settings_file(key).exists()}


def saved_model(folder):
    model = untrained(recipe())
    save_model(folder, model.card, model.network)
    return folder


def starting_from(folder):
    return {"fast": {"start_from": str(folder)}}


def replace_unseen(path):
    """Other bytes of the same size, with the time put back."""
    stat = path.stat()
    with path.open("r+b") as file:
        file.seek(-2, os.SEEK_END)
        file.write(b"7")
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))


@pytest.mark.parametrize("route", ["toy/dataset", "raw/../toy/dataset", "folder-link", "links"])
def test_raw_files_inside_the_outputs_are_refused_by_any_route(tmp_path, route):
    pretend_to_run(plan_of().folders["toy"])
    write_shots(tmp_path / "toy" / "dataset", 2)
    (tmp_path / "folder-link").symlink_to("toy/dataset")
    (tmp_path / "links").mkdir()
    (tmp_path / "links" / "1.csv").symlink_to("../folder-link/1.csv")
    with pytest.raises(ShotflowError, match=r"1\.csv lies inside .*toy/dataset, an output"):
        plan_of(shots={"data": route, "pattern": "{shot}.csv"}).require_safe()


def test_every_other_kind_of_input_inside_the_outputs_is_refused(tmp_path):
    folder = pretend_to_run(plan_of().folders["toy"]).folder
    write_text(sheet := folder.work / "sheet.csv", "shot\n1\n")
    labels = {"codes": ["L", "H"], "table": "toy/tables/labels.csv"}
    other = study_of("toy/figures")
    write_shots(tmp_path / "toy" / "figures", 1)
    saved_model(folder.model)
    archives = {"a": {"model": saved_model(tmp_path / "a" / "work"), "shots": {"data": "raw"}}}
    plans = {
        "sheet.csv": plan_of(shots={"data": "raw", "sheet": str(sheet)}),
        "labels.csv": plan_of(signals=study_of("")["signals"] | {"labels": labels}),
        "figures/1.csv": plan_of({"other": other}),
        "toy/model/model.json": plan_of(models=starting_from("toy")),
        "a/work/model.json": Plan(resolve({"out": ".", "archives": archives})),
    }
    for name, plan in plans.items():
        with pytest.raises(ShotflowError, match=f"{name} lies inside"):
            plan.require_safe()
    with pytest.raises(ShotflowError, match=r"config\.yaml lies inside"):
        plan_of().require_safe([folder.dataset / "config.yaml"])


def test_data_beside_the_results_and_another_studys_model_and_simulation_are_fine(tmp_path):
    plan_of(shots={"data": str(write_shots(tmp_path / "toy" / "raw"))}).require_safe()
    first = {"first": {"preset": "compass-simulated"}}
    folder = pretend_to_run(plan_of(first).folders["first"]).folder
    write_text(folder.simulated / "supervised" / "sim-1.csv", "time,light\n")
    shots = {"data": str(folder.simulated), "pattern": "*/sim-{shot}.csv"}
    plan = plan_of(first, shots=shots, models=starting_from(saved_model(folder.model)))
    plan.require_safe()
    toy = plan.folders["toy"]
    assert toy.lenders(toy.raw_files + toy.model_files) == [*folder.model_files, folder.simulated]


def test_a_folder_called_work_proves_nothing_and_an_archive_cannot_take_a_studys_folder(tmp_path):
    write_text(notes := tmp_path / "toy" / "work" / "settings" / "dataset" / "notes.json", "{}")
    with pytest.raises(ShotflowError, match="holds work, which shotflow did not write"):
        plan_of().require_safe()
    notes.unlink()
    plan_of().require_safe()
    pretend_to_run(plan_of().folders["toy"])
    archives = {"toy": {"model": saved_model(tmp_path / "m"), "shots": {"data": "raw"}}}
    with pytest.raises(ShotflowError, match="did not write"):
        Plan(resolve({"out": ".", "archives": archives})).require_safe()


def test_spoiled_outputs_rerun_their_jobs_and_an_added_file_does_not(tmp_path):
    folder = pretend_to_run(plan_of().folders["toy"]).folder
    write_text(folder.dataset / "notes.txt", "mine")
    shutil.copytree("toy", "copy/toy")
    assert pending() == pending(out="copy") == set()
    replace_unseen(folder.model_files[1])
    (folder.store("first") / "data").unlink()
    (receipt,) = folder.work.glob("receipts/compute_metrics-*")
    receipt.write_text('{"outp')
    assert pending() == {"choose_model", "ingest_shots-first", "compute_metrics"}


def test_only_unchanged_files_are_left_for_snakemake_to_delete(tmp_path):
    planned = pretend_to_run(plan_of().folders["toy"])
    folder, (log,) = planned.folder, planned.folder.root.glob("logs/write_report-*")
    mine = [folder.dataset / "notes" / "a.txt", folder.figure("data", "png"), folder.report, log]
    for path in [*mine, folder.fit("fast_seed0") / "stays.txt"]:
        write_text(path, f"my {path}")
    (folder.dataset / "link").symlink_to(tmp_path / "raw")
    custody = make_room(planned)
    custody.rescue_all([folder.dataset, folder.metrics, *mine[1:]])
    moved = custody.account()
    (kept,) = folder.kept.iterdir()
    for path in mine:
        assert (kept / path.relative_to(folder.root)).read_text() == f"my {path}"
    assert (kept / "dataset" / "link" / "1.csv").exists() and (tmp_path / "raw" / "1.csv").exists()
    assert not (kept / "metrics.json").exists() and (folder.dataset / "data").exists()
    assert (folder.fit("fast_seed0") / "stays.txt").exists()
    assert f"{kept.absolute()}: dataset/" in moved


def test_a_removed_experiment_and_model_leave_only_the_users_files(tmp_path):
    models = {"fast": {}, "leakage_net": {"family": "dense"}}
    before = plan_of(models=models, experiments={"leakage": {"models": ["leakage_net"]}})
    folder = pretend_to_run(before.folders["toy"]).folder
    write_text(folder.table("leakage", "tex"), "edited")
    write_text(folder.figure("leakage", "svg"), "mine")
    make_room(plan_of().folders["toy"])
    (kept,) = folder.kept.iterdir()
    left = {folder.figure("leakage", "svg"), kept / "tables" / "leakage.tex"}
    assert set(folder.root.rglob("*leakage*")) == left and folder.report.exists()


def test_a_folder_without_receipts_is_made_again_and_nothing_in_it_is_deleted():
    folder = pretend_to_run(plan_of(experiments={"transitions": {}}).folders["toy"]).folder
    shutil.rmtree(folder.work / "receipts")
    for job in folder.all_settings.iterdir():  # as version 0.1 named them
        job.rename(job.with_name(job.name.removeprefix("draw_")))
    (plan := plan_of()).require_safe()
    planned = plan.folders["toy"]
    assert pending() == set(planned.jobs)
    make_room(planned).rescue_all(planned.outputs)
    (kept,) = folder.kept.iterdir()
    assert (kept / "dataset" / "data").read_text() == "build_dataset"
    assert (kept / "figures" / "lh_rules.png").exists() and not list(folder.root.glob("figures/*"))


@pytest.mark.parametrize("most_hashed", [hashes.MOST_HASHED, 0])
@pytest.mark.parametrize("changed", ["raw/1.csv", "labels.csv", "link"])
def test_other_bytes_of_the_same_size_and_time_are_read_again(
    tmp_path, monkeypatch, changed, most_hashed
):
    monkeypatch.setattr(hashes, "MOST_HASHED", most_hashed)
    monkeypatch.setattr(hashes, "CLOCK_TICK", 0)
    write_text(tmp_path / "labels.csv", "shot,start,end,state\n1,0,1,L\n")
    for name in "ab":
        shutil.copy2("raw/2.csv", name)
    replace_unseen(tmp_path / "b")
    (link := tmp_path / "raw" / "5.csv").symlink_to("../a")
    signals = study_of("")["signals"] | {"labels": {"codes": ["L", "H"], "table": "labels.csv"}}
    pretend_to_run(plan_of(signals=signals).folders["toy"]).hashes.save()
    watched = str(link if changed == "link" else tmp_path / changed)
    state = path_state(watched)
    assert pending(signals=signals) == set()
    if changed == "link":
        link.unlink()
        link.symlink_to("../b")
    else:
        replace_unseen(tmp_path / changed)
    assert pending(signals=signals) == {"ingest_shots-first"} and path_state(watched) != state


def test_the_same_bytes_rerun_nothing_and_only_a_touched_file_is_hashed_again(monkeypatch):
    monkeypatch.setattr(hashes, "CLOCK_TICK", 0)
    pretend_to_run(plan_of().folders["toy"]).hashes.save()
    os.utime("raw/3.csv", (1, 1))
    hashed, sha256 = [], hashes.sha256
    monkeypatch.setattr(hashes, "sha256", lambda path: hashed.append(path.name) or sha256(path))
    assert pending() == set() and hashed == ["3.csv"]


def test_a_cluster_node_takes_the_drivers_plan_whatever_has_changed_since(tmp_path):
    driver = pretend_to_run(plan_of().folders["toy"])
    replace_unseen(tmp_path / "raw" / "1.csv")
    replace_unseen(driver.folder.report)
    assert plan_of(inspect=False).targets(["toy"])[-len(driver.jobs) :] == [
        str(driver.settings_file(key)) for key in driver.jobs
    ]


def test_a_new_torch_trains_again_without_its_checkpoints_and_reads_nothing_again(monkeypatch):
    def codes(planned):
        return {planned.jobs[key].settings for key in ("run_trial-fast", "fit_model-fast_seed0")}

    before, version = pretend_to_run(plan_of().folders["toy"]), sources.library_version
    monkeypatch.setattr(sources, "library_version", lambda n: "99" if n == "torch" else version(n))
    sources.forget()
    assert {"run_trial-fast", "fit_model-fast_seed0"} <= pending()
    assert not pending() & {"ingest_shots-first", "build_dataset"}
    assert codes(plan_of().folders["toy"]).isdisjoint(codes(before))


def test_a_new_parent_builds_the_dataset_again(tmp_path):
    models = starting_from(parent := saved_model(tmp_path / "parent"))
    planned = pretend_to_run(plan_of(models=models).folders["toy"])
    assert planned.users_own(planned.model_files) == sorted(parent.iterdir())
    replace_unseen(parent / "weights.safetensors")
    assert "build_dataset" in pending(models=models)


@pytest.mark.parametrize("text", ["<presets>", PRESETS_MARK])
def test_no_text_of_the_users_is_taken_for_the_presets_folder(text):
    assert (
        PRESETS_MARK not in plan_of(description=text).folders["toy"].jobs["write_report"].settings
    )
