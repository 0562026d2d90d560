"""The headings of a table's columns: which part is a name, and which a unit."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from shotflow.errors import BadShotError
from shotflow.shots.names import loose
from shotflow.units import is_understood

BRACKETED = re.compile(r"(.*\S)\s*(?:\[([^\[\]]*)\]|\(((?:[^()]|\([^()]*\))*)\))")
# What tells columns apart, as in m[2], Halpha (656), ne (ch 3), coil (E1), q (95%) and Ip (raw).
TAG = re.compile(
    r"(?:ch|chan|channel|chord|no|nr|#)?[ ._]?[-+]?[\d.][\d.,:; -]*|.*=.*"
    r"|e\d|[\d.]+ ?%|raw|filtered|smoothed|measured|ref|reference|total|mean|core|edge"
    r"|upper|lower|inner|outer|top|bottom",
    re.IGNORECASE,
)
# As in Halpha (656 nm). A power of ten is a unit's scale instead, as in ne [1e19 m-3].
MEASURE = re.compile(
    r"(?!(?:10*(?:\.0*)?|0?\.0*1)(?![\d.,]))"
    r"[-+]?\d*[.,]?\d++(?![eE][-+]?\d|\s*[x*\N{MULTIPLICATION SIGN}]\s*10).+"
)


def _brackets(heading: str) -> tuple[str, str | None]:
    """A heading without the brackets at its end, and what they hold."""
    found = BRACKETED.fullmatch(heading) if len(heading) < 500 else None
    return (found[1], (found[2] or found[3] or "").strip()) if found else (heading, None)


def _is_tag(text: str) -> bool:
    return bool(TAG.fullmatch(text) or MEASURE.fullmatch(text))


class Heading(NamedTuple):
    name: str
    unit: str | None


def name_and_unit(heading: str) -> Heading:
    name, unit = _brackets(heading)
    if unit is not None and not _is_tag(unit):
        return Heading(name, unit)
    # A unit may come before a tag, as in `Ip [kA] (raw)`.
    inner = re.findall(r"[\[(]([^\[\]()]+)[\])]", name[:500])
    units = [one for one in inner if not _is_tag(one) and is_understood(one)]
    return Heading(heading, units[0] if len(units) == 1 else None)


def untagged(name: str) -> str:
    """`q95` for `q95 [1]`. A column may be asked for so, if no other has that name."""
    stem, tag = _brackets(name)
    return stem if tag and TAG.fullmatch(tag) else name


@dataclass(frozen=True)
class Header:
    headings: list[str]
    """The header's cells as written."""
    units: list[str | None]

    @cached_property
    def names(self) -> list[str]:
        """The headings without their units."""
        return [name_and_unit(heading).name for heading in self.headings]

    @cached_property
    def titles(self) -> list[str]:
        """The names, or the headings of columns that only their units tell apart."""
        spellings = Counter(name_and_unit(heading).name for heading in set(self.headings))
        pairs = zip(self.names, self.headings, strict=True)
        return [name if spellings[name] == 1 else heading for name, heading in pairs]

    @cached_property
    def _indexes(self) -> list[dict[str, list[int]]]:
        """The columns that each spelling stands for: first the exact ones, then the loose."""
        exact = [self.headings, self.names]
        inexact = [list(map(loose, names)) for names in (*exact, map(untagged, self.names))]
        indexes: list[dict[str, list[int]]] = []
        for spellings in (*exact, *inexact):
            indexes.append({})
            for at, spelling in enumerate(spellings):
                indexes[-1].setdefault(spelling, []).append(at)
        return indexes

    def positions(self, name: str) -> list[int]:
        """The columns that best fit a name. There are several if it is repeated or ambiguous."""
        keys = [name, name, loose(name), loose(name), loose(name)]
        fits = (index.get(key) for index, key in zip(self._indexes, keys, strict=True))
        return next(filter(None, fits), [])

    def ambiguity(self, name: str) -> BadShotError:
        first, second = (
            f"column {at + 1} ({self.headings[at]!r})" for at in self.positions(name)[:2]
        )
        return BadShotError(f"{name!r} could be {first} or {second}: rename one")

    def column(self, *wanted: str) -> int | None:
        """The position of the first of these columns that the table has."""
        for name in wanted:
            if len(found := self.positions(name)) > 1:
                raise self.ambiguity(name)
            if found:
                return found[0]
        return None
