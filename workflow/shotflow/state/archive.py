"""The stage that labels one batch of an archive with a saved model."""

import logging
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from shotflow.config.shots import Shots
from shotflow.config.signals import Layout
from shotflow.errors import BadShotError, ShotflowError
from shotflow.files import atomic
from shotflow.models.inert import refuse_expressions, with_label_table
from shotflow.models.model import Prediction
from shotflow.shots.finding.listing import Entry, batches, list_shots
from shotflow.shots.ingest import read_entry
from shotflow.shots.shot import UNLABELLED, Array, Shot, Trace, nearest, runs
from shotflow.state.catalogue import SCHEMAS, TOTALS
from shotflow.state.events.decoding import HIGH, confinement_of, knows_elms, knows_h_mode
from shotflow.state.events.timeline import Timeline, timeline_of
from shotflow.state.events.tracker import decision_step, decisions_in, meanings_of
from shotflow.state.model import StateModel
from shotflow.state.task import read_state_card
from shotflow.training.networks import load_network

logger = logging.getLogger(__name__)

Rows = list[dict[str, Any]]
Tables = dict[str, Rows]
SUSPECT_PROBABILITY = 0.1  # a label looks wrong where the model gives it less than this
SUSPECT_LENGTH = 500e-6  # for at least this many seconds, since edges are always a little off


def _peoples_labels(shot: Shot) -> Trace | None:
    """The shot's labels, less those that a model made."""
    if shot.labels is None:
        return None
    time, values = shot.labels.time, shot.labels.values.copy()
    for start, end in shot.provenance.get("model_labelled", []):
        values[np.searchsorted(time, start) : np.searchsorted(time, end, "right")] = UNLABELLED
    return Trace(time, values) if (values != UNLABELLED).any() else None


def _suspects(model: StateModel, labels: Trace, time: Array, p: Array) -> Rows:
    index = nearest(labels.time, time)
    given = labels.values[index]
    known = (given != UNLABELLED) & (np.abs(labels.time[index] - time) <= labels.pace.step_at(time))
    backing = p[np.arange(len(p)), given]
    least = decisions_in(SUSPECT_LENGTH, decision_step(model.recipe))
    return [
        {
            "start": time[start],
            "end": time[stop - 1],
            "labelled": model.outputs[np.bincount(given[start:stop]).argmax()],
            "predicted": model.outputs[p[start:stop].mean(0).argmax()],
            "p_labelled": backing[start:stop].mean(),
        }
        for start, stop in runs(known & (backing < SUSPECT_PROBABILITY))
        if stop - start >= least
    ]


def _frequency(elms: int | None, seconds: float | None) -> float | None:
    return elms / seconds if elms is not None and seconds else None


def _h_modes(model: StateModel, timeline: Timeline, time: Array) -> Rows:
    """Each ends at the first decision that is not H-mode, or else at the shot's last."""
    meanings = meanings_of(model.recipe)
    if not knows_h_mode(meanings):
        return []
    high = timeline.probabilities[:, confinement_of(meanings) == HIGH].sum(1)
    onsets = nearest(time, np.array([e.time for e in timeline.events if e.event == "ELM_start"]))
    rows = []
    for first, stop in timeline.h_modes:
        start, end = time[first], time[min(stop, len(time) - 1)]
        inside = int(np.searchsorted(onsets, stop) - np.searchsorted(onsets, first))
        elms = inside if knows_elms(meanings) else None
        rows.append(
            {
                "start": start,
                "end": end,
                "elms": elms,
                "elm_frequency": _frequency(elms, end - start),
                "confidence": high[first:stop].mean(),
            }
        )
    return rows


def _totals(model: StateModel, timeline: Timeline, h_modes: Rows) -> dict[str, Any]:
    """What the model has no classes for is null."""
    meanings, counts = meanings_of(model.recipe), Counter(e.event for e in timeline.events)
    h_time = sum(row["end"] - row["start"] for row in h_modes) if knows_h_mode(meanings) else None
    elms = counts["ELM_start"] if knows_elms(meanings) else None
    return {
        "h_mode_time": h_time,
        "lh_transitions": counts["L-H"] if knows_h_mode(meanings) else None,
        "elms": elms,
        "elm_frequency": _frequency(elms, h_time),
        "confidence": np.nanmean(timeline.probabilities.max(1)),
    }


