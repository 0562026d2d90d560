"""Physical units as laboratories write them. One is converted only if all of it is understood."""

import re
import unicodedata
from functools import lru_cache

from shotflow.errors import ShotflowError
from shotflow.unit_words import ANY_CASE, COUNTED, EXACT, WHOLE, Unit

UNSTATED = re.compile(r"(?i:|-+|\?|a\.? ?u\.?|arb.*|n/a|none|unknown|mixed)|na|NA")
DECIMAL = r"(?:\d+\.?\d*|\.\d+)"
SCALE = re.compile(
    r"[x*]? ?(?:"
    rf"(?:(?P<times>{DECIMAL}) ?[x*] ?)?10\^(?P<power>[-+]?\d\d?)"
    rf"|(?P<digits>{DECIMAL})?[eE](?P<exponent>[-+]?\d\d?)"
    rf")(?![\d.]) ?\*? ?|(?P<plain>{DECIMAL}) ?\*? ?"
)
# m3 is a power, but A1 names a channel.
WORD = re.compile(r"([^\W\d_]+|°[^\W\d_]*|%)(?:(?![01])\^?([-+]?\d))?")
SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
TYPESET = str.maketrans(
    {"μ": "u", "·": "*", "⋅": "*", "\N{MULTIPLICATION SIGN}": "*", "\N{MINUS SIGN}": "-"}
    | dict.fromkeys("${}")
)


def _one_spelling(text: str) -> str:
    """One spelling for powers, products and micro."""
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺]+", lambda found: "^" + found[0].translate(SUPERSCRIPTS), text)
    text = " ".join(unicodedata.normalize("NFKC", text).translate(TYPESET).split())
    text = re.sub(r"^\[(.+)\]$|^\(([^()]+)\)$|(?<=[a-z])\.$", r"\1\2", text)  # [kA], (kA), sec.
    text = re.sub(r" ?(?:\*\*|\^) ?(?:\(([-+]?\d+)\))?", r"^\1", text)
    text = re.sub(r"(?i)\b(milli|micro|nano|kilo|mega)[ -]", r"\1", text)
    text = re.sub(r"(?i)electron[ _-]volt", "electronvolt", text)
    text = re.sub(r"(?i)\bdeg(?:ree)?s?[ _]?(C|K)(?:elsius|elvin)?\b", r"deg\1", text)
    # Products that are usually written as one word.
    text = re.sub(r"(Pa|bar|[Tt]orr)(m\^?3|[lL])\b", r"\1 \2", text)
    # A coil's ampere-turns are amperes.
    text = re.sub(r"(A|(?i:amp(?:ere)?s?)) ?[-*._]? ?(?i:turns?)\b", r"\1", text)
    text = re.sub(r" ?(?:/|\bper\b) ?", "/", text)
    text = re.sub(r"^\(([^()/]+)\)\^-1$", r"1/(\1)", text)
    # A power of ten may follow the unit.
    text = re.sub(r"^([^/]+?)(?: ?\* ?| x ?| )(1e[-+]?\d+|10\^[-+]?\d+)$", r"\2 \1", text)
    return re.sub(r"(^| )#/", r"\1/", text)


def _product(text: str) -> Unit | None:
    """Words with powers, as in `m^2 sr`, `m-3.s-1` or `V-s`."""
    unit = Unit()
    for part in filter(None, re.split(r"[ *]|[.-](?=[^\W\d_])", text)):
        found = WORD.fullmatch(part)
        if not found or not (word := EXACT.get(found[1]) or ANY_CASE.get(found[1].lower())):
            return None
        unit = unit.times(word, int(found[2] or 1))
    return unit


def _quotient(text: str) -> Unit | None:
    above, *below = text.split("/")
    unit = _product(above)
    for part in below:
        grouped = re.fullmatch(r"\((.+)\)", part)
        # In W/m2 sr, the steradian may be above or below the line.
        if not part or (not grouped and re.search(r"[ *.]|-\D", part)):
            return None
        divisor = _product(grouped[1] if grouped else part)
        if unit is None or divisor is None:
            return None
        unit = unit.times(divisor, -1)
    return unit


