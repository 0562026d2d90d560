"""Channel names, from which an archive may or may not have removed their common prefix."""

import re

from shotflow.shots.names import loose, match

# A path, or a diagnostic's code, as in XIM_DA/HM10/T and AMC_P4U FEED.
PREFIX = re.compile(r".+/|[A-Z]{3}_")


def find_channel(wanted: str, names: list[str]) -> str | None:
    if found := match(wanted, names):
        return found
    found_names = [
        name
        for name in names
        if (
            _has_prefix(name, wanted) and all(one.startswith(name[: -len(wanted)]) for one in names)
        )
        or (_has_prefix(wanted, name) and not name.isdigit())
    ]
    return found_names[0] if len(found_names) == 1 else None


def _has_prefix(long: str, short: str) -> bool:
    cut = len(long) - len(short)
    return cut > 0 and loose(long[cut:]) == loose(short) and bool(PREFIX.fullmatch(long[:cut]))
