"""What is in a raw file: signals, clocks and labels."""

from typing import Literal

from pydantic import Field

from shotflow.config.base import Frozen, Name

ELM, LEADING, TRAILING = "ELM", "ELM_leading", "ELM_trailing"


class Locator(Frozen):
    """Where an array and its clock are in a raw file."""

    path: str | None = None
    """The column, dataset or row number. The default is the signal's name."""
    aliases: tuple[str, ...] = ()
    """Other paths to try, in order."""
    time: str | None = None
    """The path of its clock, if that is not the usual one."""
    time_unit: str | None = None
    """The unit of its clock, if that is not the usual one."""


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
    absent: Literal["error", "gap", "idle"] = "error"
    """What a file without it means: a bad shot, a masked gap, or an actuator at zero."""


class Labels(Locator):
    """The plasma state at each instant."""

    codes: dict[str, Name | None]
    """Each code's class, or null for unlabelled. A code that is not here is an error."""
    split_elms: str | None = None
    """An input whose peak splits each `ELM` into `ELM_leading` and `ELM_trailing`."""

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes that a model tells apart, with the usual ones in their usual order."""
        named = [name for name in self.codes.values() if name is not None]
        if self.split_elms and ELM in named:
            named = [name for name in named if name != ELM] + [LEADING, TRAILING]
        usual = [name for name in ("L", "H", ELM, LEADING, TRAILING) if name in named]
        return tuple(dict.fromkeys(usual + named))


class Layout(Frozen):
    """The signals of a study, and how its raw files hold them."""

    format: str | None = None
    """The reader. The default goes by the file's ending."""
    time: str | None = None
    """The path of the clock. The default is the one that the file ties to each signal."""
    time_unit: str | None = None
    """The clocks' unit. It is needed where the files do not state one."""
    inputs: dict[Name, Signal] = Field(min_length=1)
    """The model's inputs, in order."""
    targets: dict[Name, Signal] = {}
    """response: what the model predicts."""
    labels: Labels | None = None
    """state: what the model predicts."""

    @property
    def signals(self) -> dict[str, Signal]:
        return self.inputs | self.targets
