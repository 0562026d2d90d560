"""The stated limits on input, each checked before the work that it guards."""

import math
from collections.abc import Sequence
from pathlib import Path

from shotflow.errors import BadShotError

MAX_VALUES = 100_000_000  # in one array: 50 s at 2 MHz
MAX_FILE_BYTES = 2 * 2**30  # of a file that is parsed whole: text, MAT
MAX_TABLE_BYTES = 64 * 2**20  # of a shot sheet or label table
MAX_UNPACKED_BYTES = 2**30  # of a gzip file, which is held in memory
MAX_WORKBOOK_BYTES = 256 * 2**20  # of the XML in an xlsx file, which is slow to parse
MAX_DOWNLOAD_BYTES = 16 * 2**30
MAX_SHOTS = 200_000


def check_shape(name: str, shape: Sequence[int]) -> None:
    if (count := math.prod(shape)) > MAX_VALUES:
        raise BadShotError(
            f"{name} holds {count:,} values, and the limit is {MAX_VALUES:,}: "
            "cut or decimate it first"
        )


def check_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> None:
    if (size := path.stat().st_size) > limit:
        raise BadShotError(
            f"the file has {size / 2**20:,.0f} MiB, and the limit is {limit / 2**20:,.0f} MiB: "
            "split it"
        )
