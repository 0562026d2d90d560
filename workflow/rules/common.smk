import re
import shlex
import sys
from functools import cache
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.logging import logger

from shotflow import ShotflowError
from shotflow.config.load import resolve
from shotflow.locations import PACKAGE
from shotflow.folders import CATALOGUE, StudyFolder
from shotflow.pipeline.guard import claim, make_room
from shotflow.pipeline.pipes import outlive_closed_pipes
from shotflow.pipeline.plan import Plan
from shotflow.report.contents import read_caption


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


def start_run():
    """Snakemake deletes a job's outputs and log before it starts, so this must come first."""
    executor = getattr(workflow.scheduler, "_executor", None)
    plainly(claim, plan.out.absolute(), getattr(executor, "run_uuid", None))
    jobs = [] if workflow.touch else workflow.dag.needrun_jobs()
    doomed = [Path(file) for job in jobs for file in (*job.output, *job.log)]
    custodies = [make_room(part, doomed) for part in plan.parts.values()]
    start_jobs = workflow.scheduler.run

    def keep_edits_and_start(jobs, **options):
        """An old output may have been edited while its job waited."""
        for custody in custodies:
            custody.rescue_all(Path(file) for job in jobs for file in job.output)
            if moved := custody.account():
                logger.warning(moved)
        start_jobs(jobs, **options)

    for moved in filter(None, (custody.account() for custody in custodies)):
        logger.warning(moved)
    if not workflow.touch:
        workflow.scheduler.run = keep_edits_and_start


@cache
def guard_run():
    """Put `start_run` before any `onstart`, which Snakemake would ignore in a module.

    Call this as the jobs are planned: by then all Snakefiles are parsed, and a dry run is known.
    """
    if not workflow.is_main_process or not workflow.executor_plugin or workflow.dryrun:
        return
    if workflow.execution_settings.no_hooks:
        raise WorkflowError("shotflow needs its hook to protect your files: leave out --no-hooks")
    outlive_closed_pipes(logger)
    for part in plan.parts.values():
        part.hashes.save()
    users_hook = workflow._onstart

    def hook(log):
        start_run()
        users_hook(log)

    workflow._onstart = hook


plan = plainly(load_plan)
folder = StudyFolder(plan.out / "{study}")
ENVIRONMENT = "../../envs/environment.yaml"
if any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method):
    PYTHON = f"PYTHONPATH={shlex.quote(str(PACKAGE.parent))} python"
else:
    PYTHON = shlex.quote(sys.executable)
PIPELINE = f"{PYTHON} -m shotflow.pipeline".replace("{", "{{").replace("}", "}}")


wildcard_constraints:
    study="|".join(map(re.escape, plan.parts)),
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
    return lambda wildcards: find(plan.parts[wildcards.study], wildcards)


def settings(job):
    """A job's settings file. Every stage has one, so no job is planned without the guard."""

    def find(study, wildcards):
        guard_run()
        return study.settings_file(job.format(**wildcards))

    return planned(find)


def caption(wildcards, output):
    """For `snakemake --report`. A spoiled section is about to be written again."""
    spoiled = Path(output[-1]) in plan.parts[wildcards.study].spoiled
    return "" if spoiled else read_caption(output[-1])


def growing(amount):
    """A resource that doubles with each retry."""
    return lambda wildcards, attempt: amount * 2 ** (attempt - 1)


def training_threads(wildcards):
    study = plan.studies[wildcards.study]
    name = wildcards.get("model") or study.fits[wildcards.fit].model
    return study.study.models[name].training.threads
