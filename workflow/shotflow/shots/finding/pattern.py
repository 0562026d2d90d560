"""Find raw files by a pattern such as `*supervised/*-{shot}.csv`."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from shotflow.shots.formats import format_of

SHOT = "{shot}"


class Match(NamedTuple):
    path: str
    shot: str | None = None
    """The text that stands for `{shot}` in the path."""


def _regex(pattern: str, shot: str) -> re.Pattern[str]:
    """Letter case is ignored, as it is on the systems that many raw files come from."""
    text = re.escape(pattern).replace(r"\*\*/", "(?:.*/)?").replace(r"\*", "[^/]*")
    text = text.replace(re.escape(SHOT), shot, 1).replace(re.escape(SHOT), "[^/]+")
    return re.compile(text, re.IGNORECASE)


def _walk(folder: str, parts: list[str]) -> Iterator[str]:
    if not parts:
        yield folder
        return
    try:
        with os.scandir(folder) as entries:
            children = [entry for entry in entries if not entry.name.startswith(".")]
    except NotADirectoryError:
        return
    if parts[0] == "**":
        yield from _walk(folder, parts[1:])
        for child in children:
            if child.is_dir(follow_symlinks=False) and format_of(child.path) != "zarr":
                yield from _walk(child.path, parts)
    else:
        fits = _regex(parts[0], ".+").fullmatch
        for child in children:
            if fits(child.name):
                yield from _walk(child.path, parts[1:])


def find_files(folder: str, pattern: str) -> list[Match]:
    pattern = pattern.removeprefix("./")
    # Beside a `*`, a whole number is the likeliest shot.
    numbered, named = _regex(pattern, r"(?<!\d)(\d+)(?!\d)"), _regex(pattern, "([^/]+)")
    found = []
    for path in sorted(set(_walk(folder, pattern.split("/")))):
        relative = path[len(folder) :].replace(os.sep, "/").lstrip("/")
        if fit := numbered.fullmatch(relative) or named.fullmatch(relative):
            found.append(Match(path, fit[1] if SHOT in pattern else None))
    return found
