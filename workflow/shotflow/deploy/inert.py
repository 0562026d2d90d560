"""A saved model may come from anyone. It names no server, and no folder of its author's."""

import re
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from shotflow.config.signals import Layout
from shotflow.shots.pattern import SHOT


def _beside_the_shots(location: str) -> str:
    """A table's place, as a name under the folder of the raw files that the user names."""
    if re.fullmatch(r"[^/\\:?~][^\\:?]*", location) and ".." not in location.split("/"):
        return location
    path = urlsplit(location).path if "://" in location else location.replace("\\", "/")
    parts = [part for part in PurePosixPath(path).parts if part not in ("/", "..")] or ["labels"]
    first = next((at for at, part in enumerate(parts) if SHOT in part), len(parts) - 1)
    return "/".join(parts[first:]).replace(":", "_")


def without_addresses(layout: Layout) -> Layout:
    labels = layout.labels
    if labels is None or not (location := labels.table or labels.beside):
        return layout
    labels = labels.model_copy(update={"table": None, "beside": _beside_the_shots(location)})
    return layout.model_copy(update={"labels": labels})
