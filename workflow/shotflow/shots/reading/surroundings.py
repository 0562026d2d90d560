"""Where a file may state an array's rate, start or gain, other than in its own attributes."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from shotflow.config.signals import Layout
from shotflow.errors import BadShotError
from shotflow.shots.clocks.timing import AttributeLevels, is_timing
from shotflow.shots.reader import Raw
from shotflow.shots.reading.arrays import squashed
from shotflow.shots.reading.gain import NAMES

Scalars = dict[str, dict[str, Any]]
"""Each group's variables that are one number, as if they were its attributes."""


def _is_setting(leaf: str, layout: Layout) -> bool:
    """True of `fs` and `gain`, and of `ip_fs`, which is one signal's."""
    named = filter(None, [layout.rate_attribute, layout.start_attribute])
    names = {*map(squashed, named), *NAMES["gain"], *NAMES["offset"]}
    words = leaf.split("_")
    endings = ("_".join(words[at:]) for at in range(len(words)))
    return any(is_timing(ending) or squashed(ending) in names for ending in endings)


def scalar_settings(paths: list[str], read: Callable[[str], Raw], layout: Layout) -> Scalars:
    """MATLAB and NumPy files have no attributes, so people save `fs` and `t0` as variables."""
    found: Scalars = {}
    for path in paths:
        group, _, leaf = path.rpartition("/")
        with suppress(BadShotError):
            if _is_setting(leaf, layout) and (raw := read(path)).values.size == 1:
                settings = found.setdefault(group, {})
                settings[leaf], settings[f"{leaf}_units"] = raw.values.flat[0], raw.unit
    return found


def _named_after(leaf: str, attrs: Mapping[str, Any]) -> dict[str, Any]:
    prefix = f"{leaf}_"
    names = (key for key in attrs if str(key).startswith(prefix))
    return {key.removeprefix(prefix): attrs[key] for key in names}


def levels(path: str, raw: Raw, scalars: Scalars) -> AttributeLevels:
    """An array's own attributes, and then what its surroundings say, from the nearest on."""
    *folders, leaf = path.split("/")
    groups: list[Mapping[str, Any]] = []
    for up in range(len(folders) + 1):
        groups += raw.outer[up : up + 1]
        groups.append(scalars.get("/".join(folders[: len(folders) - up]), {}))
    named = [_named_after(leaf, attrs) for attrs in groups]
    return [raw.attrs, scalars.get(path, {}), *named, *groups]
