"""What the readers of tables share: a column is a signal, and another is its clock."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np

from shotflow.shots.reader import Raw, Reader, usual_clock
from shotflow.shots.text.header import Header


class ColumnReader(Reader):
    header: Header

    @abstractmethod
    def column(self, at: int) -> Raw:
        """The values and unit at a position."""

    @abstractmethod
    def is_dated_clock(self, at: int) -> bool:
        """Whether a column begins with two different dates and times, unlike a shot's date."""

    def names(self) -> list[str]:
        return list(dict.fromkeys(filter(None, self.header.titles)))

    def find(self, name: str) -> str | None:
        titles = {self.header.titles[at] for at in self.header.positions(name)}
        # `read` refuses an ambiguous name, so that only those who need that column fail.
        return name if len(titles) > 1 else next(iter(titles), None)

    @cached_property
    def _dated(self) -> str | None:
        """The one column of dates and times, which is a clock whatever its name."""
        dated = [title for at, title in enumerate(self.header.titles) if self.is_dated_clock(at)]
        return dated[0] if len(dated) == 1 else None

    def clock_of(self, name: str) -> str | None:
        usual = usual_clock(name, self.names())
        # Beside dates, T is a temperature.
        return (self._dated or usual) if usual in (None, "T") else usual

    def read(self, name: str) -> Raw:
        first, *copies = map(self.column, self.header.positions(name))
        for copy in copies:
            numeric = first.values.dtype.kind == copy.values.dtype.kind == "f"
            if copy.unit != first.unit or not np.array_equal(first.values, copy.values, numeric):
                raise self.header.ambiguity(name)
        # The brackets of `time (UTC)` hold no unit.
        unit = None if first.values.dtype.kind in "mM" else first.unit
        return replace(first, unit=unit, clock=self.clock_of(name))
