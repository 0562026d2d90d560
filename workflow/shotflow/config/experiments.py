"""What the experiments of all tasks share. Each names the fits that it needs."""

from collections.abc import Sequence
from typing import ClassVar

from pydantic import NonNegativeInt

from shotflow.config.base import Frozen


class Fit(Frozen):
    """One training of a model's best settings. A task's subclass adds conditions to change."""

    model: str
    seed: NonNegativeInt = 0
    distilled: bool = False
    """It learns from the model's other fits."""
    scratch: bool = False
    """It ignores the model's `start_from`."""

    def changes(self) -> list[str]:
        """A word for each way in which it differs from the model as configured."""
        words = []
        if self.distilled:
            words.append("distilled")
        if self.scratch:
            words.append("scratch")
        return words

    @property
    def name(self) -> str:
        return "_".join([self.model, *self.changes(), f"seed{self.seed}"])


class Experiment(Frozen):
    """An experiment with no settings. Turn it on with `{}`."""

    def fits(self) -> Sequence[Fit]:
        """The fits that it needs."""
        return []

    def scored_fits(self, competing: Sequence[Fit]) -> Sequence[Fit]:
        """The fits whose test predictions it reads, given those that compete to be saved."""
        return self.fits()


class Comparison(Experiment):
    """An experiment that compares all the study's models. Turn it on with `{}`."""

    def scored_fits(self, competing: Sequence[Fit]) -> Sequence[Fit]:
        return competing


class Experiments(Frozen):
    """The experiments to run. Each task has its own, and a key for each of them."""

    EXHIBITS: ClassVar[dict[str, tuple[str, ...]]] = {}
    """The exhibits of each experiment that has several. Any other has one, of its own name."""

    def chosen(self) -> dict[str, Experiment]:
        return {name: experiment for name, experiment in self if experiment is not None}