def _scale(text: str) -> tuple[float | None, str]:
    """The number that leads a unit such as `1e19 m-3`, or None if it is doubtful; and the rest."""
    if not (found := SCALE.match(text)):
        return 1.0, text
    rest = text[found.end() :]
    if found["power"]:
        return float(f"{found['times'] or 1}e{found['power']}"), rest
    if found["exponent"]:
        may_be_a_slip = found["digits"] == "10"  # people write 10e19 for 1e19
        may_be_a_channel = not (found["digits"] or rest)  # such as E1
        if may_be_a_slip or may_be_a_channel:
            return None, rest
        return float(f"{found['digits'] or 1}e{found['exponent']}"), rest
    if rest and re.fullmatch(r"10(1\d|2[0-3])", found["plain"]):  # 10^19 that lost its superscript
        return None, rest
    if not rest and float(found[0]) != 1:  # a number alone may be a channel or a wavelength
        return None, rest
    return float(found["plain"]), rest


@lru_cache(maxsize=1024)
def _parse(text: str) -> Unit | None:
    if len(text) > 60:
        return None
    text = _one_spelling(text)
    try:
        scale, rest = _scale(text)
        unit = WHOLE.get(rest) or _quotient(rest)
    except (OverflowError, ZeroDivisionError, ValueError):
        return None
    return Unit(scale).times(unit) if scale and unit and unit.size else None


def _same_kind(first: Unit, second: Unit) -> bool:
    """Photons a second are also a plain rate, but they are not counts a second."""
    for counted, other in ((first, second), (second, first)):
        uncounted = {base: n for base, n in counted.powers.items() if base not in COUNTED or n != 1}
        if uncounted == other.powers and (other.powers or other.size == 1):
            return True
    return first.powers == second.powers


def stated(unit: object) -> str | None:
    """A file's unit as text, or None where it says nothing, as `a.u.` does."""
    text = "" if unit is None else str(unit).strip()
    return None if UNSTATED.fullmatch(text) else text


def is_understood(unit: str) -> bool:
    return _parse(unit) is not None


def is_time(unit: str) -> bool:
    parsed = _parse(unit)
    return parsed is not None and parsed.powers == {"s": 1}


def is_unscaled(unit: str) -> bool:
    """Whether it has no prefix or factor, as `Amps`, `m^-3` and `ph/s` have none."""
    parsed = _parse(unit)
    return parsed is not None and parsed.size == 1


def factor(source: str, target: str) -> float:
    """What to multiply a value in `source` by to have it in `target`."""
    if source == target or not (stated(source) or stated(target)):
        return 1.0
    first, second = _parse(source), _parse(target)
    if first is None or second is None:
        unknown = source if first is None else target
        raise ShotflowError(f"cannot convert {source!r} to {target!r}: {unknown!r} is not known")
    if not _same_kind(first, second):
        raise ShotflowError(f"cannot convert {source!r} to {target!r}")
    return float(f"{first.size / second.size:.15g}")


def quantity(text: object, unit: str) -> float:
    """Read text such as `800 us` as a number in `unit`. A bare number is ambiguous."""
    found = re.fullmatch(rf"\s*([-+]?{DECIMAL}(?:[eE][-+]?\d+)?)\s*(.*?)\s*", str(text))
    if not found:
        raise ShotflowError(f"{text!r} is not a number with a unit, such as '1.5 {unit}'")
    number, given = float(found[1]), found[2]
    if not given and number != 0 and unit not in ("", "1"):
        raise ShotflowError(f"{text!r} needs a unit, such as '{found[1]} {unit}'")
    return float(f"{number * factor(given or unit, unit):.15g}")


def with_unit(name: str, unit: str) -> str:
    """A label, such as `ip (A)`."""
    return f"{name} ({unit})" if unit not in ("", "1") else name
