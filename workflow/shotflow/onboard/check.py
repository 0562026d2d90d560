"""Try a config before any training, by running its first stages in a temporary folder."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import numpy as np

from shotflow.config.shots import Shots
from shotflow.config.study import Study
from shotflow.datasets.build import write_dataset
from shotflow.datasets.screening.survey import Survey, stored_shots, survey
from shotflow.datasets.split import Candidate, EmptySplitError, assign
from shotflow.errors import ShotflowError
from shotflow.onboard.overview import overview
from shotflow.pipeline.config import Config
from shotflow.pipeline.plan import Plan
from shotflow.shots.finding.listing import Entry, list_shots
from shotflow.shots.formats import is_url
from shotflow.shots.ingest import store_shots
from shotflow.simulate.write import simulate_shots
from shotflow.training.data import dataset_settings
from shotflow.training.rehearsal import check_settings, rehearse

MOST_SHOTS, MOST_BYTES = 1000, 2**30  # that are read unless the user says how many
FEWEST_SHOTS = 20  # of remote or huge files
LONGEST, SHORTEST = 500.0, 2e-3  # seconds: beyond these, the unit of time is suspect


@dataclass
class Findings:
    lines: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def _present(entries: list[Entry], found: Findings) -> list[Entry]:
    lost = [one for one in entries if not (is_url(one.location) or Path(one.location).exists())]
    if lost:
        found.problems.append(
            f"{len(lost)} of {len(entries)} files are missing, such as {lost[0].location}: "
            "correct shots.data or the sheet"
        )
    names = {entry.name for entry in lost}
    return [entry for entry in entries if entry.name not in names]


def _affordable(entries: list[Entry]) -> int:
    locations = {entry.location for entry in entries}
    if any(map(is_url, locations)):
        return FEWEST_SHOTS
    size = sum(Path(location).stat().st_size for location in locations)
    return max(FEWEST_SHOTS, min(MOST_SHOTS, len(entries) * MOST_BYTES // max(size, 1)))


def _sample(entries: list[Entry], count: int, test_folder: str | None) -> list[Entry]:
    """Shots spread from the first to the last, with some of each split that the user has fixed."""
    groups = defaultdict(list)
    for entry in entries:
        in_folder = PurePosixPath(entry.location).parent.name == test_folder
        groups[entry.columns.get("split"), in_folder].append(entry)
    chosen = set()
    for group in groups.values():
        share = max(1, round(count * len(group) / len(entries)))
        chosen |= {group[at].name for at in np.linspace(0, len(group) - 1, share).astype(int)}
    return [entry for entry in entries if entry.name in chosen]


def _warnings(surveyed: Survey) -> list[str]:
    records, noted = surveyed.shots, defaultdict(list)
    for name, record in records.items():
        for note in record.get("notes", ()):
            noted[note].append(name)
        if record["usable"] < 0.5:
            noted["the inputs are all there for under half of the time"].append(name)
        if not SHORTEST < record["duration"] < LONGEST:
            noted[f"it lasts {record['duration']:.1g} s: is time_unit right?"].append(name)
    commonest = Counter({note: len(names) for note, names in noted.items()}).most_common(20)
    warnings = []
    for note, count in commonest:
        names = ", ".join(noted[note][:5]) + (", ..." if count > 5 else "")
        warnings.append(f"{count} of {len(records)} shots ({names}): {note}")
    return warnings + [f"shot {copy['shot']}: {copy['reason']}" for copy in surveyed.copies]


def _run_stages(study: Study, shots: Shots, count: int | None, work: Path, found: Findings) -> None:
    entries = list_shots(shots, study.signals)
    present = _present(entries, found)
    tried = _sample(present, count or _affordable(present), study.split.test_folder)
    stores, dataset = [work / "store.zarr"], work / "dataset"
    store_shots(tried, study.signals, stores[0], shots.simulated)
    found.lines.append(f"{len(entries)} shots listed, {len(tried)} tried")
    found.lines += overview(stored_shots(stores), study.signals)
    settings = dataset_settings(study.model_copy(update={"shots": shots}))
    surveyed = survey(stores, settings.preparer)
    found.lines[0] += f", {len(surveyed.shots)} good"
    found.problems += surveyed.causes()
    found.warnings += _warnings(surveyed)
    if surveyed.has_too_many_bad(shots.max_rejected):
        found.problems.append("so many shots are bad that a run would stop")
        return
    if len(tried) < len(present):
        found.warnings.append(
            f"{len(present) - len(tried)} shots were not read: --shots reads more"
        )
    try:
        summary = write_dataset(surveyed, tried, settings, stores, dataset)
    except EmptySplitError:
        if len(tried) == len(present):
            raise
        # The shots that were not read may fill the splits, unless the settings forbid it.
        assign([Candidate(entry, has_truth=True) for entry in present], study.split)
        found.warnings.append(
            "the shots that were read do not fill the splits, so no model was tried"
        )
        return
    if len(tried) == len(present):
        found.warnings += summary["warnings"]
    rehearse(study, dataset)


@contextmanager
def _quiet_stages() -> Iterator[None]:
    """Keep the stages from logging what the findings will say."""
    logger = logging.getLogger("shotflow")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


def check_study(study: Study, count: int | None = None) -> Findings:
    """Read `count` shots, or as many as are quick to read, and take a step of each training."""
    found = Findings(problems=check_settings(study))
    with TemporaryDirectory() as folder, _quiet_stages():
        shots, work = study.shots.model_copy(update={"simulate": None}), Path(folder)
        try:
            if study.shots.simulate and not shots.data:
                simulate_shots(study.shots.simulate, work / "raw")
                shots = study.shots.model_copy(update={"data": f"{work}/raw", "simulated": True})
            _run_stages(study, shots, count, work, found)
        except ShotflowError as error:
            found.problems.append(str(error))
    found.problems = list(dict.fromkeys(found.problems))
    return found


def check_folders(config: Config, file: Path | None) -> str | None:
    """Why a run would refuse to start, such as inputs that lie inside its outputs."""
    try:
        Plan(config, inspect=False).require_safe([file] if file else [])
    except ShotflowError as error:
        return str(error)
    return None
