"""The papers' experiments. Each names the exhibits that it draws and the fits that it needs."""

from collections.abc import Iterator
from typing import Any, ClassVar

from pydantic import Field, NonNegativeInt, PositiveInt

from shotflow.config.base import Duration, Frozen, Name


class Fit(Frozen):
    """One training of a model's best settings, perhaps under changed conditions."""

    model: str
    seed: NonNegativeInt = 0
    delay: Duration | None = None
    labelled: PositiveInt | None = None
    leaky: bool = False
    scratch: bool = False
    distilled: bool = False

    @property
    def name(self) -> str:
        changes = [
            "" if self.delay is None else f"delay{self.delay * 1e6:g}us",
            f"labelled{self.labelled}" if self.labelled else "",
            "leaky" if self.leaky else "",
            "distilled" if self.distilled else "",
            "scratch" if self.scratch else "",
        ]
        return "_".join(filter(None, [self.model, *changes, f"seed{self.seed}"]))


class Experiment(Frozen):
    """An experiment with no settings. Turn it on with `{}`."""

    def fits(self) -> list[Fit]:
        return []


class Retraining(Experiment):
    """An experiment that trains some of the study's models again."""

    models: tuple[Name, ...] = Field(min_length=1)
    """Which of the study's models."""
    seeds: PositiveInt = 1
    """Fits for each case."""

    def cases(self) -> list[dict[str, Any]]:
        raise NotImplementedError

    def fits(self) -> list[Fit]:
        return [
            Fit.model_validate({"model": model, "seed": seed, **case})
            for model in self.models
            for case in self.cases()
            for seed in range(self.seeds)
        ]


class LabelDelay(Retraining):
    """F1 against label delay."""

    delays: tuple[Duration, ...] = ("0 us", "100 us", "200 us")  # type: ignore[assignment]
    """Delays beside the study's own."""

    def cases(self) -> list[dict[str, Any]]:
        return [{"delay": f"{delay} s"} for delay in self.delays] + [{}]


class LabelledShots(Retraining):
    """F1 against the number of labelled training shots; the others lose their labels."""

    counts: tuple[PositiveInt, ...] = (2, 5)
    """Numbers of shots, beside all that have labels."""

    def cases(self) -> list[dict[str, Any]]:
        return [{"labelled": count} for count in self.counts] + [{}]


class Transfer(LabelledShots):
    """Starting from a saved model (`start_from`) against starting from nothing."""

    def cases(self) -> list[dict[str, Any]]:
        return [case | {"scratch": fresh} for case in super().cases() for fresh in (False, True)]


class Leakage(Retraining):
    """Validation on a random fifth of the overlapping windows, which leaks, against by shot."""

    def cases(self) -> list[dict[str, Any]]:
        return [{"leaky": True}, {}]


class Relevance(Experiment):
    """What delayed samples say about the label, by ANOVA and mutual information."""

    longest: Duration = "3.2 ms"  # type: ignore[assignment]
    """The longest delay."""


class Experiments(Frozen):
    """Experiments to run. Each gives tables and figures, which also appear in the report."""

    relevance: Relevance | None = None
    """state: the relevance of delayed samples."""
    supervision: Experiment | None = None
    """state: supervised against semi-supervised training, for every family in `models`."""
    labelled_shots: LabelledShots | None = None
    """state: F1 against the number of labelled shots."""
    label_delay: LabelDelay | None = None
    """state: F1 against label delay."""
    transitions: Experiment | None = None
    """state: precision, recall and timing of L-H and H-ELM transitions."""
    leakage: Leakage | None = None
    """state: how much a random split of windows flatters the validation score."""
    transfer: Transfer | None = None
    """state: the gain from starting with a saved model."""
    causality: Experiment | None = None
    """response: Granger causality and lagged Pearson correlation."""
    comparison: Experiment | None = None
    """response: accuracy, weights and inference time of every model."""
    scenarios: Experiment | None = None
    """response: discharges and scores by heating scenario."""
    distributions: Experiment | None = None
    """response: the distribution of each parameter."""
    window_step: Experiment | None = None
    """response: error against the step between windows."""
    worst_shots: Experiment | None = None
    """response: the worst test discharges, with their inputs."""

    TASKS: ClassVar[dict[str, tuple[str, ...]]] = {
        "state": (
            *("relevance", "supervision", "labelled_shots", "label_delay"),
            *("transitions", "leakage", "transfer"),
        ),
        "response": (
            *("causality", "comparison", "scenarios"),
            *("distributions", "window_step", "worst_shots"),
        ),
    }

    def chosen(self) -> Iterator[tuple[str, Experiment]]:
        return ((name, experiment) for name, experiment in self if experiment is not None)
