"""The stage that labels one batch of an archive with a saved model."""

import logging
from collections import defaultdict
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from shotflow.config.shots import Shots
from shotflow.config.signals import Layout
from shotflow.errors import BadShotError, ShotflowError
from shotflow.files import atomic
from shotflow.models.inert import refuse_expressions, with_label_table
from shotflow.shots.finding.listing import Entry, batches, list_shots
from shotflow.shots.ingest import read_entry
from shotflow.shots.shot import Shot
from shotflow.state.catalogue import SCHEMAS
from shotflow.state.model import StateModel
from shotflow.state.shot_tables import Tables, tabulate
from shotflow.state.task import read_state_card
from shotflow.training.networks import load_network

logger = logging.getLogger(__name__)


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
        return read_entry(entry, layout, truth=True, optional=optional)
    except ShotflowError as error:
        named_by_user = layout.labels and layout.labels.table
        if named_by_user and not isinstance(error, BadShotError):
            raise
        # Labels that cannot be read are no reason not to label.
        return read_entry(entry, layout, truth=False, optional=optional)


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
    read_state_card(model)  # refuses another task's model
    loaded = StateModel(*load_network(model, [family] if family else []))
    layout = with_label_table(loaded.recipe.signals, table)
    entries = list_shots(shots, layout=layout)
    if batch is not None:
        entries = batches(entries, shots.batch)[batch]
    tables: Tables = defaultdict(list)
    for entry in entries:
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
