"""The jobs that label one archive."""

from pathlib import Path

from shotflow.config.models import is_own_family
from shotflow.files import digest
from shotflow.models.inert import with_label_table
from shotflow.pipeline.folder_plan import FolderPlan, family_source
from shotflow.state.archive_folder import ArchiveFolder
from shotflow.state.config import Archive
from shotflow.state.task import read_state_card

# Releases have named the catalogue's job in two ways, and no job of a study is like these.
JOB_WORDS = ("label_batch", "catalogue")


def is_archive_job(job: str) -> bool:
    return job.partition("-")[0].endswith(JOB_WORDS)


class ArchivePlan(FolderPlan[ArchiveFolder]):
    def __init__(self, root: Path, archive: Archive, inspect: bool) -> None:
        super().__init__(ArchiveFolder(root), inspect)
        card = read_state_card(archive.model)
        code = ["shotflow.state.task"]
        if not is_own_family(card.family):
            code.append(family_source("state", card.family))
        elif archive.family:
            code.append(family_source("state", archive.family))
            self.network_files = [Path(code[-1])]
        settings = archive.model_dump(exclude={"shots"})
        settings["model_hash"] = digest(self.read_model(archive.model))
        layout = with_label_table(card.recipe.signals, archive.table)
        output = self.folder.labelled_batch
        self.add_batches("label_batch", output, archive.shots, layout, settings, code)
        self.add("write_catalogue", self.folder.catalogue, {}, watched=list(self.batches))

    def targets(self) -> list[Path]:
        return self.folder.catalogue
