"""Where a study's files go. The rules use this with wildcards in place of names."""

import re
from dataclasses import dataclass
from pathlib import Path

CARD, WEIGHTS = "model.json", "weights.safetensors"  # a saved model's files
CATALOGUE = (
    *("shots.parquet", "h_modes.parquet", "events.parquet"),
    *("intervals.csv", "label_next.csv", "suspect_labels.csv"),
)
SETTINGS_NAME = re.compile(r"[0-9a-f]{16}(_\d+)?")


def run_folder(out: Path) -> Path:
    """Holds the lock, and what else belongs to no one study."""
    return out / ".shotflow"


@dataclass(frozen=True)
class StudyFolder:
    root: Path

    @property
    def study_places(self) -> list[Path]:
        """All that a study writes at the top of its folder, but for `raw` and `kept`."""
        names = ("logs", "stores", "sweep", "fits", "predictions", "figures", "tables")
        named = [self.work, self.dataset, self.model, self.metrics, self.provenance, self.report]
        return named + [self.root / name for name in names]

    @property
    def archive_places(self) -> list[Path]:
        return [self.work, self.root / "logs", *map(self.catalogue, CATALOGUE)]

    @property
    def kept(self) -> Path:
        """Where files go that were in a job's way, and that shotflow may not delete."""
        return self.root / "kept"

    @property
    def work(self) -> Path:
        return self.root / "work"

    @property
    def raw(self) -> Path:
        return self.root / "simulated"

    @property
    def dataset(self) -> Path:
        return self.root / "dataset"

    @property
    def checkpoints(self) -> Path:
        return self.work / "checkpoints"

    @property
    def split_memory(self) -> Path:
        return self.work / "split.json"

    @property
    def all_settings(self) -> Path:
        return self.work / "settings"

    @property
    def model(self) -> Path:
        return self.root / "model"

    @property
    def model_files(self) -> list[Path]:
        return [self.model / CARD, self.model / WEIGHTS]

    @property
    def metrics(self) -> Path:
        return self.root / "metrics.json"

    @property
    def provenance(self) -> Path:
        return self.root / "provenance.json"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    def settings(self, job: str, digest: str) -> Path:
        return self.all_settings / job / f"{digest}.json"

    def recorded_settings(self, job: str, ending: str = ".json") -> list[Path]:
        """A job's settings file if it has been written, or the empty logs of writing it."""
        files = (self.all_settings / job).glob(f"*{ending}")
        return sorted(file for file in files if SETTINGS_NAME.fullmatch(file.stem))

    def log(self, job: str) -> Path:
        return self.root / "logs" / f"{job}.log"

    def store(self, batch: str) -> Path:
        return self.root / "stores" / f"{batch}.zarr"

    def proposals(self, model: str, generation: int | str) -> Path:
        return self.root / "sweep" / model / f"generation-{generation}.json"

    def trial(self, model: str, number: int | str) -> Path:
        return self.root / "sweep" / model / f"trial-{number}"

    def fit(self, name: str) -> Path:
        return self.root / "fits" / name

    def rows(self, name: str) -> Path:
        """Test predictions of a fit, of `model`, or of `baselines`."""
        return self.root / "predictions" / f"{name}.safetensors"

    def figure(self, exhibit: str, ending: str) -> Path:
        return self.root / "figures" / f"{exhibit}.{ending}"

    def table(self, exhibit: str, ending: str) -> Path:
        return self.root / "tables" / f"{exhibit}.{ending}"

    def exhibit_files(self, exhibit: str) -> list[Path]:
        figures = [self.figure(exhibit, ending) for ending in ("png", "pdf")]
        return figures + [self.table(exhibit, ending) for ending in ("csv", "tex")]

    def section(self, exhibit: str) -> Path:
        return self.work / "sections" / f"{exhibit}.json"

    def part(self, batch: str) -> Path:
        """An archive's labelled batch."""
        return self.work / "parts" / batch

    @property
    def intervals_hash(self) -> Path:
        """Of an archive's intervals.csv as it was written."""
        return self.work / "intervals.sha256"

    def catalogue(self, table: str) -> Path:
        return self.root / table
