"""The jobs of one study."""

from pathlib import Path
from typing import Any

from shotflow.config.experiments import Fit
from shotflow.config.shots import Shots
from shotflow.config.study import Study
from shotflow.files import digest, sha256
from shotflow.folders import StudyFolder
from shotflow.locations import PACKAGE
from shotflow.pipeline.folder_plan import FolderPlan, code_hash, family_source
from shotflow.report.contents import exhibit_module, exhibits_of
from shotflow.tasks import find_task


class StudyPlan(FolderPlan[StudyFolder]):
    def __init__(self, root: Path, study: Study, inspect: bool) -> None:
        super().__init__(StudyFolder(root), inspect)
        self.study = study
        self.fits = study.all_fits
        self.exhibits = exhibits_of(study)
        self.task_source = type(find_task(study.task)).__module__
        self.network_files = [Path(family_source(study.task, own)) for own in study.own_families]
        parents = [model.start_from for model in study.models.values() if model.start_from]
        self.parent_hashes = {path: self.read_model(path) for path in parents}
        self._add_dataset(self._add_shots())
        for model in study.models:
            self._add_training(model)
        self._add_evaluation()
        self._add_report()

    def _add_shots(self) -> Shots:
        """Returns the shots as the later stages are to find them."""
        shots, signals, folder = self.study.shots, self.study.signals, self.folder
        if shots.simulate and not shots.data:
            self.add("simulate_shots", [folder.simulated], {"simulation": shots.simulate})
            data = str(folder.simulated.absolute())
            shots = shots.model_copy(update={"data": data, "simulated": True})
        else:
            shots = shots.model_copy(update={"simulate": None})
        self.add_batches("ingest_shots", folder.store, shots, signals, {"signals": signals})
        return shots

    def _add_dataset(self, shots: Shots) -> None:
        study = self.study
        listed = digest([(entry.name, entry.columns) for entry in self.entries])
        parents = list(self.parent_hashes.items())
        self.add(
            "build_dataset",
            [self.folder.dataset],
            {"study": study.model_copy(update={"shots": shots})},
            code=[self.task_source],
            watched=(study.signals, study.split, study.preprocessing, shots, listed, parents),
        )

    def _add_training(self, name: str) -> None:
        study, folder, model = self.study, self.folder, self.study.models[name]
        code = (self.task_source, family_source(study.task, model.family))
        # More trials or seeds must not run the finished ones again.
        counts: Any = {"search": {"trials"}, "seeds": True, "distil": True}
        searched = (
            study.seed,
            self.parent_hashes[model.start_from] if model.start_from else None,
            model.model_dump(exclude=counts),
            sorted(model.training.model_fields_set),
        )
        shared = {"model": model, "seed": study.seed}
        training = shared | {"code": code_hash("run_trial", *code)}
        proposals = [self.proposals(name, number) for number in range(model.search.trials)]
        self.add(f"propose_trials-{name}", proposals, shared | {"task": study.task}, code, searched)
        self.add(f"run_trial-{name}", self.trials(name), training | {"name": name}, code, searched)
        self.add(f"write_journal-{name}", [folder.journal(name)], {}, watched=model.search.trials)
        for fit in self.fits.values():
            if fit.model == name:
                taught = (model.distil, model.seeds) if fit.distilled else None
                self.add(
                    f"fit_model-{fit.name}",
                    [folder.fit(fit.name)],
                    training | {"conditions": fit},
                    code,
                    watched=(searched, model.search.trials, taught),
                )

    def _add_evaluation(self) -> None:
        study, folder = self.study, self.folder
        families = [family_source(study.task, model.family) for model in study.models.values()]
        code = (self.task_source, *families)
        own = {"own_families": study.own_families}
        named = own | {"study": self.name}
        competing = [fit.name for fit in study.fits]
        self.add("choose_model", folder.model_files, named, code, watched=(named, competing))
        scored = ["model", *(fit.name for name in self.exhibits for fit in self._scored_fits(name))]
        predictions = [*map(folder.rows, scored), *map(folder.predictions, scored)]
        self.add("score_model", predictions, own, code)
        baselines = [folder.rows("baselines"), folder.baseline_predictions]
        self.add("fit_baselines", baselines, {"seed": study.seed}, [self.task_source])
        self.add("compute_metrics", [folder.metrics], named, code)
        self.add("record_provenance", [folder.provenance], {"config": study})

    def _add_report(self) -> None:
        study, folder = self.study, self.folder
        for exhibit, experiment in self.exhibits.items():
            # A figure does not depend on the description, nor on the other experiments.
            others = study.experiments.chosen().keys() - {experiment}
            unused: Any = {"description": True, "experiments": others}
            shown = study.model_dump(exclude=unused, exclude_unset=True)
            shown.setdefault("experiments", {})
            self.add(
                f"draw_exhibit-{exhibit}",
                [*folder.exhibit_files(exhibit), folder.section(exhibit)],
                {"study": shown},
                code=(exhibit_module(study.task, exhibit), self.task_source),
            )
        self.add(
            "write_report",
            [folder.report],
            {"study": study, "exhibits": list(self.exhibits)},
            code=[self.task_source],
            watched=(study, sha256(PACKAGE / "report" / "page.html")),
        )

    def trials(self, model: str, generations: int | None = None) -> list[Path]:
        """All of a model's trials, or those of its first generations."""
        search = self.study.models[model].search
        count = search.trials if generations is None else generations * search.parallel
        return [self.folder.trial(model, number) for number in range(count)]

    def all_trials(self) -> list[Path]:
        return [trial for model in self.study.models for trial in self.trials(model)]

    def proposals(self, model: str, number: int) -> Path:
        return self.folder.proposals(model, number // self.study.models[model].search.parallel)

    def teachers(self, name: str) -> list[Path]:
        fit = self.fits[name]
        if not fit.distilled:
            return []
        seeds = range(self.study.models[fit.model].seeds)
        return [self.folder.fit(Fit(model=fit.model, seed=seed).name) for seed in seeds]

    def competing(self) -> list[Path]:
        return [self.folder.fit(fit.name) for fit in self.study.fits]

    def _scored_fits(self, exhibit: str) -> list[Fit]:
        name = self.exhibits[exhibit]
        if name is None:
            return []
        return list(self.study.experiments.chosen()[name].scored_fits(self.study.fits))

    def exhibit_fits(self, exhibit: str) -> list[Path]:
        """The competing fits, and those of the exhibit's own experiment."""
        name = self.exhibits[exhibit]
        own = self.study.experiments.chosen()[name].fits() if name else []
        return sorted({*self.competing(), *(self.folder.fit(fit.name) for fit in own)})

    def exhibit_rows(self, exhibit: str) -> list[Path]:
        """The test predictions of the model and the baselines, and of the experiment's fits."""
        names = ["model", "baselines", *(fit.name for fit in self._scored_fits(exhibit))]
        return [self.folder.rows(name) for name in names]

    def targets(self) -> list[Path]:
        folder = self.folder
        files = [folder.report, folder.metrics, folder.provenance, *folder.model_files]
        files += [folder.predictions("model"), folder.baseline_predictions]
        files += [folder.journal(model) for model in self.study.models]
        return files + [file for name in self.exhibits for file in folder.exhibit_files(name)]
