"""The jobs that fill one folder of results, and a hash of all that should make each run again.

Snakemake sees neither the code that a stage imports nor a library's version, and forgets params
when `.snakemake/` is lost. So a job reads its settings from a file that is named by that hash,
and any change gives the job a new input.
"""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from shotflow.config.models import is_own_family
from shotflow.config.shots import Shots
from shotflow.config.signals import Layout
from shotflow.files import digest, plain, sha256
from shotflow.folders import CARD, WEIGHTS, ResultsFolder, run_folder
from shotflow.locations import PRESETS
from shotflow.models.card import model_folder
from shotflow.pipeline.custody import Custody
from shotflow.pipeline.hashes import Hashes
from shotflow.pipeline.stages import PRESETS_JSON, PRESETS_MARK, STAGES
from shotflow.shots.finding.file_state import file_state, raw_locations
from shotflow.shots.finding.listing import batches, list_shots
from shotflow.shots.formats import is_url, whole
from shotflow.sources import code_of
from shotflow.tasks import find_task

FolderT = TypeVar("FolderT", bound=ResultsFolder)
READERS = "shotflow.shots.readers.*"
MOST_NAMED = 8  # raw files outside the data folder; a rule names more by their common folder


@dataclass(frozen=True)
class Job:
    settings: str
    digest: str


def _portable(value: Any) -> str:
    return json.dumps(plain(value)).replace(PRESETS_JSON, PRESETS_MARK)


def code_hash(stage: str, *modules: str) -> str:
    return digest(code_of(STAGES[stage], *modules))


def family_source(task: str, family: str) -> str:
    """The module of a family, or the file of one of the user's own."""
    if is_own_family(family):
        return family.rpartition(":")[0]
    return f"{find_task(task).package}.models.{family}"


def _raw_places(files: list[Path], shots: Shots) -> list[Path]:
    """The data folder, and the files outside it. Thousands of inputs would slow Snakemake."""
    places = []
    if shots.data and not shots.simulate and not is_url(shots.data):
        places.append(whole(shots.data))
        files = [file for file in files if not f"{file}/".startswith(f"{places[0]}/")]
    if len(files) > MOST_NAMED:
        files = [Path(os.path.commonpath([file.absolute() for file in files]))]
    return places + files


