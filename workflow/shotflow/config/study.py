"""The settings that the studies of all tasks have."""

from typing import ClassVar, Self

from pydantic import Field, NonNegativeInt, model_validator

from shotflow.config.base import Frozen, Name, require_known
from shotflow.config.datasets import Preprocessing, Split
from shotflow.config.experiments import Experiments, Fit
from shotflow.config.models import ModelSettings, is_own_family, saved_family_name
from shotflow.config.shots import Shots
from shotflow.config.signals import Layout


class Study(Frozen):
    """One task on one set of shots.

    `preset` names a preset, or a list of them, to start from. Other keys then override it, and
    null removes a signal, a model or one of its `params`.
    `budgets: {quick: ..., full: ...}` holds overrides for each budget.
    """

    DISTILLING_FAMILIES: ClassVar[tuple[str, ...]] = ()
    """The task's families that can learn from teachers."""

    task: str
    """`state`, `response`, or a task from an installed package."""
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
    """Grid, filters, scaling and windows."""
    models: dict[Name, ModelSettings] = Field({"fast": ModelSettings()}, min_length=1)
    """The models to train. The best on validation is saved as `model/`."""
    experiments: Experiments = Experiments()
    """The task's experiments."""

    @property
    def fits(self) -> list[Fit]:
        """The fits that compete to be the saved model."""
        fits = []
        for name, model in self.models.items():
            fits += [Fit(model=name, seed=seed) for seed in range(model.seeds)]
        for name, model in self.models.items():
            if model.distil:
                fits.append(Fit(model=name, distilled=True))
        return fits

    @property
    def all_fits(self) -> dict[str, Fit]:
        """Those, and the experiments' fits, by name."""
        fits = {fit.name: fit for fit in self.fits}
        for experiment in self.experiments.chosen().values():
            for fit in experiment.fits():
                fits.setdefault(fit.name, fit)
        return fits

    @property
    def own_families(self) -> list[str]:
        """The networks that it takes from the user's own files."""
        families = {model.family for model in self.models.values()}
        return sorted(filter(is_own_family, families))

    @model_validator(mode="after")
    def _inputs_are_known(self) -> Self:
        inputs, preprocessing = self.signals.inputs, self.preprocessing
        if shared := set(inputs) & set(self.signals.targets):
            raise ValueError(f"{min(shared)!r} is both an input and a target: keep one")
        # These name dimensions of the results. A saved model may still have such a signal.
        if taken := self.signals.signals.keys() & {"shot", "time_targets"}:
            name = min(taken)
            raise ValueError(f"the name {name!r} is reserved: choose another, with path: {name}")
        require_known("preprocessing.log", preprocessing.log, inputs)
        require_known("preprocessing.expendable", preprocessing.expendable, inputs)
        if preprocessing.start:
            require_known("preprocessing.start", [preprocessing.start.signal], inputs)
        return self

    @model_validator(mode="after")
    def _models_are_known(self) -> Self:
        for name, model in self.models.items():
            if model.distil and model.family not in self.DISTILLING_FAMILIES:
                raise ValueError(
                    f"models.{name}.distil: the {self.task} task cannot distil its "
                    f"{model.family} family"
                )
        saved_names = [saved_family_name(family) for family in self.own_families]
        if len(set(saved_names)) < len(saved_names):
            raise ValueError("two models' networks have the same file and class name: rename one")
        for name, experiment in self.experiments.chosen().items():
            models = [fit.model for fit in experiment.fits()]
            require_known(f"experiments.{name}.models", models, self.models)
        return self
