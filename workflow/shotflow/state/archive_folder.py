"""Where a labelled archive's files go."""

from pathlib import Path

from shotflow.errors import ShotflowError
from shotflow.files import sha256
from shotflow.folders import ResultsFolder

TABLES = (
    *("shots.parquet", "h_modes.parquet", "events.parquet"),
    *("intervals.csv", "label_next.csv", "suspect_labels.csv"),
)


class ArchiveFolder(ResultsFolder):
    @property
    def places(self) -> list[Path]:
        return [self.work, self.logs, *self.catalogue]

    @property
    def catalogue(self) -> list[Path]:
        return [self.root / table for table in TABLES]

    @property
    def intervals_hash(self) -> Path:
        """Of intervals.csv as it was written."""
        return self.work / "intervals.sha256"

    def labelled_batch(self, batch: str) -> Path:
        return self.work / "parts" / batch

    def refuse_edited_intervals(self) -> None:
        """People correct this table, and must not find the model's labels in its place."""
        table, written = self.root / "intervals.csv", self.intervals_hash
        if table.exists() and not (written.exists() and written.read_text() == sha256(table)):
            raise ShotflowError(f"{table} has been edited, and a run would replace it: move it")
