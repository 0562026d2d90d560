"""Which files in a study's folder are shotflow's own, and safe keeping for the others."""

import contextlib
import os
import shutil
import time
import uuid
from collections.abc import Collection, Iterable
from pathlib import Path

from shotflow.folders import ResultsFolder, StudyFolder
from shotflow.pipeline.hashes import Hashes
from shotflow.pipeline.receipts import Receipt, read_receipts
from shotflow.snapshot import snapshot

TIMESTAMP = ".snakemake_timestamp"  # Snakemake's, in each output that is a folder
MOST_NAMED = 10


def _contents(path: Path) -> list[Path]:
    """All that deleting `path` would take. A link counts as itself, wherever it leads."""
    if path.is_dir() and not path.is_symlink():
        return [file for inner in path.iterdir() for file in _contents(inner)]
    return [path] if os.path.lexists(path) and path.name != TIMESTAMP else []


class Custody:
    """A study's folder as it is now, beside its jobs' receipts."""

    def __init__(self, folder: ResultsFolder, hashes: Hashes) -> None:
        self.folder, self.hashes = folder, hashes
        self.receipts = read_receipts(folder.root)
        self.written = {file: marks for one in self.receipts for file, marks in one.files.items()}
        self.kept = folder.kept / f"{time.strftime('%Y-%m-%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
        self.rescued: list[Path] = []

    def is_own(self, file: Path) -> bool:
        """Whether a job wrote this file, and it has not changed since."""
        written = self.written.get(file)
        if not written or file.is_symlink() or not (seen := snapshot(file)):
            return False
        return seen.signature == written.signature or self.hashes.of(file, seen) == written.sha256

    def spoiled(self, outputs: Iterable[Path]) -> set[Path]:
        """The outputs that are there, but not as a job wrote them. An added file spoils nothing."""
        receipts = {output: one for one in self.receipts for output in one.outputs}

        def is_sound(output: Path) -> bool:
            listed = receipts[output].files if output in receipts else {}
            files = [file for file in listed if file.is_relative_to(output)]
            return bool(files) and all(map(self.is_own, files))

        return {output for output in outputs if os.path.lexists(output) and not is_sound(output)}

    def rescue(self, path: Path) -> None:
        """Move all that is not shotflow's own out of a file or folder that is about to go."""
        for file in _contents(path):
            if not self.is_own(file):
                name = file.relative_to(self.folder.root)
                if os.path.lexists(self.kept / name):  # it was saved again after its first rescue
                    name = name.with_stem(f"{name.stem}-{uuid.uuid4().hex[:4]}")
                (self.kept / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(file, self.kept / name)
                self.rescued.append(name)

    def rescue_all(self, doomed: Iterable[Path]) -> None:
        """`rescue` those of a run's outputs that are this study's results."""
        root, settings = self.folder.root, self.folder.all_settings
        for path in doomed:
            if path.is_relative_to(root) and not path.is_relative_to(settings):
                self.rescue(path)

    def account(self) -> str | None:
        """What has been moved since the last account, for the user."""
        if not self.rescued:
            return None
        names = [str(name) for name in self.rescued[:MOST_NAMED]]
        if more := len(self.rescued) - len(names):
            names.append(f"and {more} more")
        self.rescued = []
        return (
            f"These files are edited, damaged or not known to be shotflow's, so they are now kept "
            f"in {self.kept.absolute()}: {', '.join(names)}"
        )

    def _withdraw(self, receipt: Receipt) -> None:
        for file in receipt.files:
            self.rescue(file)
            if not file.is_dir():
                file.unlink(missing_ok=True)
        for output in receipt.outputs:
            if output.is_dir() and not _contents(output):
                shutil.rmtree(output)
            with contextlib.suppress(OSError):  # it goes only if it is empty
                output.parent.rmdir()
        receipt.file.unlink()

    def remove_all_but(self, outputs: Collection[Path]) -> None:
        """Remove what the jobs that the config no longer asks for wrote."""
        # Simulated shots may be the raw files of this study or of another.
        wanted = {*outputs, StudyFolder(self.folder.root).simulated}
        for receipt in self.receipts:
            if wanted.isdisjoint(receipt.outputs):
                self._withdraw(receipt)

    def forget(self, job: str) -> None:
        """Remove the settings of a job that has gone, and move a figure that had no receipt."""
        stage, _, exhibit = job.partition("-")
        if stage.endswith("exhibit"):  # version 0.1 called it just that
            for file in StudyFolder(self.folder.root).exhibit_files(exhibit):
                self.rescue(file)
        for ending in (".json", ".log"):
            for file in self.folder.recorded_settings(job, ending):
                file.unlink()
        with contextlib.suppress(OSError):  # it goes only if it is empty
            (self.folder.all_settings / job).rmdir()
