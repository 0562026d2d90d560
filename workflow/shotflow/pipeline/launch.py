"""Run the shipped workflow, for the `shotflow` command and for Python."""

import contextlib
import logging
import signal
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from os import PathLike
from pathlib import Path
from typing import Any

import psutil

from shotflow.config.load import anchor, read_yaml
from shotflow.errors import ShotflowError
from shotflow.files import digest, write_json
from shotflow.folders import run_folder
from shotflow.pipeline.arguments import asks_for_output, snakemake_arguments
from shotflow.pipeline.config import Config, resolve
from shotflow.pipeline.ending import cause_of_failure, summary
from shotflow.pipeline.progress import Display, Progress, choose_display
from shotflow.pipeline.refusals import refuse_inputs_inside_outputs

logger = logging.getLogger(__name__)

STOP_WAIT = 60  # s for Snakemake to cancel its jobs after an interrupt


def run_workflow(
    config: str | PathLike[str] | Mapping[str, Any] | None = None,
    *,
    preset: str | None = None,
    data: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    budget: str | None = None,
    seed: int | None = None,
    snakemake_args: Sequence[str] = (),
    show: Callable[[str], object] = logger.info,
    read_from: Path | None = None,
) -> Config:
    """Run a config's studies and archives, or go on with them after an interruption.

    Args:
        config: A YAML file, or its contents as a dict whose paths are relative to the working
            directory. With no config and no preset, the default studies run.
        preset: A study that ships with shotflow, in place of a config.
        data: The folder or URL of the raw files, for a config of one study.
        out: The results folder.
        budget: The name of a budget, such as "quick".
        seed: The seed of the search and of training.
        snakemake_args: Further arguments for Snakemake. With one such as `--dry-run`, Snakemake's
            own output takes the place of the progress display.
        show: Is given the scores and the reports' paths as text, when a whole run has ended.
        read_from: The file that a dict came from, which the run must not replace.

    Returns:
        The resolved config, whose `out` is absolute.

    Raises:
        ShotflowError: The config is wrong or the run failed. The message gives the cause.
        KeyboardInterrupt: The run was interrupted. Its jobs have stopped and its lock is free.
    """
    if preset and config is not None:
        raise ShotflowError("give a preset or a config, not both")
    extra = [str(word) for word in snakemake_args]
    overrides = {"preset": preset, "data": data, "out": out, "budget": budget, "seed": seed}
    resolved, config_file = _record_config(config, overrides, read_from)
    arguments = snakemake_arguments(config_file, resolved.out, extra)
    log = None if asks_for_output(extra) else _new_log(resolved.out)

    progress = Progress(resolved.out)
    status = _run_snakemake(arguments, progress, log)
    if status != 0:
        raise ShotflowError(cause_of_failure(progress, status, log))
    if log is None:
        return resolved
    if not progress.started:  # an option that `asks_for_output` does not know
        show(log.read_text(errors="replace"))
    elif not progress.planned:
        logger.info("Nothing to be done: the results are up to date.")
        show(summary(resolved))
    elif "all" in progress.planned or "label_archives" in progress.planned:
        show(summary(resolved))
    else:  # other results may be those of an earlier config
        show(f"The targets that you named are made, in {resolved.out}")
    return resolved


def _record_config(
    config: str | PathLike[str] | Mapping[str, Any] | None,
    overrides: dict[str, Any],
    read_from: Path | None,
) -> tuple[Config, Path]:
    """Check the config, and write it with absolute paths where Snakemake will read it."""
    files = [read_from] if read_from else []
    if config is None or isinstance(config, Mapping):
        values = anchor(config or {}, Path())
    else:
        file = Path(config).expanduser()
        files.append(file)
        values = anchor(read_yaml(file), file.parent)
    given = {key: value for key, value in overrides.items() if value is not None}
    values |= anchor(given, Path())
    resolved = resolve(values)
    resolved = resolved.model_copy(update={"out": resolved.out.expanduser().absolute()})
    # The workflow checks all other inputs, but sees only a copy of this one.
    refuse_inputs_inside_outputs(resolved, files)
    values["out"] = "."
    copy = run_folder(resolved.out) / f"config-{digest(values)}.json"
    if not copy.exists():
        write_json(copy, values)
    return resolved, copy


def _new_log(out: Path) -> Path:
    folder = run_folder(out) / "logs"
    folder.mkdir(exist_ok=True)
    return folder / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{uuid.uuid4().hex[:4]}.log"


def _run_snakemake(arguments: list[str], progress: Progress, log: Path | None) -> int:
    """Returns its exit status. With a log, it prints there and the user sees the progress."""
    ours, theirs = Pipe()
    command = [sys.executable, "-m", "shotflow.pipeline.driver", str(theirs.fileno()), *arguments]
    with contextlib.ExitStack() as stack:
        stack.enter_context(ours)
        display = stack.enter_context(contextlib.closing(choose_display() if log else Display()))
        output = stack.enter_context(log.open("ab")) if log else None
        with theirs:
            driver = psutil.Popen(command, stdout=output, stderr=output, pass_fds=[theirs.fileno()])
        try:
            with _passing_on_sigterm(driver):
                _follow(ours, progress, display)
                return int(driver.wait())
        except BaseException:
            _stop(driver)
            raise


def _follow(records: Connection, progress: Progress, display: Display) -> None:
    """Until Snakemake ends, which closes the connection."""
    while True:
        if records.poll(1):
            try:
                record = records.recv()
            except EOFError:
                return
            if warning := progress.take(record):
                display.warn(warning)
        display.update(progress)


@contextlib.contextmanager
def _passing_on_sigterm(driver: psutil.Popen) -> Iterator[None]:
    """On SIGTERM, Snakemake lets its running jobs finish and starts no more."""
    if threading.current_thread() is not threading.main_thread():  # which alone gets signals
        yield
        return
    previous = signal.signal(signal.SIGTERM, lambda *_: driver.terminate())
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _stop(driver: psutil.Popen) -> None:
    """Interrupt Snakemake. If that takes too long, or the user insists, kill it and its jobs."""
    with contextlib.suppress(psutil.NoSuchProcess):
        try:
            driver.send_signal(signal.SIGINT)
            driver.wait(STOP_WAIT)
        except (psutil.TimeoutExpired, KeyboardInterrupt):
            for process in [driver, *driver.children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            driver.wait()
