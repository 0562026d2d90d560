"""The settings that only a response study has."""

from typing import Literal, Self

from pydantic import model_validator

from shotflow.config.base import require_known
from shotflow.config.experiments import Comparison, Experiment, Experiments
from shotflow.config.study import Study


class ResponseExperiments(Experiments):
    """Experiments to run. Each gives tables and figures, which also appear in the report."""

    EXHIBITS = {
        "scenarios": ("scenario_shots", "scenario_scores"),
        "comparison": ("comparison", "hyperparameters"),
    }

    causality: Experiment | None = None
    """Granger causality and lagged Pearson correlation."""
    comparison: Comparison | None = None
    """Accuracy, weights and inference time of every model."""
    scenarios: Experiment | None = None
    """Discharges and scores by heating scenario."""
    distributions: Experiment | None = None
    """The distribution of each parameter."""
    window_step: Experiment | None = None
    """Error against the step between windows."""
    worst_shots: Experiment | None = None
    """The worst test discharges, with their inputs."""


class ResponseStudy(Study):
    """A study that predicts the plasma's response. It needs `signals.targets`."""

    task: Literal["response"]
    """The task."""
    heating: dict[str, tuple[str, ...]] = {}
    """Each heating system's power inputs, which define the heating scenarios."""
    experiments: ResponseExperiments = ResponseExperiments()
    """The response paper's experiments."""

    @model_validator(mode="after")
    def _has_targets(self) -> Self:
        if not self.signals.targets:
            raise ValueError("a response study needs signals.targets")
        if self.signals.labels:
            raise ValueError("signals has both labels and targets: keep what the task predicts")
        targets = self.signals.targets
        made = {name for one in targets for name in (f"true_{one}", f"{one}_low", f"{one}_high")}
        if taken := made & targets.keys():
            name = min(taken)
            raise ValueError(
                f"another target's predictions use the name {name!r}: choose another, "
                f"with path: {name}"
            )
        for powers in self.heating.values():
            require_known("heating", powers, self.signals.inputs)
        return self
