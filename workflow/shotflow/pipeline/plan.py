"""Each job's settings, and a hash of all that should make it run again.

A job reads its settings from a file that is named by that hash. A changed setting, raw file or
source file thus gives the job a new input, and nothing rests on what `.snakemake/` remembers.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from shotflow.config.experiments import Fit
from shotflow.config.shots import Shots
from shotflow.config.signals import Layout
from shotflow.config.study import Archive, Config, Study
from shotflow.deploy.card import CARD, WEIGHTS, model_folder, read_card
from shotflow.errors import ShotflowError
from shotflow.files import digest, plain, sha256
from shotflow.locations import PACKAGE
from shotflow.pipeline.folders import StudyFolder
from shotflow.pipeline.sources import source_hash
from shotflow.pipeline.stages import PRESETS_JSON, PRESETS_MARK, STAGES
from shotflow.report.contents import exhibit_module, exhibits_of
from shotflow.shots.file_state import file_state
from shotflow.shots.listing import batches, list_shots

READERS = "shotflow.shots.readers.*"
CATALOGUE = (
    *("shots.parquet", "h_modes.parquet", "events.parquet"),
    *("intervals.csv", "label_next.csv", "suspect_labels.csv"),
)


@dataclass(frozen=True)
class Job:
    settings: str
    digest: str


def _portable(value: Any) -> str:
    return json.dumps(plain(value)).replace(PRESETS_JSON, PRESETS_MARK)


def _model_hash(path: Path) -> list[str]:
    return [sha256(model_folder(path) / name) for name in (CARD, WEIGHTS)]


class Part:
    """A folder of results, with its jobs."""

    def __init__(self, name: str, out: Path) -> None:
        self.name, self.folder = name, StudyFolder(out / name)
        self.jobs: dict[str, Job] = {}

    def add(
        self, key: str, stage: str, code: tuple[str, ...] = (), also: Any = None, /, **settings: Any
    ) -> None:
        """`code` names modules that the stage finds by name. `also` replaces the settings' hash."""
        # What the config leaves unset stays so, since a family may have defaults of its own.
        given = {
            name: value.model_dump(exclude_unset=True) if isinstance(value, BaseModel) else value
            for name, value in settings.items()
        }
        watched = (given, settings) if also is None else also
        source = source_hash(STAGES[stage], *code)
        self.jobs[key] = Job(_portable(given), digest(source, _portable(watched)))

    def add_batches(
        self, stage: str, code: tuple[str, ...], shots: Shots, layout: Layout, /, **settings: Any
    ) -> None:
        """A job a batch, which a new or changed shot in another batch leaves alone."""
        self.entries = list_shots(shots, layout=layout)
        self.batches = batches(self.entries, shots.batch)
        shared = digest(_portable([shots.model_dump(exclude={"max_rejected"}), settings]))
        for batch, entries in self.batches.items():
            # Simulated files are another job's output, which the rule depends on instead.
            files = [
                (e.name, e.location, e.sha256, shots.simulate or file_state(e, layout=layout))
                for e in entries
            ]
            watched = (shared, digest(files))
            self.add(f"{stage}-{batch}", stage, (READERS, *code), watched, shots=shots, **settings)

    def settings_file(self, key: str) -> Path:
        return self.folder.settings(key, self.jobs[key].digest)


