"""A study's results, as the report's figures read them."""

from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from shotflow.config.experiments import Fit
from shotflow.config.study import Study
from shotflow.datasets.dataset import Dataset
from shotflow.evaluation.held_out import held_out_key
from shotflow.evaluation.rows import load_baselines, load_rows
from shotflow.files import read_json
from shotflow.folders import StudyFolder
from shotflow.shots.shot import Array
from shotflow.tasks import RecipeT, Rows, ShotT, find_task, open_dataset, read_card
from shotflow.units import with_unit

StudyT = TypeVar("StudyT", bound=Study)


class ReportData(Generic[StudyT, RecipeT, ShotT]):
    def __init__(self, root: Path, study: StudyT) -> None:
        self.folder = StudyFolder(root)
        self.study = study
        self.task = find_task(study.task)
        self.data: Dataset[RecipeT, ShotT] = open_dataset(self.folder.dataset)
        self.recipe = self.data.recipe
        self.metrics = read_json(self.folder.metrics)
        self.held_out = held_out_key(self.metrics)
        """What the held-out shots' scores are called. Against a model's labels they are no test."""
        self.scores: dict[str, Any] = self.metrics[self.held_out]

    @cached_property
    def card(self) -> Any:
        """The saved model's."""
        return read_card(self.folder.model)

    @cached_property
    def network(self) -> Any:
        """The saved model's."""
        return self._load_network(self.folder.model)

    def network_of(self, fit: Fit) -> Any:
        return self._load_network(self.folder.fit(fit.name))

    def _load_network(self, folder: Path) -> Any:
        # Most exhibits need no network, and torch takes a second to load.
        from shotflow.training.networks import load_network

        _, network = load_network(folder, self.study.own_families)
        return network

    @property
    def baselines(self) -> dict[str, Rows]:
        return load_baselines(self.folder.rows("baselines"))

    def rows(self, name: str = "model") -> Rows:
        return load_rows(self.folder.rows(name))

    def result(self, fit: Fit) -> dict[str, Any]:
        return dict(read_json(self.folder.fit(fit.name) / "result.json"))

    def fits_of(self, model: str) -> list[Fit]:
        return [fit for fit in self.study.fits if fit.model == model and not fit.distilled]

    def trials(self, model: str) -> list[dict[str, Any]]:
        numbers = range(self.study.models[model].search.trials)
        return [read_json(self.folder.trial(model, n) / "result.json") for n in numbers]

    @property
    def score_name(self) -> str:
        return self.task.score.name

    def score(self, validation_loss: float | None) -> float:
        """A validation loss as the score that people quote."""
        return self.task.score.from_loss(validation_loss)

    def ranked_test_shots(self) -> list[tuple[ShotT, float]]:
        """The test shots with their scores, best first."""
        score, by_shot = self.task.score, self.scores["by_shot"]
        scored = [(shot, by_shot[shot.name][score.key]) for shot in self.data.test]
        return sorted(scored, key=lambda pair: pair[1], reverse=score.higher_is_better)

    def typical_test_shots(self) -> dict[str, tuple[ShotT, float]]:
        ranked = self.ranked_test_shots()
        places = {0: "best", len(ranked) // 2: "median", len(ranked) - 1: "worst"}
        return {label if len(ranked) > 1 else "only": ranked[at] for at, label in places.items()}

    def input_panels(self) -> dict[str, list[int]]:
        """The inputs' numbers under each panel's title. Inputs of one unit share a panel."""
        inputs = self.recipe.signals.inputs
        by_unit: dict[str, list[int]] = {}
        for number, (name, signal) in enumerate(inputs.items()):
            by_unit.setdefault(signal.unit or name, []).append(number)
        panels = {}
        for numbers in by_unit.values():
            first = list(inputs)[numbers[0]]
            title = first if len(numbers) == 1 else f"{first}, ..."
            panels[with_unit(title, inputs[first].unit)] = numbers
        return panels

    def physical_inputs(self, shot: ShotT) -> Array:
        """A shot's inputs in their own units, with NaN where they are missing."""
        values = self.recipe.scaler.unscale(shot.inputs)
        zero = np.array(self.recipe.envelope.zero, np.float32)
        values[shot.inputs == zero] = 0  # and not a rounding error
        return np.where(shot.valid[:, None], values, np.nan)
