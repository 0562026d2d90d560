"""The stage that joins an archive's batches into its catalogue."""

import logging
from pathlib import Path

import pyarrow as pa
from pyarrow import compute, csv, parquet

from shotflow.files import atomic, sha256, write_text
from shotflow.folders import StudyFolder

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


def write_catalogue(parts: list[Path], out: Path) -> None:
    """The long tables pass through a batch at a time."""

    def tables(name: str) -> map:
        return map(parquet.read_table, (part / f"{name}.parquet" for part in parts))

    for name in ("shots", "h_modes", "events"):
        schema = parquet.read_schema(parts[0] / f"{name}.parquet")
        with atomic(out / f"{name}.parquet") as file, parquet.ParquetWriter(file, schema) as writer:
            for table in tables(name):
                writer.write_table(table)

    schema = SCHEMAS["intervals"].append(pa.field("labelled_by", TEXT))
    with atomic(out / "intervals.csv") as file:
        with csv.CSVWriter(file, schema) as writer:
            for table in map(_for_people, tables("intervals")):
                writer.write_table(
                    table.append_column("labelled_by", pa.repeat("model", len(table)))
                )
        write_text(StudyFolder(out).intervals_hash, sha256(file))

    shots = pa.concat_tables(tables("shots"))
    waiting = shots.filter(compute.invert(shots["has_labels"])).sort_by("confidence")
    suspects = pa.concat_tables(tables("suspect_labels"))
    longest_first = compute.sort_indices(compute.subtract(suspects["start"], suspects["end"]))
    for name, table in (
        ("label_next", waiting.select(["shot", "confidence", "outside_training"])),
        ("suspect_labels", suspects.take(longest_first)),
    ):
        with atomic(out / f"{name}.csv") as file:
            csv.write_csv(_for_people(table), file)
    failed, unlike = (compute.count(shots[name]) for name in ("error", "unlike_training"))
    logger.info(f"{failed} of {len(shots)} shots could not be labelled")
    logger.info(f"{unlike} are unlike the model's training shots, and are left out of the totals")
