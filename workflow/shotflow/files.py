"""Writes that a kill or a full disk cannot leave half done, and hashes."""

import hashlib
import json
import logging
import math
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

logger = logging.getLogger(__name__)

PARTIAL = ".shotflow-partial-"


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Give a name to write a file or folder under; it becomes `path` only when complete.

    A folder that stands in the way is renamed, since nothing here shows whose files it holds.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    token = uuid.uuid4().hex[:8]
    partial = path.with_name(f"{PARTIAL}{token}-{path.name}")
    try:
        yield partial
        if partial.is_dir() and path.exists() and (path.is_file() or any(path.iterdir())):
            kept = path.rename(path.with_name(f"{path.name}-kept-{token}"))
            logger.warning(f"{path} was there already, and is now kept as {kept}")
        partial.replace(path)
    finally:
        remove(partial)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def plain(value: Any) -> Any:
    """Turn models, paths and arrays into JSON's types, with null for what is not finite."""

    def finite(item: Any) -> Any:
        if isinstance(item, dict):
            return {key: finite(inner) for key, inner in item.items()}
        if isinstance(item, list):
            return [finite(inner) for inner in item]
        return None if isinstance(item, float) and not math.isfinite(item) else item

    return finite(to_jsonable_python(value, fallback=lambda array: array.tolist()))


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(plain(value), indent=1) + "\n")


def without_secrets(value: Any) -> Any:
    """`plain`, with each URL's user, password and query left out, for a file that gets shared."""
    text = re.sub(r'"(\w+://)(?:[^/"\s]*@)?([^?"\s]*)[^"\s]*"', r'"\1\2"', json.dumps(plain(value)))
    return json.loads(text)


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def digest(*values: Any) -> str:
    """A short hash of anything that JSON can hold."""
    text = json.dumps(to_jsonable_python(values, fallback=lambda array: array.tolist()))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
