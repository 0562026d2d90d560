"""One run at a time in a results folder, and a clean start that loses no file of the user's."""

import atexit
import contextlib
import os
import shutil
import socket
import subprocess
import time
import uuid
from functools import cache
from pathlib import Path

import psutil
from filelock import SoftFileLock, Timeout

from shotflow.errors import ShotflowError
from shotflow.files import PARTIAL, remove, write_text
from shotflow.folders import run_folder
from shotflow.pipeline.custody import Custody
from shotflow.pipeline.folder_plan import FolderPlan

RUN_VARIABLE = "SHOTFLOW_RUN"
CANCEL_WAIT = 120  # s


def _stop_local_jobs(run: str) -> None:
    """Every process of a run inherits its token, and nothing else has it."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            inherited = process.environ()
            if inherited.get(RUN_VARIABLE) == run and "SLURM_JOB_ID" not in inherited:
                process.kill()


def _stop_cluster_jobs(name: str) -> None:
    """A dead run's jobs go on under SLURM, and would race their resubmitted twins."""
    queued = ["squeue", "--me", "--noheader", f"--name={name}"]
    subprocess.run(["scancel", "--me", f"--name={name}"], check=True)
    deadline = time.monotonic() + CANCEL_WAIT
    while subprocess.run(queued, capture_output=True, check=True).stdout.strip():
        if time.monotonic() > deadline:
            raise ShotflowError(f"SLURM has not yet ended the jobs named {name}: run again later")
        time.sleep(1)


def _held_by_zombie(lock: SoftFileLock) -> bool:
    """To filelock a killed process lives until it is reaped, which some containers never do."""
    with contextlib.suppress(psutil.Error, FileNotFoundError):
        if lock.pid and socket.gethostname() in Path(lock.lock_file).read_text().splitlines():
            return bool(psutil.Process(lock.pid).status() == psutil.STATUS_ZOMBIE)
    return False


@cache  # a workflow may use this one as a module twice
def claim(out: Path, slurm_job_name: str | None = None) -> None:
    """Hold the folder until this process ends, and stop what a dead run left running.

    The lock is a file with the holder's host and process, so it works on NFS. A holder that has
    died on this host is replaced; one on another host cannot be seen, and so never is.
    """
    folder = run_folder(out)
    folder.mkdir(parents=True, exist_ok=True)
    lock = SoftFileLock(folder / "lock", timeout=1, thread_local=False)
    if _held_by_zombie(lock):
        lock.break_lock()
    try:
        lock.acquire()
    except Timeout:
        raise ShotflowError(
            f"another run is using {out.absolute()}: wait for it. If it ran on another "
            f"machine and has died, delete {Path(lock.lock_file).absolute()}"
        ) from None
    atexit.register(lock.release)
    record = folder / "last-run"
    if record.exists():
        run, _, job_name = record.read_text().partition(" ")
        _stop_local_jobs(run)
        if job_name and shutil.which("scancel"):
            _stop_cluster_jobs(job_name)
    os.environ[RUN_VARIABLE] = uuid.uuid4().hex
    write_text(record, f"{os.environ[RUN_VARIABLE]} {slurm_job_name or ''}")


def make_room(planned: FolderPlan) -> Custody:
    """Clear a claimed folder of half-written files, and of what the config no longer asks for."""
    folder = planned.folder
    for depth in range(3):
        for leftover in list(folder.root.glob("*/" * depth + PARTIAL + "*")):
            remove(leftover)
    custody = Custody(folder, planned.hashes)
    custody.remove_all_but(planned.outputs)
    for job in list(folder.all_settings.glob("*/")):
        if job.name not in planned.jobs:
            custody.forget(job.name)
    return custody
