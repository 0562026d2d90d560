"""The state paper's experiments, and the conditions that they train under."""

from typing import Any

from pydantic import Field, PositiveInt

from shotflow.config.base import Duration, Name
from shotflow.config.experiments import Comparison, Experiment, Experiments, Fit


class StateFit(Fit):
    delay: Duration | None = None
    """A label delay in place of the study's own."""
    labelled: PositiveInt | None = None
    """Only this many training shots keep their labels."""
    leaky: bool = False
    """A random fifth of the training shots' windows takes the place of the validation shots."""

    def changes(self) -> list[str]:
        words = []
        if self.delay is not None:
            words.append(f"delay{self.delay * 1e6:g}us")
        if self.labelled:
            words.append(f"labelled{self.labelled}")
        if self.leaky:
            words.append("leaky")
        return words + super().changes()


class Retraining(Experiment):
    """An experiment that trains some of the study's models again."""

    models: tuple[Name, ...] = Field(min_length=1)
    """Which of the study's models."""
    seeds: PositiveInt = 1
    """Fits for each case."""

    def cases(self) -> list[dict[str, Any]]:
        raise NotImplementedError

    def fits(self) -> list[StateFit]:
        return [
            StateFit.model_validate({"model": model, "seed": seed, **case})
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


class StateExperiments(Experiments):
    """Experiments to run. Each gives tables and figures, which also appear in the report."""

    EXHIBITS = {
        "transitions": ("lh_transitions", "lh_rules", "elm_transitions", "transition_timing"),
    }

    relevance: Relevance | None = None
    """The relevance of delayed samples."""
    supervision: Comparison | None = None
    """Supervised against semi-supervised training, for every family in `models`."""
    labelled_shots: LabelledShots | None = None
    """F1 against the number of labelled shots."""
    label_delay: LabelDelay | None = None
    """F1 against label delay."""
    transitions: Experiment | None = None
    """Precision, recall and timing of L-H and H-ELM transitions."""
    leakage: Leakage | None = None
    """How much a random split of windows flatters the validation score."""
    transfer: Transfer | None = None
    """The gain from starting with a saved model."""
