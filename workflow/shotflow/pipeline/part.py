"""A folder of results: each job's settings, and a hash of all that should make it run again.

A job reads its settings from a file that is named by that hash. A changed setting, raw file, source
file or library thus gives the job a new input, and nothing rests on what `.snakemake/` remembers.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from shotflow.config.shots import Shots
from shotflow.config.signals import Layout
from shotflow.files import digest, plain, sha256
from shotflow.folders import CARD, WEIGHTS, StudyFolder, run_folder
from shotflow.models.card import model_folder
from shotflow.pipeline.custody import Custody
from shotflow.pipeline.hashes import Hashes
from shotflow.pipeline.stages import PRESETS_JSON, PRESETS_MARK, STAGES
from shotflow.shots.finding.file_state import file_state, raw_locations
from shotflow.shots.finding.listing import batches, list_shots
from shotflow.shots.formats import is_url, whole
from shotflow.sources import code_of

READERS = "shotflow.shots.readers.*"


@dataclass(frozen=True)
class Job:
    settings: str
    digest: str


def _portable(value: Any) -> str:
    return json.dumps(plain(value)).replace(PRESETS_JSON, PRESETS_MARK)


def code_hash(stage: str, *modules: str) -> str:
    return digest(code_of(STAGES[stage], *modules))


class Part:
    """A study or an archive. Without `inspect`, no raw file or output is looked at for changes."""

    def __init__(self, name: str, out: Path, inspect: bool) -> None:
        self.name, self.folder, self.inspect = name, StudyFolder(out / name), inspect
        self.hashes = Hashes(run_folder(out) / "hashes" / f"{name}.json")
        self.jobs: dict[str, Job] = {}
        self._settings_files: dict[str, Path] = {}
        self.outputs: dict[Path, str] = {}
        """Each file or folder that a rule writes, with the key of the settings that it takes."""
        self.spoiled: set[Path] = set()
        """The outputs that are damaged, edited or without a receipt, and so must be made again."""
        self.raw_inputs: list[Path] = []
        self.model_inputs: list[Path] = []
        self.lent: dict[Path, Path] = {}
        """The inputs that another study of this run makes, each with that study's output."""

    def add(
        self, key: str, stage: str, code: tuple[str, ...] = (), also: Any = None, /, **settings: Any
    ) -> None:
        """`code` names modules that the stage finds by name. `also` replaces the settings' hash."""
        # What the config leaves unset stays so, since a family may have defaults of its own.
        given = {
            name: value.model_dump(exclude_unset=True) if isinstance(value, BaseModel) else value
            for name, value in settings.items()
        }
        watched = (given, settings) if also is None else also
        self.jobs[key] = Job(_portable(given), digest(code_hash(stage, *code), _portable(watched)))

    def writes(self, key: str, *outputs: Path) -> None:
        self.outputs |= dict.fromkeys(outputs, key)

    def read_model(self, path: Path) -> list[str]:
        """Note a saved model as an input, and return its files' hashes."""
        files = [model_folder(path) / name for name in (CARD, WEIGHTS)]
        self.model_inputs += files
        return [sha256(file) for file in files]

    def add_batches(
        self,
        key: str,
        stage: str,
        code: tuple[str, ...],
        shots: Shots,
        layout: Layout,
        /,
        **settings: Any,
    ) -> None:
        """A job a batch, which a new or changed shot in another batch leaves alone."""
        self.entries = list_shots(shots, layout=layout)
        self.batches = batches(self.entries, shots.batch)
        locations = {place for entry in self.entries for place in raw_locations(entry, layout)}
        if shots.simulate:  # these are another job's output, which the rule depends on instead
            locations -= {entry.location for entry in self.entries}
        paths = {place: whole(place) for place in sorted(locations) if not is_url(place)}
        self.raw_inputs += [*paths.values(), *([shots.sheet] if shots.sheet else [])]
        states = self.hashes.states(paths.values()) if self.inspect else {}

        def state_of(location: str) -> str | None:
            return states.get(paths[location]) if location in paths else location

        shared = digest(_portable([shots.model_dump(exclude={"max_rejected"}), settings]))
        for batch, entries in self.batches.items():
            files = [
                (entry.name, entry.location, entry.sha256, file_state(entry, layout, state_of))
                for entry in entries
            ]
            watched = (shared, digest(files))
            self.add(f"{key}-{batch}", stage, (READERS, *code), watched, shots=shots, **settings)

    def lenders(self, inputs: list[Path]) -> list[Path]:
        """Other studies' outputs, which must be made before these inputs are read."""
        return (
            sorted({self.lent[path] for path in inputs if path in self.lent}) if self.lent else []
        )

    def find_spoiled(self) -> None:
        self.spoiled = Custody(self.folder, self.hashes).spoiled(self.outputs)

    def settings_file(self, key: str) -> Path:
        """The same all through a run, although the run writes it."""
        if key not in self._settings_files:
            self._settings_files[key] = self._choose_settings_file(key)
        return self._settings_files[key]

    def _choose_settings_file(self, key: str) -> Path:
        """Named by the digest, and a count of the times that spoiled outputs were made again."""
        wanted, recorded = self.jobs[key].digest, self.folder.recorded_settings(key)
        if recorded and not self.inspect:  # a cluster node takes what the run's driver recorded
            return recorded[0]
        if not recorded or not recorded[0].stem.startswith(wanted):
            return self.folder.settings(key, wanted)
        if key not in {self.outputs[output] for output in self.spoiled}:
            return recorded[0]
        repairs = int(recorded[0].stem.partition("_")[2] or 0)
        return self.folder.settings(key, f"{wanted}_{repairs + 1}")
