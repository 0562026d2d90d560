"""Snakemake as a child process, which sends its log records to the process that started it.

    python -m shotflow.pipeline.driver CONNECTION SNAKEMAKE_ARGS...

CONNECTION is the file descriptor of one end of a `multiprocessing.Pipe`.
"""

import contextlib
import logging
import os
import signal
import sys
import threading
from multiprocessing.connection import Connection
from typing import Any

import psutil
from snakemake import cli
from snakemake.exceptions import WorkflowError
from snakemake_interface_logger_plugins.common import LogEvent

# The fields that we take from each kind of record, as Snakemake gives them to logger plugins.
FIELDS = {
    LogEvent.WORKFLOW_STARTED: (),
    LogEvent.RUN_INFO: ("stats",),
    LogEvent.JOB_INFO: ("jobid", "rule_name", "log"),
    LogEvent.JOB_FINISHED: ("job_id",),
    LogEvent.JOB_ERROR: ("jobid", "rule_name", "rule_msg", "log"),
}


class _Sender(logging.Handler):
    def __init__(self, connection: Connection) -> None:
        super().__init__()
        self.connection = connection

    def emit(self, record: logging.LogRecord) -> None:
        event = getattr(record, "event", None)
        if event in FIELDS:
            self.send(event.value, **{name: getattr(record, name) for name in FIELDS[event]})
        elif event == LogEvent.ERROR:
            # The record is written as the error is handled. Its text adds a Snakefile's trace.
            error = sys.exception()
            self.send("error", text=str(error if type(error) is WorkflowError else record.msg))
        elif record.levelno == logging.WARNING:
            self.send("warning", text=record.getMessage())

    def send(self, event: str, **fields: Any) -> None:
        with contextlib.suppress(OSError):  # the parent has died, and this process is about to
            self.connection.send({"event": event, **fields})


def _die_with_parent(connection: Connection) -> None:
    """Otherwise a killed `shotflow run` would go on unseen, and hold the lock against a rerun."""
    with contextlib.suppress(EOFError, OSError):
        connection.recv()  # the parent sends nothing, so this ends only when the parent does
    os.kill(os.getpid(), signal.SIGKILL)


def _interrupt(*_: object) -> None:
    """A terminal signals the jobs and this process too, but a notebook may signal only itself.

    So the parent always passes the signal on. A second one must not cut Snakemake's tidying short.
    """
    signal.signal(signal.SIGINT, lambda *_: None)
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            process.send_signal(signal.SIGINT)
    raise KeyboardInterrupt


def main() -> None:
    connection = Connection(int(sys.argv.pop(1)))
    os.set_inheritable(connection.fileno(), False)
    threading.Thread(target=_die_with_parent, args=[connection], daemon=True).start()
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, _interrupt)
    # Snakemake clears the handlers of its own logger, whose records also reach this one.
    logging.getLogger("snakemake").addHandler(_Sender(connection))
    cli.main()


if __name__ == "__main__":
    main()
