import re
import shlex
import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError

from shotflow import ShotflowError
from shotflow.pipeline.config import resolve
from shotflow.locations import PACKAGE
from shotflow.folders import StudyFolder
from shotflow.pipeline.hooks import install_guard
from shotflow.pipeline.plan import Plan
from shotflow.report.contents import read_caption
from shotflow.state.archive_folder import ArchiveFolder


def plainly(function, *arguments):
    """Show the user's own errors without a traceback."""
    try:
        return function(*arguments)
    except ShotflowError as error:
        raise WorkflowError(str(error)) from None


def load_plan():
    files = [Path(file) for file in workflow.configfiles]
    resolved = resolve(config, files[-1].parent if files else Path())
    if set("{}") & set(str(resolved.out)):
        raise ShotflowError("Snakemake reads braces in `out` as wildcards: use `shotflow run`")
    loaded = Plan(resolved, inspect=workflow.is_main_process)
    if workflow.is_main_process:
        loaded.require_safe(files)
    return loaded


plan = plainly(load_plan)
folder = StudyFolder(plan.out / "{study}")
archive_folder = ArchiveFolder(plan.out / "{study}")
# Jobs that others wait for start first, and then the long ones, so that short ones fill the gaps.
EARLY, LONG = 2, 1
ENVIRONMENT = "../../envs/environment.yaml"
if any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method):
    PYTHON = f"PYTHONPATH={shlex.quote(str(PACKAGE.parent))} python"
else:
    PYTHON = shlex.quote(sys.executable)
PIPELINE = f"{PYTHON} -m shotflow.pipeline".replace("{", "{{").replace("}", "}}")


wildcard_constraints:
    study="|".join(map(re.escape, plan.folders)),
    batch=r"\w+",
    digest=r"\w+",
    exhibit=r"\w+",
    fit=r"[^/]+_seed\d+",
    generation=r"\d+",
    job=r"[^/]+",
    model=r"[^/]+",
    number=r"\d+",


def stage(name, options):
    """The command that runs a stage on its settings, keeps its log and writes its receipt."""
    return (
        f"{PIPELINE}.stages {name} {{input.settings:q}} {options} 2>&1"
        f" | {PIPELINE}.receipts {{log:q}} {{output:q}}"
    )


def planned(find):
    """A function of the wildcards, from one that also takes their study's plan."""
    return lambda wildcards: find(plan.folders[wildcards.study], wildcards)


def settings(job):
    """A job's settings file. Every stage has one, so no job is planned without the guard."""

    def find(study, wildcards):
        install_guard(workflow, plan)
        return study.settings_file(job.format(**wildcards))

    return planned(find)


def users_files(study, paths):
    """They are `ancient`, since a job's settings follow their bytes and not their dates."""
    return [ancient(str(path)) for path in study.users_own(paths)]


def raw_files(wildcards):
    """The data folder, the sheet and the label tables, or the job that simulates them."""
    study = plan.folders[wildcards.study]
    simulated = [study.folder.simulated] if "simulate_shots" in study.jobs else []
    return simulated + users_files(study, study.raw_places) + study.lenders(study.raw_files)


def saved_models(wildcards):
    """The models that a study starts from, or that labels an archive."""
    study = plan.folders[wildcards.study]
    return users_files(study, study.model_files) + study.lenders(study.model_files)


def own_networks(wildcards):
    """The files of families such as `my_file.py:MyNet`."""
    study = plan.folders[wildcards.study]
    return users_files(study, study.network_files)


def caption(wildcards, output):
    """For `snakemake --report`. A spoiled section is about to be written again."""
    spoiled = Path(output[-1]) in plan.folders[wildcards.study].spoiled
    return "" if spoiled else read_caption(output[-1])


def growing(amount):
    """A resource that doubles with each retry."""
    return lambda wildcards, attempt: amount * 2 ** (attempt - 1)


def training_threads(wildcards):
    study = plan.studies[wildcards.study]
    name = wildcards.get("model") or study.fits[wildcards.fit].model
    return study.study.models[name].training.threads
