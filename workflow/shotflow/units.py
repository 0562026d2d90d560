"""Physical units, through pint, which loads only when two units differ."""

import re
from functools import cache
from typing import Any

from shotflow.errors import ShotflowError


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


@cache
def factor(source: str, target: str) -> float:
    """What to multiply a value in `source` by to have it in `target`."""
    if source == target:
        return 1.0
    # Fusion files often write m-3 for m^-3.
    spelt = [re.sub(r"(?<=[A-Za-z])(?<![\d.][eE])(-\d)", r"^\1", unit) for unit in (source, target)]
    try:
        parse = _registry().Quantity
        ratio = parse(spelt[0] or "1") / parse(spelt[1] or "1")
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
