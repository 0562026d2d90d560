"""Delimited text, a column a signal."""

import re
from contextlib import suppress
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import csv

from shotflow.errors import BadShotError
from shotflow.shots.arrays import from_arrow
from shotflow.shots.limits import check_bytes
from shotflow.shots.reader import Raw, Reader, usual_clock
from shotflow.shots.shot import Array
from shotflow.shots.table import MISSING, NUMERIC, Row, number, open_table

# Loading Numba takes as long as it saves on about this many bytes, so small jobs go without.
COMPILED_FROM = 100 * 2**20
THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(\.\d{3})+")


class CsvReader(Reader):
    """Regular files are parsed at once. Others go row by row, which can say what is wrong."""

    parsed_bytes = 0  # by this process

    def open(self) -> None:
        check_bytes(self.path)
        self.table = open_table(self.path, self.wanted)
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
        self.columns: dict[int, tuple[Array, str | None]] = {}

    def names(self) -> list[str]:
        names = self.table.names
        return [
            name if names.count(name) == 1 else heading
            for name, heading in zip(names, self.table.headings, strict=True)
            if name
        ]

    def find(self, name: str) -> str | None:
        if (at := self.table.column(name)) is None:
            return None
        return self.table.names[at] if self.table.names[at] in self.names() else name

    def _decimal(self, rows: list[Row]) -> str:
        return self.table.decimal_mark(cell for _, cells in rows for cell in cells)

    def _convert(self, rows: list[Row], at: int, decimal: str) -> tuple[Array, str | None]:
        try:
            return np.array([number(cells[at], decimal, line) for line, cells in rows]), None
        except BadShotError as error:
            return np.array([cells[at][:80] for _, cells in rows]), str(error)

    def _at_once(self, positions: list[int]) -> None:
        decimal = self._decimal(self.sample)
        faults = {at: self._convert(self.sample, at, decimal)[1] for at in positions}
        CsvReader.parsed_bytes += self.path.stat().st_size
        if self.parsed_bytes > COMPILED_FROM and not any(faults.values()):
            from shotflow.shots.plain_numbers import parse

            if (rows := parse(self.table, positions, decimal)) is not None:
                self.columns |= {at: (row, None) for at, row in zip(positions, rows, strict=True)}
                return
        types = {str(at): pa.string() if faults[at] else pa.float64() for at in positions}
        names = [str(at) for at in range(len(self.table.names))]
        parsed = csv.read_csv(
            self.path,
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
            self.columns[at] = values, faults[at]

    def _load(self, positions: list[int]) -> None:
        # With spaces for a delimiter, padding would read as empty cells.
        if self.table.delimiter != " ":
            with suppress(pa.ArrowInvalid):
                return self._at_once(positions)
        rows = [(line, [cells[at] for at in positions]) for line, cells in self.table.rows()]
        decimal = self._decimal(self.sample + rows)
        for index, at in enumerate(positions):
            self.columns[at] = self._convert(rows, index, decimal)

    def read(self, name: str) -> Raw:
        at = self.table.column(name)
        assert at is not None
        names = self.names()
        if at not in self.columns:  # one pass takes all that will be asked for
            asked = [name, *filter(self.find, self.wanted or names)]
            clocks = filter(None, [usual_clock(self.find(one) or one, names) for one in asked])
            positions = {self.table.column(one) for one in (*asked, *clocks)}
            self._load([at for at in positions if at is not None])
        values, fault = self.columns[at]
        return Raw(values, self.table.units[at], usual_clock(name, names), fault=fault)


READER = CsvReader
