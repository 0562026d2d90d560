"""A table's file as UTF-8 text, whether it is plain, packed with gzip, or an Excel workbook."""

import csv
import gzip
import io
import mmap
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from shotflow.decoding import decode
from shotflow.errors import BadShotError
from shotflow.shots.limits import MAX_UNPACKED_BYTES, MAX_WORKBOOK_BYTES, check_bytes, check_shape

Text = bytes | mmap.mmap
"""UTF-8."""

HEAD_BYTES = 2**14
GZIP, ZIP = b"\x1f\x8b", b"PK\3\4"


def _too_large(limit: int) -> BadShotError:
    return BadShotError(f"the file unpacks to over the limit of {limit / 2**20:,.0f} MiB: split it")


def _unpacked(path: Path, limit: int) -> bytes:
    try:
        with gzip.open(path) as file:
            if file.seek(limit + 1) > limit:  # seeking measures it without holding it
                raise _too_large(limit)
            file.rewind()
            return file.read()
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise BadShotError(f"the gzip file is cut short or damaged ({error})") from None


def _sheet_text(sheet: Any) -> bytes:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut the table
    rows, width = [], 0
    for row in sheet.iter_rows(values_only=True):
        rows.append(["" if cell is None else " ".join(str(cell).split()) for cell in row])
        width = max(width, len(row))
        check_shape("the worksheet", [len(rows), width])
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    writer.writerows(row + [""] * (width - len(row)) for row in rows)
    return text.getvalue().encode()


def _worksheets(path: Path, limit: int) -> dict[str, Text]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > limit:
                raise _too_large(limit)
        # openpyxl warns of styles and charts that it leaves out.
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return {sheet.title: _sheet_text(sheet) for sheet in shown}
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError) as error:
        raise BadShotError(f"the file is damaged, or is not an xlsx workbook ({error})") from None


def _as_utf8(data: Text) -> Text:
    """A digitiser's large file is ASCII below its header, and that part is not copied in vain."""
    cut = data.find(b"\n", HEAD_BYTES) + 1
    if not cut or np.frombuffer(data, np.int8)[cut:].min(initial=1) <= 0:  # ASCII is 1 to 127
        cut = len(data)
    head = data[:cut]
    text = head if head.isascii() and b"\0" not in head else decode(head).encode()
    return data if text == head else b"".join([text, memoryview(data)[cut:]])


def table_texts(path: Path, limit: int) -> dict[str, Text]:
    """The text of each worksheet by its name. Other files have one text, with no name."""
    check_bytes(path, limit)
    if not path.stat().st_size:
        return {}
    with path.open("rb") as file:
        data: Text = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    if data[:4] == ZIP:
        return _worksheets(path, min(limit, MAX_WORKBOOK_BYTES))
    if data[:2] == GZIP:
        data = _unpacked(path, min(limit, MAX_UNPACKED_BYTES))
    data = _as_utf8(data)
    if b"\0" in data[:1000].partition(b"\n")[0]:
        raise BadShotError("the file is not text that can be read: save it as CSV UTF-8")
    return {"": data}