def _intervals(model: StateModel, timeline: Timeline, time: Array) -> Rows:
    """Edges fall midway between decisions, where a spreadsheet's rounding moves no sample."""
    half = decision_step(model.recipe) / 2
    return [
        {
            "start": time[first] - half,
            "end": time[stop - 1] + half,
            "state": model.outputs[state],
            "confidence": timeline.probabilities[first:stop, state].mean(),
        }
        for first, stop, state in timeline.intervals
    ]


def _events(timeline: Timeline, time: Array) -> Rows:
    rows = nearest(time, np.array([event.time for event in timeline.events]))
    return [
        event._asdict() | {"confidence": confidence}
        for event, confidence in zip(
            timeline.events, timeline.probabilities[rows].max(1), strict=True
        )
    ]


def tabulate(model: StateModel, shot: Shot, prediction: Prediction) -> Tables:
    """The catalogue's rows for a shot's prediction."""
    time, labels = prediction.columns["time"], _peoples_labels(shot)
    timeline = timeline_of(model.card, prediction.columns) if len(time) else None
    answered = sum(one.stop - one.first for one in timeline.intervals) if timeline else 0
    flags = sorted({"{signal}: {reason}".format(**flag) for flag in prediction.flags})
    if not timeline or not (answered or prediction.unlike_training):
        cause = "; ".join(flags) or "it is too short, or too full of gaps"
        raise BadShotError(f"the model cannot judge any part of shot {shot.name}: {cause}")
    summary = dict.fromkeys(TOTALS) | {
        "duration": time[-1] - time[0],
        "unanswered": 1 - answered / len(time),
        "has_labels": labels is not None,
        "outside_training": "; ".join(flags),
        "unlike_training": ", ".join(prediction.unlike_training) or None,
    }
    if prediction.unlike_training:  # its answers may be confident, and mean nothing
        return {name: [] for name in SCHEMAS} | {"shots": [summary]}
    h_modes = _h_modes(model, timeline, time)
    return {
        "shots": [summary | _totals(model, timeline, h_modes)],
        "h_modes": h_modes,
        "events": _events(timeline, time),
        "intervals": _intervals(model, timeline, time),
        "suspect_labels": _suspects(model, labels, time, timeline.probabilities) if labels else [],
    }


def label_shot(model: StateModel, shot: Shot) -> Tables:
    """Label one shot.

    Args:
        model: A state model.
        shot: A shot, as `model.read` gives it.

    Returns:
        Its rows of each of the catalogue's tables.
    """
    return tabulate(model, shot, model.run(shot))


def _read(model: StateModel, entry: Entry, layout: Layout) -> Shot:
    optional = model.recipe.preprocessing.expendable
    try:
        return read_entry(entry, layout, True, optional)
    except ShotflowError as error:
        named_by_user = layout.labels and layout.labels.table
        if named_by_user and not isinstance(error, BadShotError):
            raise
        # Labels that cannot be read are no reason not to label.
        return read_entry(entry, layout, False, optional)


def label_batch(
    model: Path,
    model_hash: str,
    shots: Shots,
    out: Path,
    batch: str | None = None,
    table: str | None = None,
    trust_expressions: bool = False,
    family: str | None = None,
) -> None:
    """Write a folder with the batch's part of each table. A bad shot gets a row with its error.

    A failure of the network or the disk is no shot's fault, so it fails the job.
    """
    read_state_card(model)
    loaded = StateModel(*load_network(model, [family] if family else []))
    layout = with_label_table(loaded.recipe.signals, table)
    entries = list_shots(shots, layout=layout)
    tables: Tables = defaultdict(list)
    for entry in entries if batch is None else batches(entries, shots.batch)[batch]:
        if not trust_expressions:
            refuse_expressions(layout, entry.location)
        try:
            found = label_shot(loaded, _read(loaded, entry, layout))
        except BadShotError as error:
            found = {"shots": [{"error": str(error)}]}
            logger.info(f"set aside: {error}")
        for name, rows in found.items():
            tables[name] += [row | {"shot": entry.name} for row in rows]
    origin = {
        "labelled_by": "model",
        "model": model_hash,
        "simulated": str(loaded.recipe.simulated),
    }
    with atomic(out) as folder:
        folder.mkdir()
        for name, schema in SCHEMAS.items():
            part = pa.Table.from_pylist(tables[name], schema.with_metadata(origin))
            parquet.write_table(part, folder / f"{name}.parquet")
    logger.info(f"{len(tables['shots'])} shots labelled")
