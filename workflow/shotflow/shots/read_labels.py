"""Read one shot's labels, from a column of its file or from a table."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from shotflow.config.labels import Labels
from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.fetch import NotFoundError, download
from shotflow.shots.formats import is_url
from shotflow.shots.label_location import label_table
from shotflow.shots.label_table import paint, read_intervals
from shotflow.shots.labels import WHOLE_ELM, class_number, class_numbers, decode, split_elms
from shotflow.shots.pattern import SHOT
from shotflow.shots.reader import reading
from shotflow.shots.shot import UNLABELLED, Trace
from shotflow.shots.source import AbsentError, Source


def _column_labels(source: Source, labels: Labels) -> tuple[Trace | None, list[int]]:
    try:
        found = source.locate("labels", labels)
    except AbsentError as error:
        source.notes.append(f"unlabelled: {str(error) or source.missing(labels.path or 'labels')}")
        return None, []
    codes = found.clock.arrange(found.values, average=False)
    classes = decode(codes, labels)
    # Where the file codes both edges, a return to the first code begins the next ELM.
    elm = classes == WHOLE_ELM
    onsets = np.flatnonzero(elm[1:] & elm[:-1] & (codes[1:] < codes[:-1])) + 1
    return Trace(found.clock.time, classes), list(onsets)


def _table_labels(
    source: Source, labels: Labels, table: str, name: str, signals: dict[str, Trace]
) -> tuple[Trace | None, list[int]]:
    shared, intervals = SHOT not in (labels.table or labels.beside or ""), None
    try:
        with reading(table), suppress(*(() if shared else (NotFoundError,))):
            path = download(table, fresh=not shared) if is_url(table) else Path(table)
            if path.exists():
                intervals = read_intervals(path, labels, name, shared)
            elif shared:
                raise BadShotError("there is no such file")
    except BadShotError as error:  # a table that all shots share is no one shot's fault
        raise (ShotflowError(f"cannot use the label table {error}") if shared else error) from None
    under = _column_labels(source, labels)[0] if labels.elms and labels.path else None
    clocks = [signals[labels.split_elms]] if labels.split_elms else []
    time = next((one.time for one in (*clocks, *signals.values()) if len(one.time)), None)
    if intervals is None or time is None:
        source.notes += [] if under else ["unlabelled: it has no label table, or is not in it"]
        return under, []
    if under is None:
        numbers = class_numbers(labels)
        rest = class_number(labels.background, numbers) if labels.background else UNLABELLED
        under = Trace(time, np.full(len(time), rest, np.int8))
    with reading(table):
        values, onsets, outside = paint(intervals, under, labels)
    if outside:
        source.notes.append(f"{outside} rows of the label table lie outside the shot")
    return Trace(under.time, values), onsets


def read_labels(
    source: Source, location: str, name: str, signals: dict[str, Trace]
) -> Trace | None:
    labels = source.layout.labels
    assert labels
    if table := label_table(source.layout, location, name):
        trace, onsets = _table_labels(source, labels, table, name, signals)
    else:
        trace, onsets = _column_labels(source, labels)
    if trace and labels.split_elms:
        trace = split_elms(trace, signals[labels.split_elms], labels.classes, onsets)
    return trace if trace and (trace.values != UNLABELLED).any() else None
