"""Where a study's files go. The rules use this with wildcards in place of names."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path

CARD, WEIGHTS = "model.json", "weights.safetensors"  # a saved model's files
SETTINGS_NAME = re.compile(r"[0-9a-f]{16}(_\d+)?")


def run_folder(out: Path) -> Path:
    """Holds the lock, and what else belongs to no one study."""
    return out / ".shotflow"


@dataclass(frozen=True)
class ResultsFolder(ABC):
    """A folder under `out`, which belongs to one study or one archive."""

    root: Path

    @property
    @abstractmethod
    def places(self) -> list[Path]:
        """All that its jobs always write at the top of the folder."""

    @property
    def kept(self) -> Path:
        """Where files go that were in a job's way, and that shotflow may not delete."""
        return self.root / "kept"

    @property
    def work(self) -> Path:
        return self.root / "work"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def all_settings(self) -> Path:
        return self.work / "settings"

    def log(self, job: str) -> Path:
        return self.logs / f"{job}.log"

    def settings(self, job: str, digest: str) -> Path:
        return self.all_settings / job / f"{digest}.json"

    def recorded_settings(self, job: str, ending: str = ".json") -> list[Path]:
        """A job's settings file if it has been written, or the empty logs of writing it."""
        files = (self.all_settings / job).glob(f"*{ending}")
        return sorted(file for file in files if SETTINGS_NAME.fullmatch(file.stem))

    def recorded_jobs(self) -> list[str]:
        """The jobs that any release has recorded settings for."""
        jobs = [folder.name for folder in self.all_settings.glob("*/")]
        return [job for job in jobs if self.recorded_settings(job, ".*")]


class StudyFolder(ResultsFolder):
    @property
    def places(self) -> list[Path]:
        names = ("stores", "sweep", "fits", "predictions", "figures", "tables")
        named = [self.work, self.dataset, self.model, self.metrics, self.provenance, self.report]
        return [*named, self.logs, *(self.root / name for name in names)]

    @property
    def simulated(self) -> Path:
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

    def store(self, batch: str) -> Path:
        return self.root / "stores" / f"{batch}.zarr"

    def sweep(self, model: str) -> Path:
        return self.root / "sweep" / model

    def proposals(self, model: str, generation: int | str) -> Path:
        return self.sweep(model) / f"generation-{generation}.json"

    def trial(self, model: str, number: int | str) -> Path:
        return self.sweep(model) / f"trial-{number}"

    def journal(self, model: str) -> Path:
        return self.sweep(model) / "journal.log"

    def fit(self, name: str) -> Path:
        return self.root / "fits" / name

    def rows(self, name: str) -> Path:
        """The scaled test predictions of a fit, of `model`, or of `baselines`, which are scored."""
        return self.work / "rows" / f"{name}.safetensors"

    def predictions(self, name: str) -> Path:
        """The same in physical units, for xarray."""
        return self.root / "predictions" / f"{name}.zarr"

    @property
    def baseline_predictions(self) -> Path:
        """Holds `<baseline>.zarr` for each."""
        return self.root / "predictions" / "baselines"

    def figure(self, exhibit: str, ending: str) -> Path:
        return self.root / "figures" / f"{exhibit}.{ending}"

    def table(self, exhibit: str, ending: str) -> Path:
        return self.root / "tables" / f"{exhibit}.{ending}"

    def exhibit_files(self, exhibit: str) -> list[Path]:
        figures = [self.figure(exhibit, ending) for ending in ("png", "pdf")]
        return figures + [self.table(exhibit, ending) for ending in ("csv", "tex")]

    def section(self, exhibit: str) -> Path:
        return self.work / "sections" / f"{exhibit}.json"
