"""How shots are split, and how their signals are prepared for a model."""

from typing import ClassVar, Literal, Self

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
    """Seed of the random split. Adding shots moves none, until a setting here changes."""


class Start(Frozen):
    """A shot starts when a signal first passes a level."""

    signal: str
    """An input, such as the current reference."""
    above: float
    """The level of its magnitude, in its own unit."""


class Preprocessing(Frozen):
    """From signals on their own clocks to scaled samples on one grid."""

    TRAILING_FILTERS: ClassVar[bool] = False
    """Whether filters look only at the past. Otherwise they are centred."""

    rate: Hertz
    """The grid's sample rate. Faster signals are filtered first."""
    max_gap: Duration | None = None
    """The longest gap that is bridged. The default is five of the signal's own steps."""
    smooth: Duration = 0
    """The length of a moving average over the inputs."""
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
    """What a window model sees at once. The default is 128 samples."""
    stride: Duration | None = None
    """The time from one window to the next. The default is half a window."""

    def samples(self, duration: float) -> int:
        return round(duration * self.rate)

    def require_whole_samples(self, key: str, duration: float, least: int = 0) -> None:
        exact = duration * self.rate
        if abs(exact - self.samples(duration)) > 1e-6 or self.samples(duration) < least:
            raise ValueError(
                f"{key} is {exact:g} samples at this rate: "
                f"make it a multiple of {1 / self.rate:g} s"
            )

    @model_validator(mode="after")
    def _whole_samples(self) -> Self:
        self.require_whole_samples("smooth", self.smooth)
        if self.window is not None:
            self.require_whole_samples("window", self.window, least=1)
        if self.stride is not None:
            self.require_whole_samples("stride", self.stride, least=1)
        return self
