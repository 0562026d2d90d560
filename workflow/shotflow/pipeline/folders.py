"""Where a study's files go. The rules use this with wildcards in place of names."""

from dataclasses import dataclass
from pathlib import Path

from shotflow.deploy.card import CARD, WEIGHTS


@dataclass(frozen=True)
class StudyFolder:
    root: Path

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
        return self.work / "settings" / job / f"{digest}.json"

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
