"""Where a shot's label table is."""

from shotflow.config.signals import Layout
from shotflow.shots.finding.pattern import SHOT
from shotflow.shots.formats import is_url, under, whole


def label_table(layout: Layout | None, location: str, name: str) -> str | None:
    """Where a shot's label table is, if its labels come from one."""
    labels = layout.labels if layout else None
    if labels and labels.table:
        return labels.table.replace(SHOT, name)
    if labels and labels.beside:
        folder = location.rpartition("/")[0] if is_url(location) else str(whole(location).parent)
        return under(folder, labels.beside.replace(SHOT, name))
    return None
