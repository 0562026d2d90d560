"""Where a shot's labels are, and what their classes mean."""

import re
from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from shotflow.config.base import Duration, Frozen, Name
from shotflow.config.locator import Locator
from shotflow.plugins import suggestion

ELM, LEADING, TRAILING = "ELM", "ELM_leading", "ELM_trailing"
ELM_MEANINGS = (ELM, LEADING, TRAILING)
Meaning = Literal["L", "H", "ELM", "ELM_leading", "ELM_trailing"]

# What a class's name says, once it is in lower case with its words joined by `_`.
# The first pattern that matches the whole name decides.
USUAL_NAMES: dict[str, Meaning | None] = {
    r"(l|low_?conf(inement)?)(_?mode)?": "L",
    r"(h|high_?conf(inement)?)(_?mode)?": "H",
    r"(.*_)?(no|non|not|none|l|l_?mode|pre|post|precursor|dither\w*)(_.*)?": None,
    r"(.*_)?(elm_?(free|less|suppressed)|elmy|inter_?elm)(_?h)?(_?mode)?(_.*)?": "H",
    r"(q|eda_?|ohmic_?|quiescent_?)h(_?mode)?": "H",
    r"elm_?(leading|rise|rising)(_?edge)?": "ELM_leading",
    r"elm_?(trailing|fall|falling|decay)(_?edge)?": "ELM_trailing",
    r"elm.*|(type_?(i+|\d)|small|large|giant|grassy)_?elms?": "ELM",
}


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
    meanings: dict[Name, Meaning | None] = {}
    """What classes are physically, for events and catalogues; null is none of these.

    A class that is not here goes by its name, such as `L`, `H-mode`, `ELMy_H` or `ELM_type_I`.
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
    labelled_by: Literal["people", "model"] = "people"
    """Who made the labels. A table's own `labelled_by` column can mark single rows as a model's."""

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
        known = list(self.classes)
        for name in self.meanings:
            if name not in known:
                raise ValueError(f"meanings: no class {name!r}: {suggestion(name, known)}")
        return self

    def meaning_of(self, name: str) -> Meaning | None:
        """What a class is physically: `L`, `H`, one of `ELM_MEANINGS`, or else None."""
        if name in self.meanings:
            return self.meanings[name]
        words = re.sub(r"[-_.]+", "_", name.lower())
        for pattern, meaning in USUAL_NAMES.items():
            if re.fullmatch(pattern, words):
                return meaning
        return None

    @property
    def class_meanings(self) -> tuple[Meaning | None, ...]:
        """The meaning of each of `classes`."""
        return tuple(self.meaning_of(name) for name in self.classes)

    @property
    def classes(self) -> tuple[str, ...]:
        """The classes that a model tells apart, with the usual ones in their usual order."""
        named = [name for name in (self.background, *self.codes.values()) if name is not None]
        if self.split_elms and ELM in named:
            named = [name for name in named if name != ELM] + [LEADING, TRAILING]
        usual = [name for name in ("L", "H", ELM, LEADING, TRAILING) if name in named]
        return tuple(dict.fromkeys(usual + named))
