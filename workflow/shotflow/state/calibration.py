"""What a saved model fitted on its validation shots."""

from shotflow.config.base import Frozen


class EventRule(Frozen):
    """How transitions are read from probabilities. Both lengths count the model's decisions."""

    smoothing: int = 1
    """The probabilities are averaged over this many, up to the present."""
    length: int = 1
    """A new state must last this long to count."""


class Calibration(Frozen):
    """Fitted on the validation shots."""

    temperature: float = 1.0
    """state: divides the logits."""
    confinement: EventRule = EventRule()
    """state: for L-H and H-L transitions."""
    elms: EventRule = EventRule()
    """state: for ELMs."""
    interval: tuple[float, ...] = ()
    """response: each target's 90% half-width, in units of the network's own spread."""
