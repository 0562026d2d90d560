"""What a run says as it ends: its results, or the cause of its failure."""

import re
from pathlib import Path

from shotflow.evaluation.held_out import held_out_key
from shotflow.files import read_json
from shotflow.folders import StudyFolder
from shotflow.pipeline.config import Config
from shotflow.pipeline.progress import Progress
from shotflow.state.archive_folder import ArchiveFolder
from shotflow.tasks import find_task

MOST_LINES = 15  # of an error's text
# How a log ends: with `process.run_as_process`'s message, or with the last frame of a traceback.
OWN_ERROR = re.compile(r".*^error: (.*)", re.MULTILINE | re.DOTALL)
EXCEPTION = re.compile(r'.*^  File "[^\n]*\n(?: [^\n]*\n)*(.*)', re.MULTILINE | re.DOTALL)


def _scores(folder: StudyFolder) -> list[str]:
    metrics = read_json(folder.metrics)
    held_out = held_out_key(metrics)
    headline = find_task(metrics["task"]).score.key
    scores = {"model": metrics[held_out], **metrics["baselines"]}
    name = f"{metrics['study']} (simulated)" if metrics["simulated"] else metrics["study"]
    lines = [f"{name}, {held_out} {headline}:"]
    width = max(map(len, scores))
    for scored, score in scores.items():
        value = "none" if score[headline] is None else f"{score[headline]:.4g}"
        lines.append(f"  {scored:{width}}  {value}")
    if rejected := metrics["shots"]["rejected"]:
        lines.append(f"  shots set aside: {rejected}; the report says why")
    lines += [f"  warning: {warning}" for warning in metrics["warnings"]]
    return [*lines, f"  report: {folder.report}"]


def summary(config: Config) -> str:
    """Each study's scores and report, and each archive's catalogue, after a whole run."""
    lines = []
    for name in config.studies:
        folder = StudyFolder(config.out / name)
        if folder.metrics.exists() and folder.report.exists():
            lines += _scores(folder)
    for name in config.archives:
        archive = ArchiveFolder(config.out / name)
        counts = _read(archive.log("write_catalogue")).splitlines()
        lines += [f"{name}:", *(f"  {line}" for line in counts), f"  catalogue: {archive.root}"]
    return "\n".join(lines)


def _read(log: Path) -> str:
    return log.read_text(errors="replace") if log.is_file() else ""


def _error_in(log: Path) -> str | None:
    text = _read(log)
    found = OWN_ERROR.match(text) or EXCEPTION.match(text)
    return "\n".join(found[1].strip().splitlines()[:MOST_LINES]) if found else None


def _failed_job(progress: Progress) -> str:
    """All the jobs of a cluster's group count as failed, so look for the one that says why."""
    jobs = list(progress.failed.values())
    for job in jobs:
        for log in job.logs:
            if error := _error_in(log):
                return f"{job.rule} failed: {error}\nThe job's log: {log}"
    job = jobs[0]
    cause = job.message or "it left no message. The system may have killed it for lack of memory."
    logs = "".join(f"\nThe job's log: {log}" for log in job.logs)
    return f"{job.rule} failed: {cause}{logs}"


def cause_of_failure(progress: Progress, status: int, log: Path | None) -> str:
    """`log` holds what Snakemake printed, unless the user has seen that."""
    where = f"\nThe whole run's log: {log}" if log else ""
    if progress.failed:
        return _failed_job(progress) + where
    if progress.errors:
        return progress.errors[0].strip()
    printed = _read(log).strip().splitlines() if log and status > 0 else []
    if printed:  # such as an argument that Snakemake does not know
        return printed[-1].rpartition("error: ")[2] + where
    return f"Snakemake ended with status {status}{where}"
