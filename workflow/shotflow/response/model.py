"""A saved response model: its predictions, and plans that are made with it."""

from __future__ import annotations

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from shotflow.config.base import check
from shotflow.datasets.prepare import Prepared
from shotflow.errors import ShotflowError
from shotflow.models.model import Model
from shotflow.response.card import ResponseCard
from shotflow.response.network import ResponseNetwork
from shotflow.response.predictions import columns
from shotflow.response.recipe import ResponseRecipe
from shotflow.shots.shot import Array

if TYPE_CHECKING:
    from shotflow.response.planning.planner import Planner


class ResponseModel(Model):
    """Its prediction has each target, and `<target>_low` and `_high` for its 90% interval."""

    card: ResponseCard
    recipe: ResponseRecipe
    network: ResponseNetwork

    def columns(self, shot: Prepared) -> dict[str, Array]:
        return columns(self.network, self.card.calibration, shot)

    def column_units(self) -> dict[str, str]:
        return {
            target + ending: signal.unit
            for target, signal in self.recipe.signals.targets.items()
            for ending in ("", "_low", "_high")
        }

    def plan(self, schedule: str | PathLike[str] | dict[str, Any]) -> Planner:
        """Make a planner, which predicts, scans and optimises a schedule.

        Args:
            schedule: A YAML or CSV file, or a dict of what a YAML file would hold.
        """
        from shotflow.response.planning.planner import Planner
        from shotflow.response.planning.schedule import Schedule, read_schedule

        if isinstance(schedule, dict):
            return Planner(self, check(Schedule, schedule, "the schedule"))
        return Planner(self, read_schedule(Path(schedule), list(self.inputs)))

    def write_exports(self, out: Path, c: bool) -> dict[Path, float]:
        from shotflow.response.export import export

        if c:
            raise ShotflowError(
                "C is written for the stream step, which needs a causal fast state model"
            )
        return export(self.card, self.network, out)
