"""Refuse a run that would write over its own inputs, or into a folder of someone else's."""

import os
from collections.abc import Iterable
from pathlib import Path

from shotflow.errors import ShotflowError
from shotflow.files import sha256
from shotflow.folders import StudyFolder
from shotflow.pipeline.config import Config
from shotflow.pipeline.overlap import Places
from shotflow.snapshot import files_in

CURE = "choose another `out`, or another name for the study"


def places_of(config: Config, name: str) -> list[Path]:
    """All that a study or an archive writes, at the top of its folder."""
    folder = StudyFolder(config.out / name)
    if name in config.archives:
        return folder.archive_places
    shots = config.studies[name].shots
    return folder.study_places + ([folder.raw] if shots.simulate and not shots.data else [])


def refuse_inputs_inside_outputs(config: Config, inputs: Iterable[Path]) -> None:
    names = [*config.studies, *config.archives]
    outputs = Places(place for name in names for place in places_of(config, name))
    for path in inputs:
        if place := outputs.holding(path.absolute()):
            raise ShotflowError(
                f"the input {path} lies inside {place.absolute()}, an output that this run may "
                f"replace: move or copy the input elsewhere, or {CURE}"
            )


def refuse_foreign_folder(folder: StudyFolder, places: list[Path], jobs: Iterable[str]) -> None:
    """A folder is shotflow's once it holds the settings of one of these jobs."""
    if any(folder.recorded_settings(job, ".log") or folder.recorded_settings(job) for job in jobs):
        return
    for place in places:
        # A run that was killed as it began leaves `work` with folders and no files.
        if files_in(place) if place == folder.work else os.path.lexists(place):
            raise ShotflowError(
                f"{folder.root.absolute()} holds {place.name}, which shotflow did not write for "
                f"this study: {CURE}"
            )


def refuse_edited_intervals(folder: StudyFolder) -> None:
    """People correct this table, and must not find the model's labels in its place."""
    table, written = folder.catalogue("intervals.csv"), folder.intervals_hash
    if table.exists() and not (written.exists() and written.read_text() == sha256(table)):
        raise ShotflowError(f"{table} has been edited, and a run would replace it: move it")
