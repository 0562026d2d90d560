"""The models that a study trains, and the search for their settings."""

import re
from pathlib import Path, PurePath
from typing import Any, Literal, Self

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, field_validator, model_validator

from shotflow.config.base import Duration, Frozen


class Training(Frozen):
    """The training loop. A search space may name any of these."""

    steps: PositiveInt = 1000
    """The most optimiser steps."""
    batch: PositiveInt = 16
    """Segments, discharges or windows in a step."""
    optimizer: Literal["adamw", "adam", "sgd", "muon"] = "adamw"
    """SGD has a momentum of 0.9. Muon takes the hidden matrices, and leaves the rest to AdamW."""
    learning_rate: PositiveFloat = 5e-3
    """The peak learning rate."""
    schedule: Literal["one_cycle", "constant"] = "one_cycle"
    """One cycle warms up for a tenth of the steps, then falls along a cosine."""
    weight_decay: NonNegativeFloat = 0.02
    """Used by AdamW and Muon."""
    clip: PositiveFloat = 1.0
    """The greatest norm of the gradient."""
    checks: PositiveInt = 10
    """How many times the validation shots are scored. The best weights are kept."""
    patience: PositiveInt = 6
    """Stop after this many checks with no gain."""
    checkpoint_every: Duration = "30 s"  # type: ignore[assignment]
    """The most training that a kill can lose."""
    threads: PositiveInt = 1
    """Threads of one job. Results depend on this, and not on `--cores`."""


class Range(Frozen):
    """A range to search. It holds integers if both ends do."""

    low: int | float
    """The least value."""
    high: int | float
    """The greatest value."""
    log: bool = False
    """Search on a log scale."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low > self.high or (self.log and self.low <= 0):
            raise ValueError("low must not exceed high, and must be above 0 on a log scale")
        return self


Choices = list[bool | int | float | str]
Space = dict[str, Range | Choices]


class Search(Frozen):
    """A Bayesian search. Its first trial is the model as configured."""

    trials: PositiveInt = 2
    """Raising this runs only the new trials."""
    parallel: PositiveInt = 2
    """Trials that are proposed together, and so can run together."""
    steps: PositiveInt | None = None
    """Steps of a trial. The default is `training.steps`."""
    also: tuple[dict[str, Any], ...] = ()
    """Settings to try right after the configured ones, before the search takes over."""
    space: Space | None = None
    """Each setting's range or list of choices. The default is the family's own space."""


def is_own_family(family: str) -> bool:
    """Whether it names a class in a file, as `my_file.py:MyNet` does."""
    return ":" in family


def saved_family_name(family: str) -> str:
    """What a saved model calls its family. It holds no folder."""
    return PurePath(family).name


class ModelSettings(Frozen):
    """One model to search for and train."""

    family: str = "fast"
    """The kind of network: one of the task's families, or your own as `my_file.py:MyNet`."""
    params: dict[str, Any] = {}
    """The family's own settings."""
    training: Training = Training()
    """The training loop."""
    search: Search = Search()
    """The search."""
    seeds: PositiveInt = 1
    """How many times the best settings are trained."""
    distil: PositiveInt | None = None
    """Steps for one more network that learns from the seeds' mean, where the family can."""
    start_from: Path | None = None
    """A saved model of the same family, whose weights and `params` training starts from."""

    @field_validator("family")
    @classmethod
    def _name_or_class_in_file(cls, family: str) -> str:
        if not re.fullmatch(r"[\w-]+(\.(?!py$)[\w-]+)*|.+\.py:\w+", family):
            raise ValueError("give a family's name, or a file and a class as in my_file.py:MyNet")
        return family
