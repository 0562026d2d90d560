"""A pandas DataFrame, read as a Parquet file of the same table would be."""

from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyarrow import parquet

from shotflow.config.signals import Layout
from shotflow.shots.readers.parquet import ParquetReader
from shotflow.shots.reading.source import Source

if TYPE_CHECKING:
    import pandas as pd


def _as_arrow(column: "pd.Series") -> pa.Array:
    try:
        return pa.array(column, from_pandas=True)
    except pa.ArrowException:  # a column of mixed things must not spoil the others
        return pa.array(column.map(str))


def _as_table(frame: "pd.DataFrame") -> pa.Table:
    """A named index is a column. One with no name is the clock, unless it only counts the rows."""
    names = [str(name) for name in frame.columns]
    columns = [frame.iloc[:, at] for at in range(len(names))]
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is None and values.dtype.kind in "fmM":
            name = "time"
        if name is not None and str(name) not in names:
            names.append(str(name))
            columns.append(values.to_series())
    return pa.Table.from_arrays([_as_arrow(column) for column in columns], names)


def frame_source(frame: "pd.DataFrame", layout: Layout) -> Source:
    """The study's files may be no tables, so a column may also have its input's own name."""
    stream = pa.BufferOutputStream()
    parquet.write_table(_as_table(frame), stream, compression="none", use_dictionary=False)
    file: Any = pa.BufferReader(stream.getvalue())
    reader = ParquetReader(file)

    def if_there(path: str | None) -> str | None:
        return path if path and reader.find(path) else None

    inputs = {}
    for name, signal in layout.inputs.items():
        changes: dict[str, Any] = {"time": if_there(signal.time)}
        if not any(map(reader.find, signal.paths(name))) or signal.channel is not None:
            changes |= {"path": name, "aliases": (), "channel": None}
        inputs[name] = signal.model_copy(update=changes)
    settings = {
        "inputs": inputs,
        "shot": if_there(layout.shot),
        "time": if_there(layout.time),
        "time_unit": layout.time_unit or "s",
    }
    return Source(reader, layout.model_copy(update=settings))
