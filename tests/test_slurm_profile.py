"""What the SLURM profile would ask of a node, from a dry run that needs no cluster."""

import re
import subprocess
import sys

import yaml

from making import REPO

SHOW_REQUESTS = """
from snakemake import cli, jobs, resources

def show(group):
    layers, limits = group.toposorted, group.global_resources
    asked = resources.GroupResources.basic_layered(layers, limits, run_local=False)
    print("asks", asked["_cores"], asked["mem_mb"])

jobs.GroupJob.log_info = show
cli.main()
"""


def test_no_group_asks_for_more_than_one_of_its_jobs_does(tmp_path):
    profile = yaml.safe_load((REPO / "workflow/profiles/slurm/config.yaml").read_text())
    del profile["executor"]
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(profile))
    command = [sys.executable, "-c", SHOW_REQUESTS, "--snakefile", REPO / "Snakefile", "--dry-run"]
    command += ["--workflow-profile", tmp_path, "--cores", "1000"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert set(re.findall(r"^asks (\d+) (\d+)$", done.stdout, re.M)) == {("1", "2000")}
