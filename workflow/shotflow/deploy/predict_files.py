"""Predict raw files and write the results as CSV."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from shotflow.deploy.model import Model, Prediction, describe_flag
from shotflow.errors import BadShotError, ShotflowError
from shotflow.files import atomic
from shotflow.shots.read import shots_in_file
from shotflow.shots.shot import Array
from shotflow.spreadsheets import write_csv

LEDGER = ".shotflow-predictions"


def _arrow(values: Array) -> pa.Array:
    """From buffers, since `pa.array` imports pandas, which takes longer than the prediction."""
    if values.dtype.kind == "U":
        offsets = np.r_[0, np.cumsum(np.strings.str_len(values))].astype(np.int32)
        kind, parts = pa.string(), [offsets, "".join(values.tolist()).encode("ascii")]
        return pa.Array.from_buffers(kind, len(values), [None, *map(pa.py_buffer, parts)])
    parts = [np.packbits(~np.isnan(values), bitorder="little"), np.ascontiguousarray(values)]
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [*map(pa.py_buffer, parts)])


def write_columns(path: Path, columns: dict[str, Array]) -> None:
    """Missing values are left empty. Names and classes are plain words, so need no quotes."""
    columns = columns | {"time": columns["time"].round(9)}
    table = pa.Table.from_arrays([*map(_arrow, columns.values())], list(columns))
    with atomic(path) as partial:
        options = csv.WriteOptions(quoting_style="none", quoting_header="none")
        csv.write_csv(table, partial, options)


def _write(model: Model, prediction: Prediction, out: Path, name: str) -> None:
    write_columns(out / name, prediction.columns)
    if model.recipe.task == "state":
        events = model.events(prediction.columns)
        table: dict[str, list[Any]] = {
            "time": [round(e.time, 9) for e in events],
            "event": [e.event for e in events],
        }
        write_csv(out / "events" / name, table)
    keys = ("signal", "reason", "start", "end")
    write_csv(out / "flags" / name, {k: [flag[k] for flag in prediction.flags] for k in keys})
    if prediction.flags:
        first, count = describe_flag(prediction.flags[0]), len(prediction.flags)
        print(f"{name}: {first} (1 of {count} in flags/{name})", file=sys.stderr)


def predict_files(model: Model, files: list[Path], out: Path) -> None:
    """Write `out/<file stem>.csv`, or `<file stem>-<shot>.csv` for each shot of a long table.

    A bad file does not stop the others; the error at the end names all that failed.
    """
    failures, jobs = [], dict[str, tuple[Path, str | None]]()
    for file in dict.fromkeys(files):
        try:
            shots: list[Any] = shots_in_file(file, model.recipe.signals) or [None]
        except BadShotError as error:
            failures.append(str(error))
            continue
        for shot in shots:
            stem = file.stem if len(shots) == 1 else f"{file.stem}-{shot}".replace("/", "_")
            if (name := f"{stem}.csv") in jobs:
                raise ShotflowError(
                    f"{jobs[name][0]} and {file} would both write {name}: predict them separately"
                )
            jobs[name] = (file, shot)

    # The ledger lists what predict wrote here, which is all that it may replace.
    out.mkdir(parents=True, exist_ok=True)
    with (out / LEDGER).open("a+", encoding="utf-8", buffering=1) as ledger:
        ledger.seek(0)
        ours = set(ledger.read().splitlines())
        for name in jobs.keys() - ours:
            for path in (out / name, out / "events" / name, out / "flags" / name):
                if path.exists():
                    raise ShotflowError(f"{path} is not a prediction: choose another --out")
        for name, (file, shot) in jobs.items():
            try:
                prediction = model.run(model.read(file, shot))
            except BadShotError as error:
                failures.append(str(error))
                continue
            if name not in ours:
                ledger.write(name + "\n")
            _write(model, prediction, out, name)
            print(out / name)
    if failures:
        raise ShotflowError("\n  ".join(["some shots were not predicted:", *failures]))
