"""The jobs of each study and archive in a config."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from shotflow.config.experiments import Fit
from shotflow.config.models import is_own_family
from shotflow.config.study import Study
from shotflow.errors import ShotflowError
from shotflow.files import digest, sha256
from shotflow.folders import CATALOGUE
from shotflow.locations import PACKAGE
from shotflow.models.inert import with_label_table
from shotflow.pipeline import refusals
from shotflow.pipeline.config import Config
from shotflow.pipeline.part import Part, code_hash
from shotflow.report.contents import exhibit_module, exhibits_of
from shotflow.state.config import Archive
from shotflow.state.task import read_state_card
from shotflow.tasks import find_task


def _family_source(task: str, family: str) -> str:
    """The module of a family, or the file of one of the user's own."""
    if is_own_family(family):
        return family.rpartition(":")[0]
    return f"{find_task(task).package}.models.{family}"


class StudyPlan(Part):
    def __init__(self, name: str, study: Study, out: Path, inspect: bool) -> None:
        super().__init__(name, out, inspect)
        self.study, task, seed = study, study.task, study.seed
        shots, package = study.shots, find_task(task).package
        if shots.simulate and not shots.data:
            self.add("simulate", "simulate_shots", simulation=shots.simulate)
            raw = str(self.folder.raw.absolute())
            shots = shots.model_copy(update={"data": raw, "simulated": True})
        else:
            shots = shots.model_copy(update={"simulate": None})
        self.add_batches("ingest", "ingest_shots", (), shots, study.signals, signals=study.signals)
        parts = {
            "signals": study.signals,
            "split": study.split,
            "preprocessing": study.preprocessing,
        }
        listed = digest([(entry.name, entry.columns) for entry in self.entries])
        parents = [model.start_from for model in study.models.values() if model.start_from]
        self.parents = {path: self.read_model(path) for path in parents}
        watched = (parts, shots, listed, list(self.parents.items()))
        self.add(
            "dataset",
            "build_dataset",
            (f"{package}.task",),
            watched,
            study=study.model_copy(update={"shots": shots}),
        )

        self.fits = study.all_fits
        families = [_family_source(task, model.family) for model in study.models.values()]
        for model, family in zip(study.models, families, strict=True):
            self._add_training(model, family)

        scoring, own = (f"{package}.task", *families), study.own_families
        competing = [fit.name for fit in study.fits]
        self.add(
            "model", "choose_model", scoring, (competing, own), study=self.name, own_families=own
        )
        self.add("predict", "score_model", scoring, own_families=own)
        self.add("baselines", "fit_baselines", (f"{package}.task",), seed=seed)
        self.add("metrics", "compute_metrics", scoring, study=self.name, own_families=own)
        self.add("provenance", "record_provenance", config=study)
        self.exhibits = exhibits_of(study)
        for exhibit, experiment in self.exhibits.items():
            # A figure does not depend on the description, nor on the other experiments.
            others = study.experiments.chosen().keys() - {experiment}
            apart: Any = {"description": True, "experiments": others}
            shown = study.model_dump(exclude=apart, exclude_unset=True)
            shown.setdefault("experiments", {})
            code = (exhibit_module(task, exhibit), f"{package}.task")
            self.add(f"exhibit-{exhibit}", "draw_exhibit", code, study=shown)
        template = sha256(PACKAGE / "report" / "page.html")
        self.add(
            "report",
            "write_report",
            (f"{package}.task",),
            (study, template),
            study=study,
            exhibits=list(self.exhibits),
        )
        self._list_outputs()

    def _list_outputs(self) -> None:
        folder = self.folder
        if "simulate" in self.jobs:
            self.writes("simulate", folder.raw)
        for batch in self.batches:
            self.writes(f"ingest-{batch}", folder.store(batch))
        self.writes("dataset", folder.dataset)
        for name, model in self.study.models.items():
            numbers = range(model.search.trials)
            self.writes(f"propose-{name}", *(self.proposals(name, number) for number in numbers))
            self.writes(f"trial-{name}", *self.trials(name))
        for name in self.fits:
            self.writes(f"fit-{name}", folder.fit(name))
        self.writes("model", *folder.model_files)
        self.writes("predict", folder.rows("model"))
        self.writes("baselines", folder.rows("baselines"))
        self.writes("metrics", folder.metrics)
        self.writes("provenance", folder.provenance)
        for name in self.exhibits:
            self.writes("predict", *self.exhibit_rows(name))
            self.writes(f"exhibit-{name}", *folder.exhibit_files(name), folder.section(name))
        self.writes("report", folder.report)

    def _add_training(self, name: str, family: str) -> None:
        model, seed = self.study.models[name], self.study.seed
        parent = self.parents[model.start_from] if model.start_from else None
        # More trials or seeds must not run the finished ones again.
        apart: Any = {"search": {"trials"}, "seeds": True, "distil": True}
        searched = [
            seed,
            parent,
            model.model_dump(exclude=apart),
            sorted(model.training.model_fields_set),
        ]
        code = code_hash("run_trial", family)
        shared = {"model": model, "seed": seed}
        self.add(
            f"propose-{name}", "propose_trials", (family,), searched, task=self.study.task, **shared
        )
        self.add(f"trial-{name}", "run_trial", (family,), searched, name=name, code=code, **shared)
        for key, fit in self.fits.items():
            if fit.model == name:
                watched = (
                    searched,
                    model.search.trials,
                    fit.distilled and (model.distil, model.seeds),
                )
                self.add(
                    f"fit-{key}",
                    "fit_model",
                    (family,),
                    watched,
                    conditions=fit,
                    code=code,
                    **shared,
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
        fits = self.study.experiments.chosen()[name].scored_fits(self.study.fits)
        return [self.folder.rows(fit.name) for fit in fits]

    def targets(self) -> list[Path]:
        folder = self.folder
        files = [folder.report, folder.metrics, folder.provenance, *folder.model_files]
        return files + [file for name in self.exhibits for file in folder.exhibit_files(name)]


class ArchivePlan(Part):
    def __init__(self, name: str, archive: Archive, out: Path, inspect: bool) -> None:
        super().__init__(name, out, inspect)
        card = read_state_card(archive.model)
        code = ("shotflow.state.task", _family_source("state", archive.family or card.family))
        settings = archive.model_dump(exclude={"shots"})
        settings["model_hash"] = digest(self.read_model(archive.model))
        layout = with_label_table(card.recipe.signals, archive.table)
        self.add_batches("label_batch", "label_batch", code, archive.shots, layout, **settings)
        self.add("catalogue", "write_catalogue", (), list(self.batches))
        for batch in self.batches:
            self.writes(f"label_batch-{batch}", self.folder.part(batch))
        self.writes("catalogue", *self.targets())

    def targets(self) -> list[Path]:
        return [self.folder.catalogue(table) for table in CATALOGUE]


class Plan:
    """All the studies and archives of a config. Making one writes nothing.

    A job on a cluster node does not `inspect`: the run's driver has looked at the files already.
    """

    def __init__(self, config: Config, inspect: bool = True) -> None:
        self.out = config.out.expanduser()
        self.config = config.model_copy(update={"out": self.out})
        if shared := config.studies.keys() & config.archives.keys():
            raise ShotflowError(f"{min(shared)!r} names both a study and an archive: rename one")
        self.studies = {
            name: StudyPlan(name, study, self.out, inspect)
            for name, study in config.studies.items()
        }
        self.archives = {
            name: ArchivePlan(name, archive, self.out, inspect)
            for name, archive in config.archives.items()
        }
        self.parts: dict[str, StudyPlan | ArchivePlan] = {**self.studies, **self.archives}
        for part in self.parts.values():
            part.lent = self._lent_to(part)
            if inspect:
                part.find_spoiled()

    def _lent_to(self, reader: Part) -> dict[Path, Path]:
        """Another study's model and simulated shots are the only outputs that may be inputs."""
        offered: dict[Path, Path] = {}
        for study in self.studies.values():
            if study is not reader:
                offered |= {file.resolve(): file for file in study.folder.model_files}
                if "simulate" in study.jobs:
                    files = (Path(entry.location).resolve() for entry in study.entries)
                    offered |= dict.fromkeys(files, study.folder.raw)
        inputs = reader.raw_inputs + reader.model_inputs
        found = {path: offered.get(path.resolve()) for path in inputs} if offered else {}
        return {path: output for path, output in found.items() if output}

    def require_safe(self, config_files: Iterable[Path] = ()) -> None:
        """Refuse a run that could cost the user a file."""
        inputs = list(config_files)
        for part in self.parts.values():
            own = part.raw_inputs + part.model_inputs
            inputs += [path for path in own if path not in part.lent]
        refusals.refuse_inputs_inside_outputs(self.config, inputs)
        for name, part in self.parts.items():
            places = refusals.places_of(self.config, name)
            refusals.refuse_foreign_folder(part.folder, places, part.jobs)
        for archive in self.archives.values():
            refusals.refuse_edited_intervals(archive.folder)

    def targets(self, names: Any) -> list[str]:
        """Settings count as targets: Snakemake would not remake a missing one on its own."""
        parts = [self.parts[name] for name in names]
        files = [f for p in parts for f in (*p.targets(), *map(p.settings_file, p.jobs))]
        return [str(file) for file in files]
