"""Read one shot's labels, from a column of its file or from a table."""

from pathlib import Path

import numpy as np

from shotflow.config.labels import Labels
from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.finding.pattern import SHOT
from shotflow.shots.formats import is_url
from shotflow.shots.labels.authors import AUTHOR_COLUMNS, made_by_model
from shotflow.shots.labels.codes import (
    WHOLE_ELM,
    class_number,
    class_numbers,
    decode,
    split_elms,
    whole_codes,
)
from shotflow.shots.labels.location import label_table
from shotflow.shots.labels.painting import Interval, Painted, count_outside, paint
from shotflow.shots.labels.table import read_intervals
from shotflow.shots.names import loose
from shotflow.shots.reader import reading
from shotflow.shots.reading.arrays import text
from shotflow.shots.reading.column_reader import ColumnReader
from shotflow.shots.reading.source import AbsentError, Source
from shotflow.shots.remote.fetch import NotFoundError, download
from shotflow.shots.shot import UNLABELLED, Array, Trace, runs


def _is_prediction(source: Source, labels: Labels, codes: Array) -> bool:
    """`shotflow predict` writes names in a column `state`, and a column `p_<name>` for each."""
    if codes.dtype.kind not in "USOT" or "state" not in map(loose, labels.paths("labels")):
        return False
    names = {text(code) for code in np.unique(codes)} - {""}
    return all(source.reader.find(f"p_{name}") == f"p_{name}" for name in names)


def _by_model(source: Source, labels: Labels, codes: Array) -> Array:
    """Which samples of a column a model labelled. A table may name each row's author."""
    if isinstance(source.reader, ColumnReader):
        for path in filter(None, map(source.reader.find, AUTHOR_COLUMNS)):
            found = source.locate(path, labels.model_copy(update={"path": path, "aliases": ()}))
            column = found.clock.arrange(found.values, average=False)
            authors, which = np.unique(column, return_inverse=True)
            return np.array([made_by_model(text(author)) for author in authors])[which]
    return np.full(len(codes), _is_prediction(source, labels, codes))


def _column_labels(source: Source, labels: Labels) -> Painted | None:
    try:
        found = source.locate("labels", labels)
    except AbsentError as error:
        source.notes.append(f"unlabelled: {str(error) or source.missing(labels.path or 'labels')}")
        return None
    codes = whole_codes(found.clock.arrange(found.values, average=False))
    classes = decode(codes, labels)
    # Where the file codes both edges, a return to the first code begins the next ELM.
    elm = classes == WHOLE_ELM
    onsets = np.flatnonzero(elm[1:] & elm[:-1] & (codes[1:] < codes[:-1])) + 1
    return Painted(Trace(found.clock.time, classes), _by_model(source, labels, codes), list(onsets))


def _intervals(labels: Labels, table: str, name: str) -> list[Interval] | None:
    """A shot's rows, or None if it has no table or is not in it."""
    shared = SHOT not in (labels.table or labels.beside or "")
    try:
        with reading(table):
            try:
                path = download(table, fresh=not shared) if is_url(table) else Path(table)
            except NotFoundError:
                if shared:
                    raise
                return None
            if path.exists():
                return read_intervals(path, labels, name, shared)
            if shared:
                raise BadShotError("there is no such file")
            return None
    except BadShotError as error:
        if shared:  # then it is no one shot's fault
            raise ShotflowError(f"cannot use the label table {error}") from None
        raise


def _table_labels(
    source: Source, labels: Labels, table: str, name: str, signals: dict[str, Trace]
) -> Painted | None:
    intervals = _intervals(labels, table, name)
    under = _column_labels(source, labels) if labels.elms and labels.path else None
    clocks = [signals[labels.split_elms]] if labels.split_elms else []
    time = next((one.time for one in (*clocks, *signals.values()) if len(one.time)), None)
    if intervals is None or time is None:
        if under is None:
            source.notes.append("unlabelled: it has no label table, or is not in it")
        return under
    if under is None:
        numbers = class_numbers(labels)
        rest = class_number(labels.background, numbers) if labels.background else UNLABELLED
        # What a model leaves out is its judgement too.
        by_model = bool(intervals) and all(row.by_model for row in intervals)
        background = Trace(time, np.full(len(time), rest, np.int8))
        under = Painted(background, np.full(len(time), by_model), [])
    with reading(table):
        if outside := count_outside(intervals, under.trace.time):
            source.notes.append(f"{outside} rows of the label table lie outside the shot")
        return paint(intervals, under, labels)


def read_labels(
    source: Source, location: str, name: str, signals: dict[str, Trace]
) -> Trace | None:
    """The spans in which a model made the labels go into `source.facts`."""
    labels = source.layout.labels
    assert labels
    if table := label_table(source.layout, location, name):
        painted = _table_labels(source, labels, table, name, signals)
    else:
        painted = _column_labels(source, labels)
    if painted is None:
        return None
    trace = painted.trace
    if labels.split_elms:
        trace = split_elms(trace, signals[labels.split_elms], labels.classes, painted.onsets)
    known = trace.values != UNLABELLED
    by_model = known if labels.labelled_by == "model" else known & painted.by_model
    if by_model.any():
        source.facts["model_labelled"] = [
            [float(trace.time[start]), float(trace.time[stop - 1])]
            for start, stop in runs(by_model)
        ]
    return trace if known.any() else None
