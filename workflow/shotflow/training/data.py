"""The stage that builds a study's dataset."""

import logging
from pathlib import Path

from shotflow.config.datasets import SPLITS
from shotflow.config.study import Study
from shotflow.datasets.build import DatasetSettings, write_dataset
from shotflow.datasets.lineage import joined
from shotflow.datasets.screening.survey import survey
from shotflow.shots.finding.listing import list_shots
from shotflow.tasks import AnyStudy, find_task, read_card

logger = logging.getLogger(__name__)


def dataset_settings(study: Study, memory: Path | None = None) -> DatasetSettings:
    parents = [read_card(model.start_from) for model in study.models.values() if model.start_from]
    learned = joined(*(card.learned_from for card in parents))
    preparer = find_task(study.task).preparer(study)
    return DatasetSettings(preparer, study.shots, study.split, learned, memory)


def build_dataset(
    study: AnyStudy, stores: list[Path], out: Path, memory: Path | None = None
) -> None:
    """Screen and split the stored shots, and prepare them.

    `memory` is a file that keeps each shot's split from one run to the next.
    """
    settings = dataset_settings(study, memory)
    surveyed = survey(stores, settings.preparer)
    entries = list_shots(study.shots, layout=study.signals)
    summary = write_dataset(surveyed, entries, settings, stores, out)
    for cause in surveyed.causes():
        logger.warning(f"set aside: {cause}")
    splits = [record["split"] for record in summary["shots"]]
    sizes = ", ".join(f"{splits.count(name)} {name}" for name in SPLITS)
    logger.info(f"shots: {sizes}, {len(summary['rejected'])} set aside")
    for warning in summary["warnings"]:
        logger.warning(warning)
