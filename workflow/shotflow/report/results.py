"""A study's results, as exhibits read them."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from shotflow.config.base import Frozen
from shotflow.config.experiments import Experiments, Fit
from shotflow.datasets.dataset import Dataset
from shotflow.datasets.prepare import Prepared
from shotflow.evaluation.rows import Rows, load_baselines, load_rows
from shotflow.files import read_json
from shotflow.folders import StudyFolder
from shotflow.report.style import with_unit


class Outline(Frozen):
    """What exhibits need from the study's config."""

    trials: dict[str, int] = {}
    fits: list[Fit] = []
    heating: dict[str, tuple[str, ...]] = {}
    experiments: Experiments = Experiments()


class Results:
    def __init__(self, root: Path, outline: Outline | None = None) -> None:
        self.folder, self.outline = StudyFolder(root), outline or Outline()
        self.data = Dataset(self.folder.dataset)
        self.recipe, self.metrics = self.data.recipe, read_json(self.folder.metrics)
        self.held_out = "agreement" if "agreement" in self.metrics else "test"
        """What the held-out shots' scores are called. Against a model's labels they are no test."""
        self.scores: dict[str, Any] = self.metrics[self.held_out]

    @cached_property
    def model(self) -> tuple[Any, Any]:
        """The saved model's card and network."""
        return self.load(self.folder.model)

    @staticmethod
    def load(folder: Path) -> tuple[Any, Any]:
        # Most exhibits need no network, and torch takes a second to load.
        from shotflow.models.weights import load_model

        return load_model(folder)

    @property
    def baselines(self) -> dict[str, Rows]:
        return load_baselines(self.folder.rows("baselines"))

    def rows(self, name: str = "model") -> Rows:
        return load_rows(self.folder.rows(name))

    def result(self, fit: Fit) -> dict[str, Any]:
        return dict(read_json(self.folder.fit(fit.name) / "result.json"))

    def fits_of(self, model: str) -> list[Fit]:
        return [fit for fit in self.outline.fits if fit.model == model and not fit.distilled]

    def trials(self, model: str) -> list[dict[str, Any]]:
        numbers = range(self.outline.trials[model])
        return [read_json(self.folder.trial(model, n) / "result.json") for n in numbers]

    @property
    def score_name(self) -> str:
        return "macro F1" if self.recipe.task == "state" else "MSE"

    def score(self, validation_loss: float | None) -> float:
        """A validation loss as the score that people quote."""
        loss = np.nan if validation_loss is None else validation_loss
        return 1 - loss if self.recipe.task == "state" else loss

    def ranked_test_shots(self) -> list[tuple[Prepared, float]]:
        """The test shots with their scores, best first."""
        key, sign = ("macro_f1", -1) if self.recipe.task == "state" else ("mse", 1)
        scores = self.scores["by_shot"]
        scored = [(shot, scores[shot.name][key]) for shot in self.data.test]
        return sorted(scored, key=lambda pair: sign * pair[1])

    def typical_test_shots(self) -> dict[str, tuple[Prepared, float]]:
        ranked = self.ranked_test_shots()
        places = {0: "best", len(ranked) // 2: "median", len(ranked) - 1: "worst"}
        return {label if len(ranked) > 1 else "only": ranked[at] for at, label in places.items()}

    def input_panels(self) -> dict[str, list[int]]:
        """The inputs' numbers under each panel's title. Inputs of one unit share a panel."""
        inputs = self.recipe.signals.inputs
        names, groups = list(inputs), dict[str, list[int]]()
        for number, (name, signal) in enumerate(inputs.items()):
            groups.setdefault(signal.unit or name, []).append(number)
        return {
            with_unit(names[first] + ", ..." * bool(rest), inputs[names[first]].unit): [
                first,
                *rest,
            ]
            for first, *rest in groups.values()
        }

    def physical_inputs(self, shot: Prepared) -> Any:
        """A shot's inputs in their own units, with NaN where they are missing."""
        values = self.recipe.scaler.unscale(shot.inputs)
        zero = np.array(self.recipe.envelope.zero, np.float32)
        values[shot.inputs == zero] = 0  # and not a rounding error
        return np.where(shot.valid[:, None], values, np.nan)
