"""Whether raw files have changed."""

import os
from pathlib import Path

from shotflow.config.signals import Layout
from shotflow.files import digest
from shotflow.shots.formats import is_url, whole
from shotflow.shots.label_location import label_table
from shotflow.shots.listing import Entry


def path_state(location: str) -> object:
    """A file's size, time and mode, or a hash of those of all the files in a folder."""
    if is_url(location):
        return location
    try:
        path = whole(location)
        if not path.is_dir():
            stat = path.stat()
            return stat.st_size, stat.st_mtime_ns, stat.st_mode
        files = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
        stats = ((str(file), file.stat()) for file in files)
        return digest(sorted((name, stat.st_size, stat.st_mtime_ns) for name, stat in stats))
    except OSError:
        return None


def file_state(entry: Entry, layout: Layout | None = None) -> object:
    """What changes when a shot's raw files or its label table do."""
    table = label_table(layout, entry.location, entry.name)
    return path_state(entry.location), entry.sha256, table and path_state(table)
