"""Refuse a run that would write over its own inputs, or into a folder of someone else's."""

import os
from collections.abc import Iterable
from pathlib import Path

from shotflow.errors import ShotflowError
from shotflow.folders import ResultsFolder, StudyFolder
from shotflow.pipeline.archive_plan import is_archive_job
from shotflow.pipeline.config import Config
from shotflow.pipeline.overlap import Places
from shotflow.snapshot import files_in
from shotflow.state.archive_folder import ArchiveFolder

CURE = "choose another `out`, or another name for the study"


def places_of(config: Config, name: str) -> list[Path]:
    """All that a study or an archive writes, at the top of its folder."""
    if name in config.archives:
        return ArchiveFolder(config.out / name).places
    folder, shots = StudyFolder(config.out / name), config.studies[name].shots
    if shots.simulate and not shots.data:
        return [*folder.places, folder.simulated]
    return folder.places


def refuse_inputs_inside_outputs(config: Config, inputs: Iterable[Path]) -> None:
    names = [*config.studies, *config.archives]
    outputs = Places(place for name in names for place in places_of(config, name))
    for path in inputs:
        if place := outputs.holding(path.absolute()):
            raise ShotflowError(
                f"the input {path} lies inside {place.absolute()}, an output that this run may "
                f"replace: move or copy the input elsewhere, or {CURE}"
            )


def refuse_foreign_folder(config: Config, name: str, folder: ResultsFolder) -> None:
    """A folder is shotflow's once it holds a job's settings. An archive cannot take a study's."""
    is_archive = name in config.archives
    if any(is_archive_job(job) == is_archive for job in folder.recorded_jobs()):
        return
    for place in places_of(config, name):
        # A run that was killed as it began leaves `work` with folders and no files.
        is_taken = bool(files_in(place)) if place == folder.work else os.path.lexists(place)
        if is_taken:
            raise ShotflowError(
                f"{folder.root.absolute()} holds {place.name}, which shotflow did not write for "
                f"this study: {CURE}"
            )
