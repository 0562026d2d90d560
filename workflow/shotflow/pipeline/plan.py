"""The jobs of all the studies and archives in a config."""

from collections.abc import Iterable
from pathlib import Path

from shotflow.errors import ShotflowError
from shotflow.pipeline import refusals
from shotflow.pipeline.archive_plan import ArchivePlan
from shotflow.pipeline.config import Config
from shotflow.pipeline.folder_plan import FolderPlan
from shotflow.pipeline.study_plan import StudyPlan


class Plan:
    """Making one writes nothing.

    A job on a cluster node does not `inspect`: the run's driver has looked at the files already.
    """

    def __init__(self, config: Config, inspect: bool = True) -> None:
        self.out = config.out.expanduser()
        self.config = config.model_copy(update={"out": self.out})
        if shared := config.studies.keys() & config.archives.keys():
            raise ShotflowError(f"{min(shared)!r} names both a study and an archive: rename one")
        self.studies = {
            name: StudyPlan(self.out / name, study, inspect)
            for name, study in config.studies.items()
        }
        self.archives = {
            name: ArchivePlan(self.out / name, archive, inspect)
            for name, archive in config.archives.items()
        }
        self.folders: dict[str, FolderPlan] = {**self.studies, **self.archives}
        for planned in self.folders.values():
            planned.lent = self._lent_to(planned)
            if inspect:
                planned.find_spoiled()

    def _lent_to(self, reader: FolderPlan) -> dict[Path, Path]:
        """Another study's model and simulated shots are the only outputs that may be inputs."""
        offered: dict[Path, Path] = {}
        for study in self.studies.values():
            if study is not reader:
                offered |= {file.resolve(): file for file in study.folder.model_files}
                if "simulate_shots" in study.jobs:
                    files = (Path(entry.location).resolve() for entry in study.entries)
                    offered |= dict.fromkeys(files, study.folder.simulated)
        if not offered:
            return {}
        found = {
            path: offered.get(path.resolve()) for path in reader.raw_files + reader.model_files
        }
        return {path: output for path, output in found.items() if output}

    def require_safe(self, config_files: Iterable[Path] = ()) -> None:
        """Refuse a run that could cost the user a file."""
        inputs = list(config_files)
        for planned in self.folders.values():
            own = planned.raw_files + planned.model_files + planned.network_files
            inputs += [path for path in own if path not in planned.lent]
        refusals.refuse_inputs_inside_outputs(self.config, inputs)
        for name, planned in self.folders.items():
            refusals.refuse_foreign_folder(self.config, name, planned.folder)
        for archive in self.archives.values():
            archive.folder.refuse_edited_intervals()

    def targets(self, names: Iterable[str]) -> list[str]:
        """Settings count as targets: Snakemake would not remake a missing one on its own."""
        files: list[Path] = []
        for name in names:
            planned = self.folders[name]
            files += [*planned.targets(), *map(planned.settings_file, planned.jobs)]
        return [str(file) for file in files]
