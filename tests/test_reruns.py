"""A change reruns just what depends on it, and the workflow minds other people's files."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml

from making import REPO, shotflow, study_of, write_shots
from shotflow import sources
from shotflow.files import atomic
from shotflow.pipeline.config import load, resolve
from shotflow.pipeline.plan import Plan


def write_config(folder, **changes):
    study = study_of(folder / "raw", **changes)
    study["description"] = "<script>alert(1)</script> {x} $(touch ran) 'quoted'"
    study["shots"]["batch"] = 3
    (folder / "config.yaml").write_text(yaml.safe_dump({"studies": {"toy": study}}))


def run(folder, *extra, ok=True):
    return shotflow("run", "--config", "config.yaml", "--", *extra, cwd=folder, ok=ok)


def pending(folder):
    """How many jobs of each rule a run would start."""
    counts = dict(re.findall(r"^([a-z_]+) +(\d+)$", run(folder, "--dry-run"), re.M))
    return {
        rule: int(n)
        for rule, n in counts.items()
        if rule not in ("all", "total", "record_settings")
    }


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("toy")
    write_shots(folder / "raw", 12)
    (folder / "raw" / "5.csv").write_text("time,<b>light</b>\n0,1\n1,2\n")
    write_config(folder)
    (folder / "printed").write_text(run(folder))
    return folder


@pytest.fixture
def toy(finished):
    """The finished run, with its config and raw files put back afterwards."""
    files = {path: (path.read_bytes(), path.stat()) for path in (finished / "raw").iterdir()}
    yield finished
    write_config(finished)
    for path in (finished / "raw").iterdir():
        path.unlink()
    for path, (content, stat) in files.items():
        path.write_bytes(content)
        os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))


def test_a_run_prints_a_few_lines_and_ends_with_its_scores_and_its_report(finished):
    lines, study = (finished / "printed").read_text().splitlines(), finished / "results" / "toy"
    score = json.loads((study / "metrics.json").read_text())["test"]["macro_f1"]
    assert len(lines) < 30 and ["model", f"{score:.4g}"] in [line.split() for line in lines]
    assert f"  report: {study / 'report.html'}" in lines
    assert run(finished, "--rulegraph").startswith("digraph")


def test_users_text_stays_text_and_rejected_shots_are_listed(finished):
    page = (finished / "results" / "toy" / "report.html").read_text()
    assert "&lt;script&gt;alert(1)" in page and "<b>light</b>" not in page and "5.csv" in page
    assert not list(finished.rglob("ran"))


def test_more_trials_run_only_the_new_ones(toy):
    models = study_of("")["models"]
    models["fast"]["search"]["trials"] = 3
    write_config(toy, models=models)
    jobs = pending(toy)
    assert (jobs["run_trial"], jobs["propose_trials"]) == (2, 1)
    assert not jobs.keys() & {"ingest_shots", "build_dataset", "fit_baselines"}


@pytest.mark.parametrize("shot", [2, 13])
def test_a_changed_or_new_shot_ingests_its_batch_alone(toy, tmp_path, shot):
    shutil.copy(
        write_shots(tmp_path, 13, lambda _, signal: 2 * signal) / f"{shot}.csv", toy / "raw"
    )
    assert len(list(toy.glob("results/toy/stores/*.zarr"))) > 1 == pending(toy)["ingest_shots"]


def test_without_snakemakes_metadata_nothing_reruns_and_a_change_still_does(toy):
    shutil.rmtree(toy / "results" / ".snakemake")
    assert pending(toy) == {}
    write_config(toy, preprocessing={"rate": "20 kHz", "delay": "0 us"})
    assert "build_dataset" in (jobs := pending(toy)) and "ingest_shots" not in jobs


def test_a_lost_figure_is_drawn_again_with_the_report_alone(toy):
    (toy / "results" / "toy" / "figures" / "confusion.pdf").unlink()
    assert pending(toy) == {"draw_exhibit": 1, "write_report": 1}
    run(toy)


def test_damage_is_mended_and_the_users_files_are_kept_although_the_pipe_closes(toy):
    study = toy / "results" / "toy"
    weights, notes = study / "model" / "weights.safetensors", study / "dataset" / "notes.txt"
    sound = weights.read_bytes()
    weights.write_bytes(sound[:-64] + bytes(64))
    notes.write_text("mine")
    for edited in ("figures/scores.png", "logs/write_report.log", "work/sections/data.json"):
        (study / edited).write_text("edited")
    before = {file: file.stat().st_mtime_ns for file in study.rglob("*")}
    assert "choose_model" in (jobs := pending(toy)) and "build_dataset" not in jobs
    assert {file: file.stat().st_mtime_ns for file in study.rglob("*")} == before
    command = [sys.executable, "-c", "from shotflow.cli import main; main()", "run"]
    command += ["--config", "config.yaml"]
    with subprocess.Popen(
        command, cwd=toy, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as job:
        assert any(b"are now kept in" in line for line in job.stdout)
        job.stdout.close()
        (study / "report.html").write_text("edited")  # while its job waits for the others
        assert job.wait(300) == 0
    (kept,) = (study / "kept").iterdir()
    assert weights.read_bytes() == sound and notes.read_text() == "mine"
    for edited in ("figures/scores.png", "logs/write_report.log", "report.html"):
        assert (kept / edited).read_text() == "edited"
    assert "Nothing to be done" in run(toy)


@pytest.mark.parametrize(
    ("edited", "stages"),
    [
        ("state/exhibits/confusion.py", {"draw_exhibit-confusion"}),
        ("state/baselines.py", {"fit_baselines"}),
        ("state/realtime/stream.py", set()),
        ("state/realtime/fast_stepper.py", set()),
        ("shots/readers/csv.py", {"ingest"}),
    ],
)
def test_an_edit_to_the_source_reruns_its_own_stage(tmp_path, monkeypatch, edited, stages):
    config = resolve({"out": tmp_path / "out", "studies": {"toy": study_of(write_shots(tmp_path))}})

    def digests():
        sources.forget()
        return {key: job.digest for key, job in Plan(config).studies["toy"].jobs.items()}

    before = digests()
    copy = shutil.copytree(
        sources.PACKAGE, tmp_path / "reinstalled", ignore=shutil.ignore_patterns("__pycache__")
    )
    monkeypatch.setattr(sources, "PACKAGE", copy)
    assert digests() == before
    with (copy / edited).open("a") as file:
        file.write("EDITED = True\n")
    changed = {key for key, value in digests().items() if before[key] != value}
    sources.forget()
    assert {re.sub("^ingest_shots-.*", "ingest", key) for key in changed} == stages


def test_deleting_all_output_keeps_the_users_files(finished, tmp_path):
    shutil.copytree(finished / "results", tmp_path / "results", ignore=lambda *_: ["kept"])
    study = tmp_path / "results" / "toy"
    mine = ["dataset/notes.txt", "tables/scores.tex"]
    for name in mine:
        (study / name).write_text(name)
    command = ["run", "--config", finished / "config.yaml", "--out", study.parent, "--"]
    assert "Would delete" in shotflow(*command, "--delete-all-output", "--dry-run")
    assert not (study / "kept").exists()
    assert "are now kept in" in shotflow(*command, "--delete-all-output")
    (kept,) = (study / "kept").iterdir()
    assert sorted(file.read_text() for file in kept.glob("*/*")) == mine
    assert not (study / "dataset").exists() and not (study / "report.html").exists()


@pytest.mark.parametrize("gone", ["dag.DAG.clean", "scheduling.job_scheduler.JobScheduler.run"])
def test_a_snakemake_whose_insides_have_changed_stops_before_any_job(tmp_path, gone):
    code = f"import snakemake.cli, snakemake.workflow; del snakemake.{gone}; snakemake.cli.main()"
    command = [sys.executable, "-c", code, "--snakefile", REPO / "Snakefile", "--cores", "1"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode and "cannot protect your files" in done.stderr
    assert not list(tmp_path.glob("results/*/logs"))


def test_the_plan_lists_just_what_the_rules_write(tmp_path):
    """An output that it missed would be removed as no longer wanted."""
    printed = shotflow("run", "--config", REPO / "tests/tiny.yaml", "--out", tmp_path, "--", "-n")
    written = set(", ".join(re.findall(r"^    output: (.*)", printed, re.M)).split(", "))
    folders = Plan(load(REPO / "tests/tiny.yaml", out=tmp_path)).folders.values()
    listed = {str(path.relative_to(tmp_path)) for planned in folders for path in planned.outputs}
    assert {path for path in written if "/work/settings/" not in path} == listed


def test_a_folder_of_someone_elses_is_refused(tmp_path):
    write_config(tmp_path)
    write_shots(tmp_path / "raw")
    (notes := tmp_path / "results" / "toy" / "dataset").mkdir(parents=True)
    assert "did not write" in run(tmp_path, ok=False) and notes.exists()


def test_a_study_named_like_the_folder_of_its_raw_files_is_refused(tmp_path):
    raw = write_shots(tmp_path / "toy" / "dataset")
    (tmp_path / "toy" / "work").mkdir()
    (tmp_path / "config.yaml").write_text(yaml.safe_dump({"studies": {"toy": study_of(raw)}}))
    printed = shotflow("run", "--config", "config.yaml", "--out", ".", cwd=tmp_path, ok=False)
    assert "1.csv lies inside" in printed and len(list(raw.iterdir())) == 10


def test_a_live_runs_lock_holds_and_a_dead_runs_does_not(toy):
    holder = "import sys, filelock\nwith filelock.SoftFileLock(sys.argv[1]): input('held\\n')"
    lock = toy / "results" / ".shotflow" / "lock"
    (toy / "results" / "toy" / "report.html").unlink()
    with subprocess.Popen(
        [sys.executable, "-c", holder, lock], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as live:
        live.stdout.readline()
        assert "another run is using" in run(toy, ok=False)
        live.kill()  # and not yet reaped
        assert lock.exists() and "report:" in run(toy)


def test_a_full_disk_is_a_clear_error_and_leaves_no_output(toy, tmp_path):
    (settings,) = (toy / "results" / "toy" / "work" / "settings" / "ingest_shots-first").glob(
        "*.json"
    )
    stage = [
        sys.executable,
        "-m",
        "shotflow.pipeline.stages",
        "ingest_shots",
        settings,
        "--out",
        tmp_path / "s.zarr",
    ]
    done = subprocess.run(
        ["bash", "-c", 'ulimit -f 4; exec "$@"', "-", *stage], capture_output=True, text=True
    )
    assert done.stderr.startswith("error: ") and "too large" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_failed_write_keeps_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError), atomic(tmp_path / "a") as partial:
        partial.write_text("half")
        raise OSError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_workflow_is_a_snakemake_module(finished, tmp_path):
    study = study_of(finished / "raw")
    lines = [
        "module flow:",
        f"    snakefile: {str(REPO / 'Snakefile')!r}",
        f"    config: {{'studies': {{'toy': {study!r}}}}}",
    ]
    (tmp_path / "Snakefile").write_text("\n".join([*lines, "use rule * from flow as flow_*\n"]))
    command = [sys.executable, "-m", "snakemake", "results/toy/metrics.json", "--cores", "1"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    ours, theirs = (folder / "results" / "toy" / "metrics.json" for folder in (tmp_path, finished))
    assert ours.read_text() == theirs.read_text()
    ours.write_text("edited")
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert ours.read_text() == theirs.read_text()
    assert [file.read_text() for file in ours.parent.glob("kept/*/*")] == ["edited"]
