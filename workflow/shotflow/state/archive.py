"""The stage that labels one batch of an archive with a saved model."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from shotflow.config.shots import Shots
from shotflow.deploy.model import Model
from shotflow.errors import BadShotError
from shotflow.files import atomic
from shotflow.shots.ingest import read_entry
from shotflow.shots.listing import Entry, batches, list_shots
from shotflow.shots.shot import Array, Shot, nearest, runs
from shotflow.state.catalogue import SCHEMAS
from shotflow.state.events import HIGH, Event, confinement_of

Tables = dict[str, list[dict[str, Any]]]
SUSPECT_PROBABILITY = 0.1  # a label looks wrong where the model gives it less than this
SUSPECT_LENGTH = 10  # for at least this many decisions, since edges are always a little off


def _h_modes(events: list[Event], time: Array, starts_high: bool) -> list[tuple[float, float]]:
    edges = [event for event in events if event.event in ("L-H", "H-L")]
    starts_high = edges[0].event == "H-L" if edges else starts_high
    times = [time[0]] * starts_high + [event.time for event in edges]
    times += [time[-1]] * (len(times) % 2)
    return list(zip(times[::2], times[1::2], strict=True))


def _suspects(shot: Shot, time: Array, p: Array, classes: tuple[str, ...]) -> list[dict[str, Any]]:
    assert shot.labels
    index = nearest(shot.labels.time, time)
    given = shot.labels.values[index]
    known = (given >= 0) & (np.abs(shot.labels.time[index] - time) <= shot.labels.step)
    backing = p[np.arange(len(p)), given]
    return [
        {
            "start": time[start],
            "end": time[stop - 1],
            "labelled": classes[np.bincount(given[start:stop]).argmax()],
            "predicted": classes[p[start:stop].mean(0).argmax()],
            "p_labelled": backing[start:stop].mean(),
        }
        for start, stop in runs(known & (backing < SUSPECT_PROBABILITY))
        if stop - start >= SUSPECT_LENGTH
    ]


def label_shot(model: Model, shot: Shot) -> Tables:
    """One shot's rows of each of the catalogue's tables."""
    prediction, classes = model.run(shot), model.outputs
    time, state = prediction.columns["time"], prediction.columns["state"]
    p = np.column_stack([prediction.columns[f"p_{name}"] for name in classes])
    if not (state != "").any():
        raise BadShotError(f"shot {shot.name} is too short or too full of gaps to label")
    events, confidence = model.events(prediction.columns), p.max(1)
    high = p[:, confinement_of(classes) == HIGH].sum(1)
    onsets = np.array([event.time for event in events if event.event == "ELM_start"])
    h_modes: list[dict[str, Any]] = []
    for start, end in _h_modes(events, time, np.nanmean(high) > 0.5):
        elms, inside = ((onsets >= start) & (onsets <= end)).sum(), (time >= start) & (time <= end)
        h_modes.append(
            {"start": start, "end": end, "elms": elms, "confidence": np.nanmean(high[inside])}
            | {"elm_frequency": elms / (end - start) if end > start else None}
        )
    half = model.recipe.stride / model.recipe.preprocessing.rate / 2
    # Edges fall midway between decisions, where a spreadsheet's rounding cannot move a sample.
    intervals = [
        {"start": time[start] - half, "end": time[stop - 1] + half, "state": name}
        | {"confidence": confidence[start:stop].mean()}
        for name in classes
        for start, stop in runs(state == name)
    ]
    h_time = sum(row["end"] - row["start"] for row in h_modes)
    summary = {
        "duration": time[-1] - time[0],
        "h_mode_time": h_time,
        "lh_transitions": sum(event.event == "L-H" for event in events),
        "elms": len(onsets),
        "elm_frequency": sum(row["elms"] for row in h_modes) / h_time if h_time else None,
        "confidence": np.nanmean(confidence),
        "has_labels": shot.labels is not None,
        "outside_training": "; ".join(
            sorted({"{signal}: {reason}".format(**f) for f in prediction.flags})
        ),
    }
    at_events = confidence[nearest(time, np.array([event.time for event in events]))]
    return {
        "shots": [summary],
        "h_modes": h_modes,
        "events": [e._asdict() | {"confidence": c} for e, c in zip(events, at_events, strict=True)],
        "intervals": sorted(intervals, key=lambda row: row["start"]),
        "suspect_labels": _suspects(shot, time, p, classes) if shot.labels else [],
    }


def _read(model: Model, entry: Entry) -> Shot:
    layout, optional = model.recipe.signals, model.recipe.preprocessing.expendable
    try:
        return read_entry(entry, layout, True, optional)
    except ValueError:  # labels that cannot be read are no reason not to label
        return read_entry(entry, layout, False, optional)


def label_batch(
    model: Path, model_hash: str, shots: Shots, out: Path, batch: str | None = None
) -> None:
    """Write a folder with the batch's part of each table. A bad shot gets a row with its error."""
    loaded = Model.open(model)
    entries = list_shots(shots, layout=loaded.recipe.signals)
    tables: Tables = defaultdict(list)
    for entry in entries if batch is None else batches(entries, shots.batch)[batch]:
        try:
            found = label_shot(loaded, _read(loaded, entry))
        except BadShotError as error:
            found = {"shots": [{"error": str(error)}]}
            print(f"set aside: {error}")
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
            table = pa.Table.from_pylist(tables[name], schema.with_metadata(origin))
            parquet.write_table(table, folder / f"{name}.parquet")
    print(f"{len(tables['shots'])} shots labelled")
