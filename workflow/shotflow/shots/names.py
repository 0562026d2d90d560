"""Names of columns and shots, as people spell them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from shotflow.errors import BadShotError

CLOCKS = ("time", "times", "t", "timebase", "time_s", "time_ms", "time_us", "t_s", "t_ms", "t_us")
SHOT_COLUMNS = (
    *("shot", "shot_id", "shot_no", "shot_number", "shotnumber", "shotnum", "shotno"),
    *("discharge", "discharge_no", "pulse"),
)
SAFE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,79}")


@lru_cache(maxsize=4096)
def loose(name: str) -> str:
    """The same for `D_alpha`, `d-alpha` and `D Alpha`."""
    plain = unicodedata.normalize("NFKC", name)
    return re.sub(r"[\s_-]+", "_", plain.strip().strip("/").casefold())


def match(wanted: str, names: Iterable[str]) -> str | None:
    """The name that is `wanted`, exactly or else but for case and spacing."""
    key = loose(wanted)
    found = [name for name in names if loose(name) == key]
    found = [name for name in found if name == wanted] or found
    if len(found) > 1:
        raise BadShotError(f"{wanted!r} could be {found[0]!r} or {found[1]!r}: rename one")
    return found[0] if found else None


def shot_name(value: object) -> str:
    """A name that is safe in paths and expressions. 5822.0 is shot 5822."""
    text = str(value).strip()
    if text.isascii() and text.isdigit():
        return text
    if re.fullmatch(r"[1-9]\d{0,2}([.,\s]\d{3})+", text):
        raise BadShotError(f"the shot {text!r} has a thousands separator: remove it")
    if whole := re.fullmatch(r"([0-9]+)[.,]0*", text):
        return whole[1]
    if short := re.fullmatch(r"([1-9])[.,]([0-9]+)[eE]\+?(\d\d?)", text):
        power = int(short[3])
        if len(short[2]) < power or short[2][power:].strip("0"):
            raise BadShotError(f"the shot {text!r} has lost digits: write it in full")
        return short[1] + short[2][:power]
    if not SAFE_NAME.fullmatch(text):
        raise BadShotError(
            f"{text[:80]!r} cannot name a shot: use up to 80 letters, digits, '_', '-' and '.'"
        )
    return text


def shot_key(name: str) -> str:
    """The same for shots 00123 and 123, since spreadsheets drop the zeros."""
    if name.isdigit():
        return name.lstrip("0") or "0"
    return name.casefold()


def safe_name(text: str) -> str:
    """Make a name out of a file's name or a path."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", text).strip("_.-")[-80:].lstrip("_.-") or "unnamed"
