"""Put the guard before each of Snakemake's ways to delete a file.

Snakemake offers no hook for this that also works in a module, so all our use of its insides is
here. Each goes through `_inside`, so that a release which lacks one stops before any file is lost.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import snakemake
from snakemake.exceptions import WorkflowError
from snakemake.logging import logger

from shotflow.errors import ShotflowError
from shotflow.pipeline.custody import Custody
from shotflow.pipeline.guard import claim, make_room
from shotflow.pipeline.pipes import outlive_closed_pipes
from shotflow.pipeline.plan import Plan

_guarded: set[Plan] = set()


def _inside(owner: object, name: str) -> Any:
    if not hasattr(owner, name):
        raise WorkflowError(
            f"shotflow cannot protect your files under Snakemake {snakemake.__version__}, whose "
            f"{type(owner).__name__} has no `{name}`: install the one in envs/constraints.txt"
        )
    return getattr(owner, name)


def install_guard(workflow: Any, plan: Plan) -> None:
    """Call this as jobs are planned: by then all Snakefiles are parsed, and a dry run is known."""
    if plan in _guarded or not _inside(workflow, "is_main_process"):
        return
    _guarded.add(plan)
    _guard_deletion(workflow, plan)
    if not _inside(workflow, "executor_plugin") or _inside(workflow, "dryrun"):
        return
    if _inside(workflow.execution_settings, "no_hooks"):
        raise WorkflowError("shotflow needs its hook to protect your files: leave out --no-hooks")
    outlive_closed_pipes(logger)
    for planned in plan.folders.values():
        planned.hashes.save()
    users_hook = _inside(workflow, "_onstart")

    def on_start(log: object) -> None:
        _guard_jobs(workflow, plan)
        users_hook(log)

    workflow._onstart = on_start


def _claim(plan: Plan, slurm_job_name: str | None = None) -> None:
    try:
        claim(plan.out.absolute(), slurm_job_name)
    except ShotflowError as error:
        raise WorkflowError(str(error)) from None


def _outputs(jobs: Iterable[Any]) -> list[Path]:
    return [Path(file) for job in jobs for file in job.output]


def _keep_users_files(custodies: list[Custody], doomed: list[Path]) -> None:
    for custody in custodies:
        custody.rescue_all(doomed)
        if moved := custody.account():
            logger.warning(moved)


def _guard_jobs(workflow: Any, plan: Plan) -> None:
    """Snakemake deletes the outputs and logs of all the jobs to come, and again as each starts."""
    scheduler = _inside(workflow, "scheduler")
    start_jobs = _inside(scheduler, "run")
    slurm_job_name = None
    if workflow.executor_plugin.name == "slurm" and not workflow.touch:
        slurm_job_name = _inside(_inside(scheduler, "_executor"), "run_uuid")
    _claim(plan, slurm_job_name)

    jobs = [] if workflow.touch else list(_inside(workflow.dag, "needrun_jobs")())
    logs = [Path(file) for job in jobs for file in job.log]
    custodies = [make_room(planned) for planned in plan.folders.values()]
    _keep_users_files(custodies, _outputs(jobs) + logs)

    def keep_edits_and_start(jobs: Any, **options: Any) -> None:
        """An old output may have been edited while its job waited."""
        _keep_users_files(custodies, _outputs(jobs))
        start_jobs(jobs, **options)

    if not workflow.touch:
        scheduler.run = keep_edits_and_start


def _guard_deletion(workflow: Any, plan: Plan) -> None:
    """For `--delete-all-output`."""
    dag = _inside(workflow, "dag")
    clean = _inside(dag, "clean")

    async def keep_edits_and_clean(only_temp: bool = False, dryrun: bool = False) -> None:
        if not only_temp and not dryrun:
            _claim(plan)
            custodies = [Custody(one.folder, one.hashes) for one in plan.folders.values()]
            _keep_users_files(custodies, _outputs(dag.jobs))
        await clean(only_temp=only_temp, dryrun=dryrun)

    dag.clean = keep_edits_and_clean
