"""A study, and the config that holds the studies of a run."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from shotflow.config.base import Frozen, Name, Task
from shotflow.config.datasets import Preprocessing, Split
from shotflow.config.experiments import Experiments, Fit
from shotflow.config.models import ModelRecipe
from shotflow.config.shots import Shots
from shotflow.config.signals import Layout
from shotflow.plugins import suggestion


def _require_known(key: str, names: list[str], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"{key}: unknown name {name!r}: {suggestion(name, known)}")


class Archive(Frozen):
    """Shots to label with a saved state model."""

    model: Path
    """The saved model."""
    shots: Shots
    """The shots, laid out like the model's own. Labels are optional."""
    table: str | None = None
    """A table of the shots' existing labels, laid out like the one that trained the model."""
    trust_expressions: bool = False
    """Let an MDSplus server evaluate the model's paths even where they are not plain nodes."""


class Study(Frozen):
    """One task on one set of shots.

    `preset` names a preset, or a list of them, to start from. Other keys then override it, and
    null removes a signal, a model or one of its `params`.
    `budgets: {quick: ..., full: ...}` holds overrides for each budget.
    """

    task: Task
    """Classify the plasma state, or predict the plasma's response."""
    description: str = ""
    """Shown at the top of the report. Credit the data here."""
    seed: NonNegativeInt = 0
    """Seed of the search and of training."""
    shots: Shots
    """Which shots, and where."""
    signals: Layout
    """What is in their files."""
    split: Split = Split()
    """Training, validation and test shots."""
    preprocessing: Preprocessing
    """Grid, filters, scaling, windows and delay."""
    models: dict[Name, ModelRecipe] = Field({"fast": ModelRecipe()}, min_length=1)
    """The models to train. The best on validation is saved as `model/`."""
    heating: dict[str, tuple[str, ...]] = {}
    """response: each heating system's power inputs, which define the heating scenarios."""
    experiments: Experiments = Experiments()
    """The papers' experiments."""

    @property
    def fits(self) -> list[Fit]:
        """The fits that compete to be the saved model."""
        return [
            Fit(model=name, seed=seed)
            for name, recipe in self.models.items()
            for seed in range(recipe.seeds)
        ] + [Fit(model=name, distilled=True) for name in self.models if self.models[name].distil]

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        layout, preprocessing, inputs = self.signals, self.preprocessing, list(self.signals.inputs)
        if self.task == "state" and (not layout.labels or len(layout.labels.classes) < 2):
            raise ValueError("a state study needs signals.labels, with two classes or more")
        if self.task == "response" and not layout.targets:
            raise ValueError("a response study needs signals.targets")
        if layout.labels and layout.targets:
            raise ValueError("signals has both labels and targets: keep what the task predicts")
        if self.task == "response" and preprocessing.delay != 0:
            raise ValueError("preprocessing.delay applies to state studies alone")
        for name, recipe in self.models.items():
            if recipe.distil and (self.task, recipe.family) != ("state", "fast"):
                raise ValueError(f"models.{name}.distil needs the state task's fast family")
        if shared := set(inputs) & set(layout.targets):
            raise ValueError(f"{min(shared)!r} is both an input and a target: keep one")
        named = {
            "preprocessing.log": list(preprocessing.log),
            "preprocessing.expendable": list(preprocessing.expendable),
            "preprocessing.start": [preprocessing.start.signal] if preprocessing.start else [],
            "heating": [name for names in self.heating.values() for name in names],
        }
        if layout.labels and layout.labels.split_elms:
            named["signals.labels.split_elms"] = [layout.labels.split_elms]
        for key, names in named.items():
            _require_known(key, names, inputs)
        for name, experiment in self.experiments.chosen():
            _require_known(f"{self.task} experiments", [name], list(Experiments.TASKS[self.task]))
            models = [fit.model for fit in experiment.fits()]
            _require_known(f"experiments.{name}.models", models, list(self.models))
        return self


class Config(Frozen):
    """The top level of a config file, and the keys of `snakemake --config`."""

    out: Path = Path("results")
    """The folder of the results."""
    preset: str | None = None
    """Run this preset, in place of `studies`."""
    data: str | None = None
    """Overrides `shots.data`, where there is one study."""
    budget: Literal["quick", "full"] = "quick"
    """`quick` fits a 2-core laptop; `full` is the papers' scale."""
    seed: NonNegativeInt | None = None
    """Overrides every study's `seed`."""
    studies: dict[Name, Study] = {}
    """The studies, by name."""
    archives: dict[Name, Archive] = {}
    """Archives to label, by name."""