class StudyPlan(Part):
    def __init__(self, name: str, study: Study, out: Path) -> None:
        super().__init__(name, out)
        self.study, task, seed = study, study.task, study.seed
        shots = study.shots
        if shots.simulate and not shots.data:
            self.add("simulate", "simulate", simulation=shots.simulate)
            raw = str(self.folder.raw.absolute())
            shots = shots.model_copy(update={"data": raw, "simulated": True})
        else:
            shots = shots.model_copy(update={"simulate": None})
        self.add_batches("ingest", (), shots, study.signals, signals=study.signals)
        parts = {
            "signals": study.signals,
            "split": study.split,
            "preprocessing": study.preprocessing,
        }
        listed = digest([(entry.name, entry.columns) for entry in self.entries])
        self.add(
            "dataset", "build_dataset", (), (parts, shots, listed), task=task, shots=shots, **parts
        )

        experiments = dict(study.experiments.chosen())
        extra = [fit for experiment in experiments.values() for fit in experiment.fits()]
        self.fits = {fit.name: fit for fit in study.fits + extra}
        families = [f"shotflow.{task}.models.{model.family}" for model in study.models.values()]
        for model, family in zip(study.models, families, strict=True):
            self._add_training(model, family)

        scoring = (f"shotflow.{task}.task", *families)
        competing = [fit.name for fit in study.fits]
        self.add("model", "choose_model", scoring, competing, study=self.name)
        self.add("predict", "predict_test_shots", scoring)
        self.add("baselines", "fit_baselines", (f"shotflow.{task}.baselines",), seed=seed)
        self.add("metrics", "compute_metrics", scoring, study=self.name)
        self.add("provenance", "record_provenance", config=study)

        self.exhibits = exhibits_of(study)
        models = {name: model.search.trials for name, model in study.models.items()}
        for exhibit, experiment in self.exhibits.items():
            chosen = {experiment: experiments[experiment]} if experiment else {}
            outline = {"trials": models, "fits": study.fits, "heating": study.heating}
            code = (exhibit_module(task, exhibit),)
            self.add(
                f"exhibit-{exhibit}",
                "draw_exhibit",
                code,
                outline=outline | {"experiments": chosen},
            )
        page = {"description": study.description, "exhibits": list(self.exhibits)}
        template = sha256(PACKAGE / "report" / "page.html")
        self.add("report", "write_report", (f"shotflow.{task}.task",), (page, template), **page)

    def _add_training(self, name: str, family: str) -> None:
        model, seed = self.study.models[name], self.study.seed
        parent = _model_hash(model.start_from) if model.start_from else None
        # More trials or seeds must not run the finished ones again.
        apart: Any = {"search": {"trials"}, "seeds": True, "distil": True}
        searched = [
            seed,
            parent,
            model.model_dump(exclude=apart),
            sorted(model.training.model_fields_set),
        ]
        code = source_hash(STAGES["trial"], family)
        shared = {"model": model, "seed": seed}
        self.add(f"propose-{name}", "propose", (family,), searched, task=self.study.task, **shared)
        self.add(f"trial-{name}", "trial", (family,), searched, name=name, code=code, **shared)
        for key, fit in self.fits.items():
            if fit.model == name:
                watched = (
                    searched,
                    model.search.trials,
                    fit.distilled and (model.distil, model.seeds),
                )
                self.add(
                    f"fit-{key}", "fit", (family,), watched, conditions=fit, code=code, **shared
                )

    def trials(self, model: str, generations: int | None = None) -> list[Path]:
        """All of a model's trials, or those of its first generations."""
        search = self.study.models[model].search
        count = search.trials if generations is None else generations * search.parallel
        return [self.folder.trial(model, number) for number in range(count)]

    def proposals(self, model: str, number: int) -> Path:
        return self.folder.proposals(model, number // self.study.models[model].search.parallel)

    def teachers(self, name: str) -> list[Path]:
        fit = self.fits[name]
        seeds = range(self.study.models[fit.model].seeds if fit.distilled else 0)
        return [self.folder.fit(Fit(model=fit.model, seed=seed).name) for seed in seeds]

    def competing(self) -> list[Path]:
        return [self.folder.fit(fit.name) for fit in self.study.fits]

    def exhibit_rows(self, exhibit: str) -> list[Path]:
        """The test predictions that an experiment's exhibit reads."""
        name = self.exhibits[exhibit]
        if name is None:
            return []
        experiment = getattr(self.study.experiments, name)
        fits = self.study.fits if name in ("supervision", "comparison") else experiment.fits()
        return [self.folder.rows(fit.name) for fit in fits]

    def targets(self) -> list[Path]:
        folder = self.folder
        files = [folder.report, folder.metrics, folder.provenance, *folder.model_files]
        for name in self.exhibits:
            files += [folder.figure(name, "png"), folder.figure(name, "pdf")]
            files += [folder.table(name, "csv"), folder.table(name, "tex")]
        return files


class ArchivePlan(Part):
    def __init__(self, name: str, archive: Archive, out: Path) -> None:
        super().__init__(name, out)
        card = read_card(archive.model)
        if card.recipe.task != "state":
            raise ShotflowError(
                f"archive {name} needs a state model, and {archive.model} is not one"
            )
        code = ("shotflow.state.task", f"shotflow.state.models.{card.family}")
        settings = {"model": archive.model, "model_hash": digest(_model_hash(archive.model))}
        self.add_batches("label_batch", code, archive.shots, card.recipe.signals, **settings)
        self.add("catalogue", "write_catalogue", (), list(self.batches))
        table, written = self.folder.catalogue("intervals.csv"), self.folder.intervals_hash
        if table.exists() and not (written.exists() and written.read_text() == sha256(table)):
            raise ShotflowError(f"{table} has been edited, and a run would replace it: move it")

    def targets(self) -> list[Path]:
        return [self.folder.catalogue(table) for table in CATALOGUE]


class Plan:
    """All the studies and archives of a config."""

    def __init__(self, config: Config) -> None:
        self.out = config.out
        if set("{}") & set(str(self.out)):
            raise ShotflowError("Snakemake reads braces in `out` as wildcards: use `shotflow run`")
        if shared := config.studies.keys() & config.archives.keys():
            raise ShotflowError(f"{min(shared)!r} names both a study and an archive: rename one")
        self.studies = {n: StudyPlan(n, study, self.out) for n, study in config.studies.items()}
        self.archives = {n: ArchivePlan(n, item, self.out) for n, item in config.archives.items()}
        self.parts: dict[str, StudyPlan | ArchivePlan] = {**self.studies, **self.archives}
        for part in self.parts.values():
            root = part.folder.root
            if not part.folder.work.is_dir() and any(root.glob("[!.]*")):
                raise ShotflowError(
                    f"{root.absolute()} holds files that shotflow did not write: choose another "
                    "`out`, or another name for the study"
                )

    def targets(self, names: Any) -> list[str]:
        """Settings count as targets: Snakemake would not remake a missing one on its own."""
        parts = [self.parts[name] for name in names]
        files = [f for p in parts for f in (*p.targets(), *map(p.settings_file, p.jobs))]
        return [str(file) for file in files]
