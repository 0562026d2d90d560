"""The settings that only a state study has, and those of an archive to label."""

from pathlib import Path
from typing import Literal, Self

from pydantic import model_validator

from shotflow.config.base import Duration, Frozen, require_known
from shotflow.config.datasets import Preprocessing
from shotflow.config.shots import Shots
from shotflow.config.study import Study
from shotflow.state.experiments import StateExperiments


class StatePreprocessing(Preprocessing):
    """Every filter looks only at the past, so that a model can run in real time."""

    TRAILING_FILTERS = True

    window: Duration | None = None
    """What a window model sees at once. The default is 16 samples."""
    stride: Duration | None = None
    """The time from one decision to the next. The default is one sample."""
    delay: Duration | Literal["offline"] = 0
    """How far past an instant the model may look. `offline` shows it the whole shot."""

    @model_validator(mode="after")
    def _whole_delay(self) -> Self:
        if self.delay != "offline":
            self.require_whole_samples("delay", self.delay)
        return self


class StateStudy(Study):
    """A study that classifies the plasma's state. It needs `signals.labels`."""

    DISTILLING_FAMILIES = ("fast",)

    task: Literal["state"]
    """The task."""
    preprocessing: StatePreprocessing
    """Grid, filters, scaling, windows and delay."""
    experiments: StateExperiments = StateExperiments()
    """The state paper's experiments."""

    @model_validator(mode="after")
    def _has_labels(self) -> Self:
        labels = self.signals.labels
        if not labels or len(labels.classes) < 2:
            raise ValueError("a state study needs signals.labels, with two classes or more")
        if self.signals.targets:
            raise ValueError("signals has both labels and targets: keep what the task predicts")
        if labels.split_elms:
            require_known("signals.labels.split_elms", [labels.split_elms], self.signals.inputs)
        return self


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
    family: str | None = None
    """The model's network, as `my_file.py:MyNet`, if it is one of your own."""
