"""What is in a raw file: signals, clocks and labels."""

from typing import Any, Literal, Self

from pydantic import (
    Field,
    FiniteFloat,
    PositiveFloat,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from shotflow.config.base import Frozen, Hertz, Name, Seconds
from shotflow.config.labels import Labels
from shotflow.config.locator import Locator


class Signal(Locator):
    """One input or target."""

    unit: str = ""
    """The unit that it is stored and predicted in."""
    file_unit: str | None = None
    """The unit in the raw files. It overrides what a file says."""
    gain: FiniteFloat = 1
    """A raw value becomes raw * gain + offset, in the file's unit. It overrides a file's gain."""
    offset: FiniteFloat = 0
    """What is added after `gain`, in the file's unit. It overrides a file's offset."""
    sign: Literal[1, -1, "abs"] = 1
    """Keep the sign, flip it, or take the magnitude."""
    fill: tuple[float, ...] = ()
    """Raw values that mean missing, such as -999."""
    range: tuple[float | None, float | None] = (None, None)
    """The least and greatest valid value, in `unit`. Others count as missing."""
    saturation: PositiveFloat | None = None
    """A magnitude in `unit`. Values beyond it are clipped to it, and their share is recorded."""
    absent: Literal["error", "gap", "idle"] = "error"
    """What a file without it means: a bad shot, a masked gap, or an actuator at zero."""
    compare: bool = True
    """Compare its scale, sign and clock with the other shots', and set odd shots aside."""

    @field_validator("fill", "aliases", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return (value,) if isinstance(value, str | int | float) else value

    @field_validator("sign", mode="before")
    @classmethod
    def _sign_as_text(cls, sign: Any) -> Any:
        return (
            {"1": 1, "+1": 1, "-1": -1}.get(sign, sign.lower()) if isinstance(sign, str) else sign
        )

    @model_serializer(mode="wrap")
    def _leave_unset_out(self, write: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A gain of 1 that was given overrides a file's, and the default does not."""
        unset = {"gain", "offset"} - self.model_fields_set
        return {key: value for key, value in write(self).items() if key not in unset}

    @field_validator("gain")
    @classmethod
    def _not_zero(cls, gain: float) -> float:
        if gain == 0:
            raise ValueError("a gain of 0 would erase the signal")
        return gain

    @field_validator("range")
    @classmethod
    def _ordered(cls, ends: tuple[float | None, float | None]) -> Any:
        if ends[0] is not None and ends[1] is not None and ends[0] >= ends[1]:
            raise ValueError("give the least value first, then the greatest")
        return ends


class Layout(Frozen):
    """The signals of a study, and how its raw files hold them."""

    format: str | None = None
    """The reader. The default goes by the file's ending."""
    shot: str | None = None
    """The column that tells the shots of a long table apart. Usual names are found unaided."""
    time: str | None = None
    """The path of the clock. The default is the one that the file ties to each signal."""
    time_unit: str | None = None
    """The clocks' unit. It is needed where the files do not state one."""
    rate: Hertz | None = None
    """The sample rate of signals that have no clock or rate in the files, or a rounded clock."""
    start: Seconds | None = None
    """The time of such a signal's first sample. The default is the file's, or else 0."""
    rate_attribute: str | None = None
    """The attribute that holds a signal's sample rate. Usual names are found unaided."""
    start_attribute: str | None = None
    """The attribute that holds the time of its first sample. Usual names are found unaided."""
    empty_chunks: bool = False
    """Zarr: every chunk file that a store lacks was left out for being all the fill value."""
    inputs: dict[Name, Signal] = Field(min_length=1)
    """The model's inputs, in order."""
    targets: dict[Name, Signal] = Field({})
    """The signals that a model predicts, in a task that predicts signals."""
    labels: Labels | None = None
    """The class at each instant, in a task that predicts classes."""

    @property
    def signals(self) -> dict[str, Signal]:
        return self.inputs | self.targets

    @model_validator(mode="after")
    def _names_are_free(self) -> Self:
        clocks = {f"time_{name}" for name in (*self.signals, "labels")}
        if taken := self.signals.keys() & {"time", "labels", "zarr.json", *clocks}:
            name = min(taken)
            raise ValueError(f"the name {name!r} is reserved: choose another, with path: {name}")
        return self
