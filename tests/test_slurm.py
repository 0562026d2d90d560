"""The default workflow on a real one-node SLURM, on loopback in its own network namespace.

Opt in with SHOTFLOW_TEST_SLURM=1, as root, with the `slurm` extra and Debian's
`slurmctld slurmd slurm-client munge iproute2`.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml

from making import REPO

pytestmark = pytest.mark.skipif(
    not os.environ.get("SHOTFLOW_TEST_SLURM"), reason="set SHOTFLOW_TEST_SLURM=1"
)
CONF = Path("/etc/slurm/slurm.conf")  # the plugin drops SLURM_CONF
SETTINGS = """ClusterName=test
SlurmctldHost={host}(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket
SlurmUser=root
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
MinJobAge=600
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=64000
PartitionName=main Nodes={host} Default=YES State=UP
"""


def wait_for(condition, seconds=600):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.2)
    return found


@pytest.fixture
def cluster(tmp_path):
    """The prefix that runs a command inside the cluster's namespace."""
    assert not CONF.exists(), f"{CONF} belongs to another cluster"
    with ExitStack() as stack:

        def daemon(*command):
            log = stack.enter_context((tmp_path / "daemons.log").open("a"))
            process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            stack.callback(process.terminate)
            return process

        holder = Path(f"/proc/{daemon('unshare', '--net', 'sleep', 'infinity').pid}/ns/net")
        wait_for(lambda: holder.readlink() != Path("/proc/self/ns/net").readlink())
        inside = ["nsenter", f"--net={holder}"]
        for setup in ("link set lo up", "addr add 127.0.0.2/8 dev lo"):
            subprocess.run([*inside, "ip", *setup.split()], check=True)
        CONF.write_text(SETTINGS.format(host=socket.gethostname().split(".")[0], folder=tmp_path))
        stack.callback(CONF.unlink)
        (tmp_path / "munge.key").write_bytes(os.urandom(64))
        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        daemon(
            *inside,
            "munged",
            "-F",
            "-f",
            *(f"--{k}={tmp_path}/munge.{v}" for k, v in files.items()),
        )
        wait_for((tmp_path / "munge.socket").exists, 20)
        daemon(*inside, "slurmctld", "-D")
        daemon(*inside, "slurmd", "-D")
        wait_for(
            lambda: b"idle" in subprocess.run([*inside, "sinfo"], capture_output=True).stdout, 60
        )
        stack.callback(subprocess.run, [*inside, "scancel", "--me"])
        yield inside


def test_the_workflow_survives_a_cancelled_job_and_a_killed_driver(cluster, tmp_path):
    profile = yaml.safe_load((REPO / "workflow/profiles/slurm/config.yaml").read_text())
    profile |= {"slurm-status-command": "squeue", "slurm-no-account": True}
    profile |= {"slurm-init-seconds-before-status-checks": 2, "seconds-between-status-checks": 2}
    (tmp_path / "profile").mkdir()
    (tmp_path / "profile" / "config.yaml").write_text(yaml.safe_dump(profile))
    config = yaml.safe_load((REPO / "config.yaml").read_text())
    config["studies"]["state"]["models"] = {"fast": {"training": {"checkpoint_every": "1 s"}}}
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    command = [
        *cluster,
        Path(sys.executable).with_name("shotflow"),
        "run",
        "--config",
        "config.yaml",
    ]
    command += ["--", "--workflow-profile", "profile"]
    log = tmp_path / "results" / "state" / "logs" / "fit_model-fast_seed0.log"

    def start():
        with (tmp_path / "driver.log").open("a") as out:
            return subprocess.Popen(command, cwd=tmp_path, stdout=out, stderr=out)

    def training_job(driver, progress):
        wait_for(
            lambda: driver.poll() is not None or (log.exists() and progress in log.read_text()), 900
        )
        assert driver.poll() is None, (tmp_path / "driver.log").read_text()[-3000:]
        jobs = subprocess.check_output([*cluster, "squeue", "-h", "-o", "%i %k"], text=True)
        return next(
            line.split()[0] for line in jobs.splitlines() if "fit_model_wildcards_state" in line
        )

    driver = start()
    try:
        subprocess.run([*cluster, "scancel", training_job(driver, "step 180/")], check=True)
        orphan = training_job(driver, "resumes at step")
        driver.kill()
        driver.wait()
        driver = start()
        assert driver.wait(1200) == 0, (tmp_path / "driver.log").read_text()[-3000:]
    finally:
        driver.kill()
    assert "CANCELLED" in subprocess.check_output(
        [*cluster, "scontrol", "show", "job", orphan], text=True
    )
    assert "resumes at step" in log.read_text()
    for study in ("state", "response"):
        assert (tmp_path / "results" / study / "report.html").exists()
    metrics = json.loads((tmp_path / "results" / "state" / "metrics.json").read_text())
    assert metrics["test"]["macro_f1"] > metrics["baselines"]["boosted_trees"]["macro_f1"]
    shutil.rmtree(tmp_path / "results")
