"""Parquet, a column a signal. A column's metadata may give its `units`."""

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from shotflow.shots.arrays import from_arrow, unit_of
from shotflow.shots.limits import check_shape
from shotflow.shots.reader import Raw, Reader, usual_clock


class ParquetReader(Reader):
    def open(self) -> None:
        self.file = parquet.ParquetFile(self.path)
        self.schema = self.file.schema_arrow

    def names(self) -> list[str]:
        return list(self.schema.names)

    def read(self, name: str) -> Raw:
        check_shape(name, [self.file.metadata.num_rows])
        column = self.file.read([name]).column(0)
        if pa.types.is_floating(column.type) or pa.types.is_integer(column.type):
            values = from_arrow(column.cast(pa.float64(), safe=False))
            values = values.astype(np.float32) if column.type == pa.float32() else values
        elif pa.types.is_temporal(column.type):
            values = column.to_numpy()
        else:
            values = np.array(["" if cell is None else cell for cell in column.to_pylist()])
        metadata = self.schema.field(name).metadata or {}
        unit = unit_of({key.decode(): value for key, value in metadata.items()})
        return Raw(values, unit, usual_clock(name, self.names()))

    def close(self) -> None:
        self.file.close()


READER = ParquetReader
