"""A saved state model: its predictions, their events, and its stream."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from shotflow.datasets.prepare import Prepared
from shotflow.models.model import Model, Prediction
from shotflow.shots.shot import Array
from shotflow.state.card import StateCard
from shotflow.state.events.tracker import Event, events_of
from shotflow.state.network import StateNetwork
from shotflow.state.predictions import columns
from shotflow.state.recipe import StateRecipe

if TYPE_CHECKING:
    import xarray as xr

    from shotflow.state.realtime.stream import Stream


class StateModel(Model):
    """Its prediction has the `state`, and `p_<class>` for each class, at each decision."""

    TABLES = ("events",)

    card: StateCard
    recipe: StateRecipe
    network: StateNetwork

    def columns(self, shot: Prepared) -> dict[str, Array]:
        return columns(self.network, self.card.calibration, shot)

    def tables(self, prediction: Prediction) -> dict[str, dict[str, list[Any]]]:
        events = self.events(prediction.columns)
        times = [round(event.time, 9) for event in events]
        return {"events": {"time": times, "event": [event.event for event in events]}}

    def events(self, prediction: xr.Dataset | dict[str, Array]) -> list[Event]:
        """Find the L-H and H-L transitions, and each ELM's start, peak and end.

        Args:
            prediction: What `predict` returned.

        Returns:
            The events in time order, each with its `time` in seconds and its name, `event`.
        """
        return events_of(self.card, prediction)

    def stream(self, rate: float | None = None, start: float = 0.0) -> Stream:
        """Make a real-time classifier, which has seen no samples yet.

        Args:
            rate: The raw samples a second. The default is that of the training files.
            start: The time of the first sample, in seconds.

        Returns:
            A `Stream`, whose `step` takes the raw samples as they arrive.
        """
        from shotflow.state.realtime.stream import Stream

        return Stream(self.card, self.network, rate, start)

    def write_exports(self, out: Path, c: bool) -> dict[Path, float]:
        from shotflow.state.realtime.export import export

        return export(self, out, c)
