"""What a run shows, how it fails, and how it stops. test_reruns.py has runs to the end."""

import contextlib
import os
import pty
import signal
import subprocess
import sys
import termios
import threading
import time
from pathlib import Path

import psutil
import pytest
import yaml

from making import shotflow, study_of, write_shots
from shotflow import ShotflowError
from shotflow.pipeline.arguments import asks_for_output
from shotflow.pipeline.ending import cause_of_failure
from shotflow.pipeline.launch import run_workflow
from shotflow.pipeline.progress import Progress

COMMAND = [Path(sys.executable).with_name("shotflow"), "run", "--config", "config.yaml"]


@pytest.fixture
def stuck(tmp_path, monkeypatch):
    """A study whose first job never ends, since its simulation is so large."""
    monkeypatch.chdir(tmp_path)
    shots = {"simulate": {"count": 5000, "duration": "200 ms"}}
    config = {"studies": {"toy": {"preset": "compass-simulated", "shots": shots}}}
    Path("config.yaml").write_text(yaml.safe_dump(config))
    yield config
    for process in processes_in(tmp_path):
        process.kill()


def processes_in(folder):
    """The driver and the jobs of a run in this folder."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.cwd() == str(folder / "results"):
                found.append(process)
    return found


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def simulating():
    return any(Path("results/toy").glob(".shotflow-partial-*/*"))


def test_a_terminal_shows_a_bar_and_ctrl_c_stops_everything(stuck, tmp_path):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    with subprocess.Popen(COMMAND, stderr=terminal, start_new_session=True) as run:
        os.close(terminal)
        shown = b""
        while b"simulate_shots" not in shown:
            shown += os.read(screen, 1000)
        wait_until(simulating)
        os.killpg(run.pid, signal.SIGINT)
        with contextlib.suppress(OSError):  # how a terminal says that it has closed
            while more := os.read(screen, 1000):
                shown += more
    assert run.returncode == 130 and b"jobs |" in shown and shown.count(b"\n") == 2
    assert not processes_in(tmp_path) and not Path("results/.shotflow/lock").exists()


def test_an_interrupt_of_python_alone_stops_the_jobs(stuck, tmp_path):
    def interrupt():
        wait_until(simulating)
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        run_workflow(stuck)
    assert not processes_in(tmp_path) and not Path("results/.shotflow/lock").exists()


def test_after_kill_9_of_the_command_alone_a_rerun_takes_over(stuck, tmp_path):
    with subprocess.Popen(COMMAND) as run:
        wait_until(simulating)
        run.kill()
    stuck["studies"]["toy"]["shots"]["simulate"] = {"count": 3, "duration": "20 ms"}
    config = run_workflow(stuck, snakemake_args=["toy/simulated"])
    assert config.out == tmp_path / "results" and not processes_in(tmp_path)
    assert Path("results/toy/simulated").is_dir() and not simulating()


def test_a_failed_run_ends_with_the_jobs_own_error(tmp_path):
    study = study_of(write_shots(tmp_path / "raw"))
    study["signals"]["inputs"] = {"lihgt": {}}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump({"studies": {"toy": study}}))
    printed = shotflow(*COMMAND[1:], cwd=tmp_path, ok=False)
    cause, _, logs = printed.partition("error: ")[2].partition("\nThe job's log: ")
    job_log, whole_log = (Path(line) for line in logs.strip().split("\nThe whole run's log: "))
    assert "did you mean 'light'" in cause
    assert job_log.read_text().strip().endswith(cause.partition(" failed: ")[2])
    assert "Error in rule" in whole_log.read_text() and "Error in rule" not in printed


def test_an_error_before_any_job_is_given_bare(tmp_path):
    config = {"studies": {"toy": study_of(write_shots(tmp_path / "raw"))}}
    (tmp_path / "toy" / "dataset").mkdir(parents=True)
    with pytest.raises(ShotflowError, match=r"^/\S+/toy holds dataset, which .* for the study$"):
        run_workflow(config, out=tmp_path)
    with pytest.raises(ShotflowError, match=r"^unrecognized arguments: --no-such\n"):
        run_workflow(config, out=tmp_path, snakemake_args=["--no-such"])


@pytest.mark.parametrize(
    ("log", "cause"),
    [
        ('Traceback:\n  File "a.py", line 1, in f\n    g()\nKeyError: 3\n', "KeyError: 3"),
        ("step 1\nerror: no shots:\n  try this\n", "no shots:\n  try this"),
        ("step 1\n", "it left no message"),
    ],
)
def test_the_cause_comes_from_the_job_of_a_group_that_has_one(tmp_path, log, cause):
    progress = Progress(tmp_path)
    (tmp_path / "1.log").write_text(log)
    for job in range(3):
        failure = {"jobid": job, "rule_name": "rule", "rule_msg": None, "log": [f"{job}.log"]}
        progress.take({"event": "job_error", **failure})
    assert cause_of_failure(progress, 1, None).startswith(f"rule failed: {cause}")


def test_snakemakes_output_is_shown_where_it_is_the_point():
    for shown in ("-n", "-Fn", "-np", "--dry-run", "--list-rules", "--report", "--verbose", "-S"):
        assert asks_for_output(["--cores", "1", shown])
    assert not asks_for_output(["-c1", "-F", "-k", "--until", "fit_model", "--profile", "n"])
