"""Parquet, a column a signal. A column's metadata or its heading may give its unit."""

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from shotflow.errors import BadShotError
from shotflow.shots.clocks.date_times import date_times, is_date_time
from shotflow.shots.limits import check_shape
from shotflow.shots.reader import Raw
from shotflow.shots.reading.arrays import from_arrow, unit_of
from shotflow.shots.reading.column_reader import ColumnReader
from shotflow.shots.text.header import Header, name_and_unit

LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType)


def _unit(field: pa.Field) -> str | None:
    metadata = {key.decode(errors="replace"): one for key, one in (field.metadata or {}).items()}
    return unit_of(metadata) or name_and_unit(field.name).unit


def _text(column: pa.ChunkedArray) -> Raw:
    cells = ["" if cell is None else cell for cell in column.to_pylist()]
    if isinstance(first := next(filter(None, cells), ""), str) and is_date_time(first):
        try:
            return Raw(date_times(cells))
        except BadShotError as error:
            return Raw(np.array(cells), fault=str(error))
    return Raw(np.array(cells))


def _values(column: pa.ChunkedArray) -> Raw:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if len(column) == 1 and isinstance(column.type, LISTS):  # one row holds the whole shot
        return _values(pa.chunked_array([column.combine_chunks().flatten()]))
    kind = column.type
    if column.null_count == len(column):
        return Raw(np.full(len(column), np.nan))
    if pa.types.is_floating(kind) or pa.types.is_integer(kind) or pa.types.is_boolean(kind):
        values = from_arrow(column.cast(pa.float64(), safe=False))
        return Raw(values.astype(np.float32) if kind == pa.float32() else values)
    if pa.types.is_decimal(kind):  # through text, since the direct cast rounds twice
        return Raw(from_arrow(column.cast(pa.string()).cast(pa.float64())))
    if pa.types.is_time(kind):
        return _text(column.cast(pa.string()))
    if pa.types.is_temporal(kind):
        return Raw(column.to_numpy())
    if pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        return Raw(np.full(len(column), ""), fault=f"it holds {kind}, not one number a row")
    return _text(column)


class ParquetReader(ColumnReader):
    def open(self) -> None:
        self.file = parquet.ParquetFile(self.path)
        self.schema = self.file.schema_arrow
        self.header = Header(list(self.schema.names), list(map(_unit, self.schema)))

    def is_dated_clock(self, at: int) -> bool:
        is_dated = pa.types.is_timestamp(self.schema.field(at).type)
        return bool(is_dated and len(set(self.column(at).values[:2])) == 2)

    def column(self, at: int) -> Raw:
        check_shape(self.header.headings[at], [self.file.metadata.num_rows])
        name = self.header.headings[at]
        table = self.file.read([name], use_threads=False)
        repeat = self.header.headings[:at].count(name)  # several columns may have one name
        raw = _values(table.column(table.schema.get_all_field_indices(name)[repeat]))
        return Raw(raw.values, self.header.units[at], fault=raw.fault)

    def close(self) -> None:
        self.file.close()


READER = ParquetReader
