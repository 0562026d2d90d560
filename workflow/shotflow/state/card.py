"""A saved state model's card, with what it fitted on its validation shots."""

from shotflow.config.base import Frozen
from shotflow.models.card import Calibration, Card
from shotflow.state.recipe import StateRecipe


class EventRule(Frozen):
    """How transitions are read from probabilities. Both lengths count the model's decisions."""

    smoothing: int = 1
    """The probabilities are averaged over this many, up to the present."""
    length: int = 1
    """A new state must last this long to count."""


class StateCalibration(Calibration):
    temperature: float = 1.0
    """Divides the logits."""
    confinement: EventRule = EventRule()
    """For L-H and H-L transitions."""
    elms: EventRule = EventRule()
    """For ELMs."""


class StateCard(Card):
    recipe: StateRecipe
    calibration: StateCalibration = StateCalibration()
