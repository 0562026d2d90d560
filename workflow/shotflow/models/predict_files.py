"""Predict raw files and write the results as CSV."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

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

logger = logging.getLogger(__name__)


def write_columns(path: Path, columns: dict[str, Array]) -> None:
    """Missing values are left empty. Names and classes are plain words, so need no quotes."""
    columns = columns | {"time": columns["time"].round(9)}
    table = pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})
    with atomic(path) as partial:
        options = csv.WriteOptions(quoting_style="none", quoting_header="none")
        csv.write_csv(table, partial, options)


def _outputs(model: Model, out: Path, name: str) -> dict[str, Path]:
    tables = (*model.TABLES, "flags")
    return {"prediction": out / name} | {table: out / table / name for table in tables}


def _write(model: Model, prediction: Prediction, ledger: Ledger, name: str, file: Path) -> None:
    outputs = _outputs(model, ledger.folder, name)
    with ledger.writing(outputs["prediction"], file) as partial:
        write_columns(partial, prediction.columns)
    for table, columns in model.tables(prediction).items():
        with ledger.writing(outputs[table], file) as partial:
            write_csv(partial, columns)
    keys = ("signal", "reason", "start", "end")
    with ledger.writing(outputs["flags"], file) as partial:
        write_csv(partial, {k: [flag[k] for flag in prediction.flags] for k in keys})
    if prediction.flags:
        first, count = describe_flag(prediction.flags[0]), len(prediction.flags)
        logger.warning(f"{name}: {first} (1 of {count} in flags/{name})")


def predict_files(
    model: Model, files: list[Path], out: Path, on_written: Callable[[Path], object] = logger.info
) -> None:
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
        on_written(out / name)
    if failures:
        raise ShotflowError("\n  ".join(["some shots were not predicted:", *failures]))
