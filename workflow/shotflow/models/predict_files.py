"""Predict raw files and write the results as CSV."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import csv

from shotflow.errors import BadShotError, ShotflowError
from shotflow.files import atomic
from shotflow.models.model import Model, Prediction, describe_flag
from shotflow.owned import Ledger
from shotflow.shots.formats import ending_of
from shotflow.shots.reading.read import shots_in_file
from shotflow.shots.shot import Array
from shotflow.spreadsheets import write_csv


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


def _outputs(model: Model, out: Path, name: str) -> dict[str, Path]:
    tables = ("events", "flags") if model.recipe.task == "state" else ("flags",)
    return {"prediction": out / name} | {table: out / table / name for table in tables}


def _write(model: Model, prediction: Prediction, ledger: Ledger, name: str, file: Path) -> None:
    outputs = _outputs(model, ledger.folder, name)
    with ledger.writing(outputs["prediction"], file) as partial:
        write_columns(partial, prediction.columns)
    if "events" in outputs:
        events = model.events(prediction.columns)
        table: dict[str, list[Any]] = {
            "time": [round(e.time, 9) for e in events],
            "event": [e.event for e in events],
        }
        with ledger.writing(outputs["events"], file) as partial:
            write_csv(partial, table)
    keys = ("signal", "reason", "start", "end")
    with ledger.writing(outputs["flags"], file) as partial:
        write_csv(partial, {k: [flag[k] for flag in prediction.flags] for k in keys})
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
            stem = file.name[: len(file.name) - len(ending_of(file.name))]
            stem = stem if len(shots) == 1 else f"{stem}-{shot}".replace("/", "_")
            if (name := f"{stem}.csv") in jobs:
                raise ShotflowError(
                    f"{jobs[name][0]} and {file} would both write {name}: give each its own --out"
                )
            jobs[name] = (file, shot)

    ledger, inputs = Ledger(out), {file.resolve() for file in files}
    for name, (file, _) in jobs.items():
        for path in _outputs(model, out, name).values():
            if path.resolve() in inputs:
                raise ShotflowError(
                    f"{path} is not a prediction but an input: choose another --out"
                )
            ledger.require_replaceable(path, file)
    for name, (file, shot) in jobs.items():
        try:
            prediction = model.run(model.read(file, shot))
        except BadShotError as error:
            failures.append(str(error))
            continue
        _write(model, prediction, ledger, name, file)
        print(out / name)
    if failures:
        raise ShotflowError("\n  ".join(["some shots were not predicted:", *failures]))
