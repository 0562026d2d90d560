"""Physical units, through pint, which loads only when two units differ by more than a prefix."""

import re
from functools import cache
from typing import Any

from shotflow.errors import ShotflowError

PREFIXES = {"n": -9, "u": -6, "µ": -6, "μ": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9}
PREFIXED = re.compile(f"([{''.join(PREFIXES)}]?)(s|Hz|A|V|W|J|T)")
UNSTATED = re.compile(r"|-+|\?|a\.? ?u\.?|arb.*|n/?a|none|unknown|mixed", re.IGNORECASE)


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def _parse(unit: str) -> Any:
    # Fusion files write m-3 or m3 for powers, and IMAS writes T.m for a product.
    unit = re.sub(r"(?<=[A-Za-z])(?<![\d.][eE])(-?\d)(?![\w.])", r"^\1", unit)
    unit = re.sub(r"(?<=[A-Za-z\d])\.(?=[A-Za-z]\D|[A-Za-z]$)", "*", unit)
    # pint evaluates powers, and a tower of them in a file's attribute would never end.
    if len(unit) > 60 or re.search(r"(\^|\*\*)[^A-Za-z]*(\^|\*\*|\d{3})", unit):
        raise ValueError(unit)
    return _registry().Quantity(unit or "1")


def stated(unit: object) -> str | None:
    """A file's unit as text, or None where it says nothing, as `a.u.` does."""
    text = "" if unit is None else str(unit).strip()
    return None if UNSTATED.fullmatch(text) else text


@cache
def factor(source: str, target: str) -> float:
    """What to multiply a value in `source` by to have it in `target`."""
    if source == target or {source, target} == {"", "1"}:
        return 1.0
    first, second = PREFIXED.fullmatch(source), PREFIXED.fullmatch(target)
    if first and second and first[2] == second[2]:  # spares most runs the loading of pint
        return float(f"1e{PREFIXES[first[1]] - PREFIXES[second[1]]}")
    try:
        ratio = _parse(source) / _parse(target)
        return float(f"{ratio.to('dimensionless').magnitude:.15g}")
    except Exception as error:  # pint's parser raises many unrelated types
        raise ShotflowError(f"cannot convert {source!r} to {target!r}") from error


def quantity(text: object, unit: str) -> float:
    """Read text such as `800 us` as a number in `unit`. A bare number is ambiguous."""
    found = re.fullmatch(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*(.*?)\s*", str(text))
    if not found:
        raise ShotflowError(f"{text!r} is not a number with a unit, such as '1.5 {unit}'")
    number, given = float(found[1]), found[2]
    if not given and number != 0 and unit not in ("", "1"):
        raise ShotflowError(f"{text!r} needs a unit, such as '{found[1]} {unit}'")
    return float(f"{number * factor(given or unit, unit):.15g}")
