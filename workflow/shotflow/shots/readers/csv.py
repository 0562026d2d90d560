"""Delimited text or a worksheet, a column a signal."""

import mmap
import os
import re
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from shotflow.errors import BadShotError
from shotflow.shots.clocks.date_times import date_times, is_date_time
from shotflow.shots.limits import MAX_FILE_BYTES
from shotflow.shots.reader import Raw
from shotflow.shots.reading.arrays import from_arrow
from shotflow.shots.reading.column_reader import ColumnReader
from shotflow.shots.text.table import MISSING, NUMERIC, Row, number, open_table
from shotflow.shots.text.table_files import Text

THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(\.\d{3})+")


def _owned_by_arrow(text: Text, path: Path) -> pa.NativeFile:
    """An Arrow thread that frees Python's own memory as Python exits aborts the process."""
    if isinstance(text, mmap.mmap):  # it is the file as it stands
        return pa.memory_map(os.fsencode(path))
    copy = pa.allocate_buffer(len(text))
    memoryview(copy).cast("B")[:] = text
    return pa.BufferReader(copy)


class CsvReader(ColumnReader):
    """Regular files are parsed at once. Others go row by row, which can say what is wrong."""

    def open(self) -> None:
        self.header = self.table = open_table(self.path, self.wanted, limit=MAX_FILE_BYTES)
        self.sample = list(islice(self.table.rows(), 50))
        if not self.sample:
            raise BadShotError("the file has a header and no rows")
        # Semicolons come from the locales that write 1050 as 1.050.
        cells = [cell for _, row in self.sample for cell in row if NUMERIC.fullmatch(cell)]
        marked = [cell for cell in cells if "." in cell or "," in cell]
        if self.table.delimiter == ";" and marked and all(map(THOUSANDS.fullmatch, marked)):
            raise BadShotError(
                f"the point in {marked[0]!r} may separate thousands or decimals: "
                "save the file without thousands separators, or with commas between cells"
            )
        self.columns: dict[int, Raw] = {}

    def is_dated_clock(self, at: int) -> bool:
        return len({cells[at] for _, cells in self.sample[:2] if is_date_time(cells[at])}) == 2

    def _decimal(self, rows: list[Row]) -> str:
        return self.table.decimal_mark(cell for _, cells in rows for cell in cells)

    def _convert(self, rows: list[Row], at: int, decimal: str) -> Raw:
        try:
            return Raw(np.array([number(cells[at], decimal, line) for line, cells in rows]))
        except BadShotError as error:
            return Raw(np.array([cells[at][:80] for _, cells in rows]), fault=str(error))

    def _at_once(self, positions: list[int]) -> None:
        decimal = self._decimal(self.sample)
        faults = {at: self._convert(self.sample, at, decimal).fault for at in positions}
        types = {str(at): pa.string() if faults[at] else pa.float64() for at in positions}
        names = [str(at) for at in range(len(self.table.names))]
        parsed = csv.read_csv(
            _owned_by_arrow(self.table.text, self.path),
            csv.ReadOptions(skip_rows=self.table.skip, column_names=names),
            csv.ParseOptions(delimiter=self.table.delimiter),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=MISSING,
                decimal_point=decimal,
            ),
        )
        for at, column in zip(positions, parsed.columns, strict=True):
            values = np.array(column.to_pylist()) if faults[at] else from_arrow(column)
            self.columns[at] = Raw(values, fault=faults[at])

    def _load(self, positions: list[int]) -> None:
        # With spaces for a delimiter, padding would read as empty cells.
        if self.table.delimiter != " ":
            with suppress(pa.ArrowInvalid):
                return self._at_once(positions)
        rows = [(line, [cells[at] for at in positions]) for line, cells in self.table.rows()]
        decimal = self._decimal(self.sample + rows)
        for index, at in enumerate(positions):
            self.columns[at] = self._convert(rows, index, decimal)

    def column(self, at: int) -> Raw:
        if at not in self.columns:  # one pass takes all that will be asked for
            asked = [self.table.titles[at], *filter(None, map(self.find, self.wanted))]
            names = asked if self.wanted else self.names()
            positions = {at}
            for name in names:
                positions.update(self.table.positions(name))
                with suppress(BadShotError):  # `read` reports it for the signal that it spoils
                    if clock := self.clock_of(name):
                        positions.update(self.table.positions(clock))
            self._load(sorted(positions - self.columns.keys()))
        raw = replace(self.columns[at], unit=self.table.units[at])
        if raw.fault and any(is_date_time(cells[at]) for _, cells in self.sample):
            try:
                return Raw(date_times([cell.strip() for cell in raw.values.tolist()]), raw.unit)
            except BadShotError as error:
                return replace(raw, fault=str(error))
        return raw


READER = CsvReader
