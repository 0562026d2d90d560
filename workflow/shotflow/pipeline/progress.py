"""How far a run has come, from Snakemake's log records, and two ways to show it."""

import logging
import sys
import time
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

logger = logging.getLogger(__name__)

UNCOUNTED = ("record_settings", "all", "label_archives")  # these rules take no time
LINES = 10  # about as many plain lines cover a run
LONGEST_SILENCE = 60  # s, or a tenth of the time so far if that is longer


@dataclass(frozen=True)
class Job:
    rule: str
    logs: list[Path]
    message: str | None = None
    """What the executor says of a failure, such as the state of a SLURM job."""


class Progress:
    def __init__(self, out: Path) -> None:
        self.out = out
        self.started = False
        """Whether Snakemake set out to run jobs, as it does not for an option such as --dag."""
        self.planned: dict[str, int] = {}
        """The number of jobs of each rule."""
        self.done = 0
        self.running: dict[int, Job] = {}
        self.failed: dict[int, Job] = {}
        self.errors: list[str] = []

    @property
    def total(self) -> int:
        left_out = (*UNCOUNTED, "total")
        return sum(count for rule, count in self.planned.items() if rule not in left_out)

    def take(self, record: dict[str, Any]) -> str | None:
        """Note a record from `driver`. Returns what the user should be told at once, if any."""
        match record["event"]:
            case "workflow_started":
                self.started = True
            case "run_info":
                self.planned = record["stats"]
            case "job_info" if record["rule_name"] not in UNCOUNTED:
                self.running[record["jobid"]] = self._job(record)
            case "job_finished":
                self.failed.pop(record["job_id"], None)  # a retry has worked
                if self.running.pop(record["job_id"], None):
                    self.done += 1
            case "job_error":
                self.running.pop(record["jobid"], None)
                self.failed[record["jobid"]] = self._job(record)
                if self.running and len(self.failed) == 1:
                    return f"A job of {record['rule_name']} failed. Other jobs are still running."
            case "error":
                self.errors.append(record["text"])
            case "warning":
                return str(record["text"])
        return None

    def _job(self, record: dict[str, Any]) -> Job:
        logs = [self.out / log for log in record["log"]]
        return Job(record["rule_name"], logs, record.get("rule_msg"))

    def activity(self) -> str:
        """The rules that are running, such as `run_trial (2), fit_baselines`."""
        counts = Counter(job.rule for job in self.running.values())
        return ", ".join(rule if n == 1 else f"{rule} ({n})" for rule, n in counts.items())


class Display:
    """Shows nothing, for when Snakemake's own output is shown."""

    def update(self, progress: Progress) -> None:
        """Called after each record, and at least once a second."""

    def warn(self, text: str) -> None:
        pass

    def close(self) -> None:
        pass


class PlainLines(Display):
    """A few lines, for a log file or a pipe."""

    def __init__(self) -> None:
        self.began = self.last_time = time.monotonic()
        self.last_share = -1

    def update(self, progress: Progress) -> None:
        if not progress.running:
            return
        now = time.monotonic()
        share = LINES * progress.done // progress.total
        overdue = now - self.last_time > max(LONGEST_SILENCE, (now - self.began) / 10)
        if share > self.last_share or overdue:
            self.last_share, self.last_time = share, now
            minutes, seconds = divmod(int(now - self.began), 60)
            counted = f"{progress.done} of {progress.total} jobs done"
            logger.info(f"[{minutes}:{seconds:02}] {counted}; running {progress.activity()}")

    def warn(self, text: str) -> None:
        logger.warning(text)


class Bar(Display):
    """A bar with a running clock, for a terminal or a notebook."""

    def __init__(self) -> None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a notebook without ipywidgets gets the text bar
            from tqdm.auto import tqdm
        # Jobs differ too much in length for an estimate of the time left.
        layout = "{n_fmt}/{total_fmt} jobs |{bar}| {elapsed} {desc:<40.40}"
        self.bar = tqdm(desc="planning", bar_format=layout, miniters=0)

    def update(self, progress: Progress) -> None:
        if progress.total:
            if self.bar.total != progress.total:
                self.bar.reset(progress.total)
            self.bar.set_description_str(progress.activity(), refresh=not progress.running)
        self.bar.update(progress.done - self.bar.n)

    def warn(self, text: str) -> None:
        with self.bar.external_write_mode(sys.stderr):
            logger.warning(text)

    def close(self) -> None:
        self.bar.leave = bool(self.bar.total)
        self.bar.close()


def choose_display() -> Display:
    in_notebook = "ipykernel" in sys.modules
    return Bar() if in_notebook or sys.stderr.isatty() else PlainLines()
