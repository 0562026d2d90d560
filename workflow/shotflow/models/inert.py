"""A saved model may come from anyone. It names no server or folder, and makes none run code."""

import re
from pathlib import PurePosixPath
from urllib.parse import urlsplit

from shotflow.config.signals import Layout
from shotflow.errors import ShotflowError
from shotflow.shots.finding.pattern import SHOT
from shotflow.shots.formats import format_of
from shotflow.shots.reading.mdsplus_paths import is_plain_node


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


def with_label_table(layout: Layout, table: str | None) -> Layout:
    """A model's layout, with the label table that the user has named, if any."""
    if table is None or layout.labels is None:
        return layout
    return layout.model_copy(update={"labels": layout.labels.model_copy(update={"table": table})})


def refuse_expressions(layout: Layout, location: str) -> None:
    """An MDSplus server runs each path that it is sent as code, which can reach its shell."""
    from shotflow.shots.reading.source import (
        wanted_paths,  # the workflow's planning does without readers
    )

    if "mdsplus" not in (layout.format, format_of(location)):
        return
    if code := [path for path in wanted_paths(layout, truth=True) if not is_plain_node(path)]:
        raise ShotflowError(
            f"the model's path {code[0]!r} is not a plain node, and an MDSplus server would run it "
            "as code. If you trust all the paths in its model.json, give --trust-expressions, or "
            "trust_expressions=True to shotflow.load"
        )