class FolderPlan(ABC, Generic[FolderT]):
    """A study's or an archive's jobs. Without `inspect`, no file is looked at for changes."""

    def __init__(self, folder: FolderT, inspect: bool) -> None:
        self.name, self.folder, self.inspect = folder.root.name, folder, inspect
        self.hashes = Hashes(run_folder(folder.root.parent) / "hashes" / f"{self.name}.json")
        self.jobs: dict[str, Job] = {}
        """By a rule's name, and after a hyphen the batch, model, fit or exhibit."""
        self.outputs: dict[Path, str] = {}
        """Each file or folder that a rule writes, with its job."""
        self.spoiled: set[Path] = set()
        """The outputs that are damaged, edited or without a receipt, and so must be made again."""
        self.raw_files: list[Path] = []
        self.raw_places: list[Path] = []
        """A few paths that hold all the raw files."""
        self.model_files: list[Path] = []
        """Of the saved models that the jobs start from or apply."""
        self.lent: dict[Path, Path] = {}
        """The inputs that another study of this run makes, each with that study's output."""
        self.network_files: list[Path] = []
        """The user's own code."""
        self._settings_files: dict[str, Path] = {}

    @abstractmethod
    def targets(self) -> list[Path]:
        """What a whole run must leave."""

    def add(
        self,
        job: str,
        outputs: Iterable[Path],
        settings: Mapping[str, Any],
        code: Iterable[str] = (),
        watched: Any = None,
    ) -> None:
        """Plan a job.

        Args:
            job: Its key in `jobs`.
            outputs: What it writes.
            settings: Its stage's arguments, apart from the paths that its rule gives.
            code: Modules or files that the stage finds by name, and so does not import.
            watched: What makes it run again, if that is not just its settings.
        """
        # What the config leaves unset stays so, since a family may have defaults of its own.
        given = {
            name: value.model_dump(exclude_unset=True) if isinstance(value, BaseModel) else value
            for name, value in settings.items()
        }
        if watched is None:
            watched = (given, settings)
        stage = job.partition("-")[0]
        self.jobs[job] = Job(_portable(given), digest(code_hash(stage, *code), _portable(watched)))
        self.outputs |= dict.fromkeys(outputs, job)

    def add_batches(
        self,
        stage: str,
        output: Callable[[str], Path],
        shots: Shots,
        layout: Layout,
        settings: Mapping[str, Any],
        code: Iterable[str] = (),
    ) -> None:
        """Plan a job for each batch, which a new or changed shot in another batch leaves alone."""
        self.entries = list_shots(shots, layout=layout)
        self.batches = batches(self.entries, shots.batch)
        locations = {place for entry in self.entries for place in raw_locations(entry, layout)}
        if shots.simulate:  # these are another job's output, which the rule depends on instead
            locations -= {entry.location for entry in self.entries}
        paths = {place: whole(place) for place in sorted(locations) if not is_url(place)}
        self.raw_files += paths.values()
        if shots.sheet:
            self.raw_files.append(shots.sheet)
        self.raw_places = _raw_places(self.raw_files, shots)
        states = self.hashes.states(paths.values()) if self.inspect else {}

        def state_of(location: str) -> str | None:
            return states.get(paths[location]) if location in paths else location

        shared = digest(_portable([shots.model_dump(exclude={"max_rejected"}), settings]))
        for batch, entries in self.batches.items():
            files = [
                (entry.name, entry.location, entry.sha256, file_state(entry, layout, state_of))
                for entry in entries
            ]
            self.add(
                f"{stage}-{batch}",
                [output(batch)],
                {"shots": shots, **settings},
                code=(READERS, *code),
                watched=(shared, digest(files)),
            )

    def read_model(self, path: Path) -> list[str]:
        """Note a saved model as an input, and return its files' hashes."""
        files = [model_folder(path) / name for name in (CARD, WEIGHTS)]
        self.model_files += files
        return [sha256(file) for file in files]

    def users_own(self, inputs: list[Path]) -> list[Path]:
        """Those of the inputs that no job makes, as far as a rule can name them.

        Snakemake would read braces as wildcards, and a shipped sheet moves with each reinstall.
        """
        return [
            path
            for path in inputs
            if path not in self.lent
            and path.exists()
            and not path.is_relative_to(PRESETS)
            and set("{}").isdisjoint(str(path))
        ]

    def lenders(self, inputs: list[Path]) -> list[Path]:
        """Other studies' outputs, which must be made before these inputs are read."""
        if not self.lent:
            return []
        return sorted({self.lent[path] for path in inputs if path in self.lent})

    def find_spoiled(self) -> None:
        self.spoiled = Custody(self.folder, self.hashes).spoiled(self.outputs)

    def settings_file(self, job: str) -> Path:
        """The same all through a run, although the run writes it."""
        if job not in self._settings_files:
            self._settings_files[job] = self._choose_settings_file(job)
        return self._settings_files[job]

    def _choose_settings_file(self, job: str) -> Path:
        """Named by the digest, and a count of the times that spoiled outputs were made again."""
        wanted, recorded = self.jobs[job].digest, self.folder.recorded_settings(job)
        if recorded and not self.inspect:  # a cluster node takes what the run's driver recorded
            return recorded[0]
        if not recorded or not recorded[0].stem.startswith(wanted):
            return self.folder.settings(job, wanted)
        if job not in {self.outputs[output] for output in self.spoiled}:
            return recorded[0]
        repairs = int(recorded[0].stem.partition("_")[2] or 0)
        return self.folder.settings(job, f"{wanted}_{repairs + 1}")
