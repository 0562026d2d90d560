import re
import shlex
import sys
from pathlib import Path

from snakemake.exceptions import WorkflowError

from shotflow import ShotflowError
from shotflow.config.load import resolve
from shotflow.locations import PACKAGE
from shotflow.pipeline.folders import StudyFolder
from shotflow.pipeline.guard import claim
from shotflow.pipeline.plan import CATALOGUE, Plan
from shotflow.report.contents import read_caption


def plainly(function, *arguments):
    """Show the user's own errors without a traceback."""
    try:
        return function(*arguments)
    except ShotflowError as error:
        raise WorkflowError(str(error)) from None


def load_plan():
    files = workflow.configfiles
    return Plan(resolve(config, Path(files[-1]).parent if files else Path()))


def claim_results():
    executor = getattr(workflow.scheduler, "_executor", None)
    plainly(claim, plan, getattr(executor, "run_uuid", None))


plan = plainly(load_plan)
folder = StudyFolder(plan.out / "{study}")
ENVIRONMENT = "../../envs/environment.yaml"
if any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method):
    PYTHON = f"PYTHONPATH={shlex.quote(str(PACKAGE.parent))} python"
else:
    PYTHON = shlex.quote(sys.executable)
STAGE = f"{PYTHON} -m shotflow.pipeline.stages".replace("{", "{{").replace("}", "}}")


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
    """The command that runs a stage on its settings, shown live and kept in the log."""
    return f"{STAGE} {name} {{input.settings:q}} {options} 2>&1 | tee {{log:q}}"


def planned(find):
    """A function of the wildcards, from one that also takes their study's plan."""
    return lambda wildcards: find(plan.parts[wildcards.study], wildcards)


def settings(job):
    return planned(lambda study, wildcards: study.settings_file(job.format(**wildcards)))


def growing(amount):
    """A resource that doubles with each retry."""
    return lambda wildcards, attempt: amount * 2 ** (attempt - 1)


def training_threads(wildcards):
    study = plan.studies[wildcards.study]
    name = wildcards.get("model") or study.fits[wildcards.fit].model
    return study.study.models[name].training.threads
