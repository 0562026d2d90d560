"""A compiled parser for tables that hold nothing but plain numbers, as digitisers write them.

It is about three times as fast as Arrow's general parser on one core. It gives up at the first
cell that it cannot read exactly, and Arrow then reads the file.
"""

import re

import numpy as np
from numba import njit, uint64

from shotflow.shots.shot import Array
from shotflow.shots.text.table import Table

POWERS = np.array([float(10**power) for power in range(23)])  # the exact ones
NEWLINE, RETURN, QUOTE, PLUS, MINUS, ZERO, LOWER_E = b'\n\r"+-0e'


@njit(cache=True, nogil=True, error_model="numpy")
def _parse(text: Array, delimiter: int, decimal: int, slots: Array, kept: int) -> Array:
    """`text` ends in a newline, which stops every loop. `slots` gives each column's row, or -1."""

    # Inner functions are inlined; outer ones would count references to `text` at each call.
    def byte(at: int) -> int:
        return text[uint64(at)]  # an unsigned index skips the check for a negative one

    def digits(at: int, value: int) -> tuple[int, int]:
        while uint64(byte(at) - ZERO) < 10:
            value, at = value * 10 + (byte(at) - ZERO), at + 1
        return at, value

    rows = 0
    for index in range(len(text)):
        rows += byte(index) == NEWLINE
    out, at = np.empty((kept, rows)), 0
    for row in range(rows):
        for column in range(len(slots)):
            if slots[column] < 0:
                while byte(at) != delimiter and byte(at) > RETURN and byte(at) != QUOTE:
                    at += 1
            else:
                negative = byte(at) == MINUS
                first = at + negative
                at, mantissa = digits(first, 0)
                count, power = at - first, 0
                if byte(at) == decimal:
                    point = at + 1
                    at, mantissa = digits(point, mantissa)
                    count, power = count + at - point, point - at
                if byte(at) | 32 == LOWER_E:
                    down = byte(at + 1) == MINUS
                    start = at + 1 + (down or byte(at + 1) == PLUS)
                    at, exponent = digits(start, 0)
                    power += (-exponent if down else exponent) if 0 < at - start < 4 else 99
                # Within these bounds both numbers are exact floats, so the result rounds right.
                if count > 18 or mantissa > 2**53 or abs(power) > 22:
                    return out[:0]
                scale = POWERS[uint64(abs(power))]
                value = mantissa / scale if power <= 0 else mantissa * scale
                if count == 0:
                    if negative or at > first:
                        return out[:0]
                    value = np.nan
                out[uint64(slots[column]), uint64(row)] = value * (1 - 2 * negative)
            last = column == len(slots) - 1
            if last and byte(at) == RETURN:
                at += 1
            if byte(at) != (NEWLINE if last else delimiter):
                return out[:0]
            at += 1
    return out


def parse(table: Table, positions: list[int], decimal: str) -> Array | None:
    """A row for each of these columns, or None if the table is not plain."""
    header = re.match(rb"(?:[^\r\n]*+(?:\r\n?+|\n)){%d}" % table.skip, table.text)
    if not header or table.text[-1] != NEWLINE or decimal == table.delimiter:
        return None
    slots = np.full(len(table.names), -1)
    slots[positions] = range(len(positions))
    text = np.frombuffer(table.text, np.uint8)[header.end() :]
    columns: Array = _parse(text, ord(table.delimiter), ord(decimal), slots, len(positions))
    return columns if len(columns) else None
