"""How shots are split, and how their signals are prepared for a model."""

from typing import Literal, Self

from pydantic import NonNegativeInt, model_validator

from shotflow.config.base import Duration, Frozen, Hertz, Share

SPLITS = ("train", "validation", "test", "unlabelled")


class Split(Frozen):
    """The split, which is always by shot. Shots with no labels or targets are `unlabelled`."""

    by: Literal["random", "chronological", "sheet"] | None = None
    """The default is `sheet` where the sheet has a `split` column, and `random` otherwise."""
    validation: Share = 0.2
    """The share of shots that choose the model."""
    test: Share = 0.2
    """The share of shots that are only scored."""
    test_folder: str | None = None
    """Labelled shots in the folder of this name are the test shots, in place of a share."""
    borrow_validation: bool = False
    """With too few shots for a validation split, choose on the training shots and say so."""
    keep_labels: NonNegativeInt | None = None
    """Hide the labels of all but this many training shots."""
    seed: NonNegativeInt = 0
    """Seed of the random split. Each shot is drawn by its name, so adding shots moves none."""


class Start(Frozen):
    """A shot starts when a signal first passes a level."""

    signal: str
    """An input, such as the current reference."""
    above: float
    """The level of its magnitude, in its own unit."""


class Preprocessing(Frozen):
    """From signals on their own clocks to scaled samples on one grid."""

    rate: Hertz
    """The grid's sample rate. Faster signals are filtered first."""
    max_gap: Duration | None = None
    """The longest gap that is bridged. The default is five of the signal's own steps."""
    smooth: Duration = 0
    """The length of a moving average over the inputs: trailing for state, centred for response."""
    start: Start | None = None
    """Aligns shots on the rise of a signal."""
    min_duration: Duration = 0
    """Shorter shots are set aside."""
    scaler: Literal["robust", "standard"] = "robust"
    """Median and interquartile range, or mean and standard deviation, of the training shots."""
    log: tuple[str, ...] = ()
    """Inputs that go on a log scale first, which suits a signal whose gain varies."""
    expendable: tuple[str, ...] = ()
    """Inputs that training sometimes blanks, so that the model bears a shot without them."""
    window: Duration | None = None
    """What a window model sees at once. The default is 16 samples (state) or 128 (response)."""
    stride: Duration | None = None
    """The time between decisions (state; one sample) or windows (response; half a window)."""
    delay: Duration | Literal["offline"] = 0
    """state: how far past an instant the model may look. `offline` shows it the whole shot."""

    def samples(self, duration: float) -> int:
        return round(duration * self.rate)

    @model_validator(mode="after")
    def _whole_samples(self) -> Self:
        for key in ("smooth", "window", "stride", "delay"):
            value = getattr(self, key)
            if not isinstance(value, float):
                continue
            least = key in ("window", "stride")
            if abs(value * self.rate - self.samples(value)) > 1e-6 or self.samples(value) < least:
                raise ValueError(
                    f"{key} is {value * self.rate:g} samples at this rate: "
                    f"make it a multiple of {1 / self.rate:g} s"
                )
        return self
