"""The stage that joins an archive's batches into its catalogue."""

import logging
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
from pyarrow import compute, csv, parquet

from shotflow.files import atomic, sha256, write_text
from shotflow.state.archive_folder import ArchiveFolder

logger = logging.getLogger(__name__)

NUMBER, COUNT, TEXT = pa.float64(), pa.int64(), pa.string()
SPAN = {"shot": TEXT, "start": NUMBER, "end": NUMBER}
ELMS = {"elms": COUNT, "elm_frequency": NUMBER, "confidence": NUMBER}
TOTALS = {"h_mode_time": NUMBER, "lh_transitions": COUNT} | ELMS
SCHEMAS = {
    "shots": pa.schema(
        {"shot": TEXT, "duration": NUMBER}
        | TOTALS
        | {"has_labels": pa.bool_(), "outside_training": TEXT, "error": TEXT}
        | {"unanswered": NUMBER, "unlike_training": TEXT}
    ),
    "h_modes": pa.schema(SPAN | ELMS),
    "events": pa.schema({"shot": TEXT, "time": NUMBER, "event": TEXT, "confidence": NUMBER}),
    "intervals": pa.schema(SPAN | {"state": TEXT, "confidence": NUMBER}),
    "suspect_labels": pa.schema(SPAN | {"labelled": TEXT, "predicted": TEXT, "p_labelled": NUMBER}),
}
DIGITS = {"start": 9, "end": 9, "confidence": 3, "p_labelled": 3}


def _for_people(table: pa.Table) -> pa.Table:
    """Shot and class names are plain words, so no cell can act as a formula."""
    columns = {
        name: compute.round(table[name], DIGITS[name]) if name in DIGITS else table[name]
        for name in table.column_names
    }
    return pa.table(columns)


def _batches(parts: list[Path], name: str) -> Iterator[pa.Table]:
    """Each batch's part of a table. A long table need never be in memory whole."""
    for part in parts:
        yield parquet.read_table(part / f"{name}.parquet")


def _write_parquet(parts: list[Path], name: str, out: Path) -> None:
    schema = parquet.read_schema(parts[0] / f"{name}.parquet")
    with atomic(out / f"{name}.parquet") as file, parquet.ParquetWriter(file, schema) as writer:
        for table in _batches(parts, name):
            writer.write_table(table)


def _write_intervals(parts: list[Path], out: Path) -> None:
    schema = SCHEMAS["intervals"].append(pa.field("labelled_by", TEXT))
    with atomic(out / "intervals.csv") as file:
        with csv.CSVWriter(file, schema) as writer:
            for table in _batches(parts, "intervals"):
                authors = pa.repeat("model", len(table))
                writer.write_table(_for_people(table).append_column("labelled_by", authors))
        write_text(ArchiveFolder(out).intervals_hash, sha256(file))


def _write_csv(table: pa.Table, path: Path) -> None:
    with atomic(path) as file:
        csv.write_csv(_for_people(table), file)


def write_catalogue(parts: list[Path], out: Path) -> None:
    """Join the folders that `label_batch` wrote into the catalogue in `out`."""
    for name in ("shots", "h_modes", "events"):
        _write_parquet(parts, name, out)
    _write_intervals(parts, out)

    shots = pa.concat_tables(_batches(parts, "shots"))
    unlabelled = shots.filter(compute.invert(shots["has_labels"])).sort_by("confidence")
    label_next = unlabelled.select(["shot", "confidence", "outside_training"])
    _write_csv(label_next, out / "label_next.csv")

    suspects = pa.concat_tables(_batches(parts, "suspect_labels"))
    longest_first = compute.sort_indices(compute.subtract(suspects["start"], suspects["end"]))
    _write_csv(suspects.take(longest_first), out / "suspect_labels.csv")

    failed, unlike = compute.count(shots["error"]), compute.count(shots["unlike_training"])
    logger.info(f"{failed} of {len(shots)} shots could not be labelled")
    logger.info(f"{unlike} are unlike the model's training shots, and are left out of the totals")
