"""Whether raw files have changed."""

from collections.abc import Callable

from shotflow.config.signals import Layout
from shotflow.shots.finding.listing import Entry
from shotflow.shots.formats import is_url, whole
from shotflow.shots.labels.location import label_table
from shotflow.snapshot import snapshot


def path_state(location: str) -> object:
    """What changes when a file, or any file in a folder, is written to or replaced."""
    return location if is_url(location) else snapshot(whole(location))


def raw_locations(entry: Entry, layout: Layout | None = None) -> list[str]:
    """A shot's raw file, and its label table if it has one."""
    table = label_table(layout, entry.location, entry.name)
    return [entry.location, table] if table else [entry.location]


def file_state(
    entry: Entry, layout: Layout | None = None, state_of: Callable[[str], object] = path_state
) -> object:
    """What changes when a shot's raw files or its label table do."""
    return tuple(map(state_of, raw_locations(entry, layout)))
