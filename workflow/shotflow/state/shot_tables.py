"""From one shot's prediction to its rows in the catalogue's tables."""

from collections import Counter
from typing import Any

import numpy as np

from shotflow.errors import BadShotError
from shotflow.models.model import Prediction
from shotflow.shots.shot import UNLABELLED, Array, Shot, Trace, nearest, runs
from shotflow.state.catalogue import SCHEMAS, TOTALS
from shotflow.state.events.decoding import HIGH, confinement_of, knows_elms, knows_h_mode
from shotflow.state.events.timeline import Timeline, timeline_of
from shotflow.state.events.tracker import decision_step, decisions_in, meanings_of
from shotflow.state.model import StateModel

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


def _suspects(model: StateModel, labels: Trace, time: Array, probabilities: Array) -> Rows:
    index = nearest(labels.time, time)
    given = labels.values[index]
    is_near = np.abs(labels.time[index] - time) <= labels.pace.step_at(time)
    p_labelled = probabilities[np.arange(len(probabilities)), given]
    doubted = (given != UNLABELLED) & is_near & (p_labelled < SUSPECT_PROBABILITY)
    least = decisions_in(SUSPECT_LENGTH, decision_step(model.recipe))
    return [
        {
            "start": time[start],
            "end": time[stop - 1],
            "labelled": model.outputs[np.bincount(given[start:stop]).argmax()],
            "predicted": model.outputs[probabilities[start:stop].mean(0).argmax()],
            "p_labelled": p_labelled[start:stop].mean(),
        }
        for start, stop in runs(doubted)
        if stop - start >= least
    ]


def _frequency(elms: int | None, seconds: float | None) -> float | None:
    return elms / seconds if elms is not None and seconds else None


def _h_modes(model: StateModel, timeline: Timeline, time: Array) -> Rows:
    """Each ends at the first decision that is not H-mode, or else at the shot's last."""
    meanings = meanings_of(model.recipe)
    if not knows_h_mode(meanings):
        return []
    p_h_mode = timeline.probabilities[:, confinement_of(meanings) == HIGH].sum(1)
    elm_starts = [event.time for event in timeline.events if event.event == "ELM_start"]
    onsets = nearest(time, np.array(elm_starts))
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
                "confidence": p_h_mode[first:stop].mean(),
            }
        )
    return rows


def _totals(model: StateModel, timeline: Timeline, h_modes: Rows) -> dict[str, Any]:
    """What the model has no classes for is null."""
    meanings = meanings_of(model.recipe)
    counts = Counter(event.event for event in timeline.events)
    totals: dict[str, Any] = dict.fromkeys(TOTALS)
    if knows_h_mode(meanings):
        totals["h_mode_time"] = sum(row["end"] - row["start"] for row in h_modes)
        totals["lh_transitions"] = counts["L-H"]
    if knows_elms(meanings):
        totals["elms"] = counts["ELM_start"]
    totals["elm_frequency"] = _frequency(totals["elms"], totals["h_mode_time"])
    totals["confidence"] = np.nanmean(timeline.probabilities.max(1))
    return totals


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
    confidences = timeline.probabilities[rows].max(1)
    return [
        {"time": event.time, "event": event.event, "confidence": confidence}
        for event, confidence in zip(timeline.events, confidences, strict=True)
    ]


def tabulate(model: StateModel, shot: Shot, prediction: Prediction) -> Tables:
    """The catalogue's rows for a shot's prediction."""
    time, labels = prediction.columns["time"], _peoples_labels(shot)
    timeline = timeline_of(model.card, prediction.columns) if len(time) else None
    answered = sum(span.stop - span.first for span in timeline.intervals) if timeline else 0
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
