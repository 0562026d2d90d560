"""Each job's receipt: the hash of every file that it wrote, which proves the file to be its own.

    STAGE 2>&1 | python -m shotflow.pipeline.receipts LOG OUTPUT...

That shows a stage's messages and keeps them in the log. When the stage ends it writes the receipt.
"""

import contextlib
import os
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

from shotflow.files import read_json, sha256, write_json
from shotflow.process import run_as_process
from shotflow.snapshot import files_in, snapshot

RECEIPTS = Path("work", "receipts")  # in a study's folder


@dataclass(frozen=True)
class Written:
    sha256: str
    signature: str


@dataclass(frozen=True)
class Receipt:
    file: Path
    outputs: list[Path]
    """As the rule declares them, so some are folders."""
    files: dict[Path, Written]
    """All that the outputs held, and the log."""


def write_receipt(log: Path, outputs: list[Path]) -> None:
    """Paths are kept relative to the study's folder, so that it can be moved."""
    root = log.parent.parent
    files = {
        str(file.relative_to(root)): {"sha256": sha256(file), "signature": seen.signature}
        for path in (*outputs, log)
        for file in files_in(path).values()
        if (seen := snapshot(file))
    }
    receipt = {"outputs": [path.relative_to(root) for path in outputs], "files": files}
    write_json(root / RECEIPTS / f"{log.stem}.json", receipt)


def read_receipts(root: Path) -> list[Receipt]:
    receipts = []
    for file in sorted((root / RECEIPTS).glob("[!.]*.json")):
        with contextlib.suppress(ValueError, KeyError, TypeError):  # a damaged one proves nothing
            values = read_json(file)
            files = {root / name: Written(**marks) for name, marks in values["files"].items()}
            receipts.append(Receipt(file, [root / name for name in values["outputs"]], files))
    return receipts


def _watch_stage(log: Path, outputs: list[Path]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C ends the stage, and so this
    with log.open("wb", buffering=0) as kept:
        while messages := os.read(sys.stdin.fileno(), 2**16):
            kept.write(messages)
            with contextlib.suppress(OSError):  # the reader has gone, as after `| head`
                os.write(sys.stdout.fileno(), messages)
    write_receipt(log, outputs)


if __name__ == "__main__":
    run_as_process(lambda: _watch_stage(Path(sys.argv[1]), [*map(Path, sys.argv[2:])]))
