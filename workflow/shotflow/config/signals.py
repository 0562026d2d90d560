"""What is in a raw file: signals, clocks and labels."""

from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from shotflow.config.base import Duration, Frozen, Hertz, Name, Seconds

ELM, LEADING, TRAILING = "ELM", "ELM_leading", "ELM_trailing"


class Locator(Frozen):
    """Where an array and its clock are in a raw file."""

    path: str | None = None
    """The column, dataset, row number or MDSplus expression. The default is the signal's name."""
    aliases: tuple[str, ...] = ()
    """Other paths to try, in order."""
    channel: str | None = None
    """Which channel of a 2-D array: its name, or its number from 0 where there are no names."""
    time: str | None = None
    """The path of its clock, if that is not the usual one."""
    time_unit: str | None = None
    """The unit of its clock, if that is not the usual one. It overrides what a file says."""

    def paths(self, name: str) -> tuple[str, ...]:
        return (self.path or name, *self.aliases)


class Signal(Locator):
    """One input or target."""

    unit: str = ""
    """The unit that it is stored and predicted in."""
    file_unit: str | None = None
    """The unit in the raw files. It overrides what a file says."""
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

    @field_validator("range")
    @classmethod
    def _ordered(cls, ends: tuple[float | None, float | None]) -> Any:
        if ends[0] is not None and ends[1] is not None and ends[0] >= ends[1]:
            raise ValueError("give the least value first, then the greatest")
        return ends


class LabelColumns(Frozen):
    """The columns of a label table. Letter case does not matter."""

    shot: str = "shot"
    """The shot. A table for one shot needs none."""
    start: str = "start"
    """An interval's first instant."""
    end: str = "end"
    """An interval's last instant."""
    state: str = "state"
    """The code or class. In a table of ELM times it is optional."""
    time: str = "time"
    """An ELM's time."""
    valid: str | None = None
    """A column in which 0, false or no marks a row to ignore."""


class ElmExtent(Frozen):
    """How far an ELM reaches around its listed time."""

    before: Duration = 0
    """From its start to the listed time."""
    after: Duration
    """From the listed time to its end."""


class Labels(Locator):
    """The plasma state at each instant: a column of the raw file, or a table."""

    codes: dict[str, Name | None]
    """Each code's class, or null for unlabelled. A code that is not here is an error.

    Where the files name the classes, a list of them will do.
    """
    split_elms: str | None = None
    """An input whose peak splits each `ELM` into `ELM_leading` and `ELM_trailing`."""
    table: str | None = None
    """A table of intervals or ELM times: one for all shots, or one a shot with `{shot}`."""
    beside: str | None = None
    """Like `table`, but relative to the folder of each shot's raw file. `table` comes first."""
    columns: LabelColumns = LabelColumns()
    """The table's columns."""
    elms: ElmExtent | None = None
    """Says that the table lists ELM times. They are laid over the column `path`, if it is set."""
    background: Name | None = None
    """The class of the instants that a shot's table leaves out. The default is unlabelled."""

    @field_validator("codes", mode="before")
    @classmethod
    def _as_text(cls, codes: Any) -> Any:
        if isinstance(codes, list | tuple):
            return {str(name): name for name in codes}
        return {str(code): codes[code] for code in codes} if isinstance(codes, dict) else codes

    @model_validator(mode="after")
    def _needs_table(self) -> Self:
        if (self.elms or self.background) and not (self.table or self.beside):
            raise ValueError("elms and background apply to a table: set table or beside")
        if self.split_elms and ELM not in self.codes.values() and LEADING not in self.classes:
            raise ValueError(f"split_elms needs a code whose class is {ELM}")
        if len(self.classes) > 127:
            raise ValueError("there can be 127 classes at most")
        return self

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes that a model tells apart, with the usual ones in their usual order."""
        named = [name for name in (self.background, *self.codes.values()) if name is not None]
        if self.split_elms and ELM in named:
            named = [name for name in named if name != ELM] + [LEADING, TRAILING]
        usual = [name for name in ("L", "H", ELM, LEADING, TRAILING) if name in named]
        return tuple(dict.fromkeys(usual + named))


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
    """The sample rate of signals for which the files hold neither a clock nor a rate."""
    start: Seconds = 0
    """The time of such a signal's first sample."""
    rate_attribute: str | None = None
    """The attribute that holds a signal's sample rate. Usual names are found unaided."""
    start_attribute: str | None = None
    """The attribute that holds the time of its first sample. Usual names are found unaided."""
    inputs: dict[Name, Signal] = Field(min_length=1)
    """The model's inputs, in order."""
    targets: dict[Name, Signal] = Field({})
    """response: what the model predicts."""
    labels: Labels | None = None
    """state: what the model predicts."""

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
