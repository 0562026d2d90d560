"""Find raw files by a pattern such as `*supervised/*-{shot}.csv`."""

import os
import re
from collections.abc import Iterator

from shotflow.shots.formats import format_of

SHOT = "{shot}"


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


def find_files(folder: str, pattern: str) -> list[tuple[str, str | None]]:
    """Each matching path, with the text that stands for `{shot}` in it."""
    pattern = pattern.removeprefix("./")
    # Beside a `*`, a whole number is the likeliest shot.
    readings = [_regex(pattern, shot) for shot in (r"(?<!\d)(\d+)(?!\d)", "([^/]+)")]
    found: list[tuple[str, str | None]] = []
    for path in sorted(set(_walk(folder, pattern.split("/")))):
        relative = path[len(folder) :].replace(os.sep, "/").lstrip("/")
        if fit := readings[0].fullmatch(relative) or readings[1].fullmatch(relative):
            found.append((path, fit[1] if SHOT in pattern else None))
    return found
