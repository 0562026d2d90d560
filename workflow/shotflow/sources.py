"""A hash of the source that a stage runs, so that an edit reruns just the stages it touches."""

import hashlib
import re
from functools import cache
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

from shotflow.locations import PACKAGE

IMPORT = re.compile(r"^\s*from (shotflow[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def _file(module: str) -> Path:
    return PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")


@cache
def _imports(file: Path) -> tuple[Path, ...]:
    modules = [
        name
        for module, names in IMPORT.findall(file.read_text(encoding="utf-8"))
        for name in (module, *(f"{module}.{part}" for part in re.findall(r"\w+", names)))
    ]
    return tuple(
        path for module in modules if module != "shotflow" and (path := _file(module)).is_file()
    )


def _roots(module: str) -> list[Path]:
    """A name may end in `*`, or stand for a plug-in, as `plugins.find` takes it."""
    package, _, name = module.rpartition(".")
    own = sorted(_file(package).with_suffix("").glob(f"{name}.py"))
    if own and name != "*":
        return own
    specs = [find_spec(p.module) for p in entry_points(group=package) if name in ("*", p.name)]
    return own + [Path(spec.origin) for spec in specs if spec and spec.origin]


@cache
def source_hash(*modules: str) -> str:
    """Of these modules, and of all of this package that they import."""
    waiting = [file for module in modules for file in _roots(module)]
    found = set()
    while waiting:
        if (file := waiting.pop()) not in found:
            found.add(file)
            waiting += _imports(file)
    hashes = sorted(hashlib.sha256(file.read_bytes()).digest() for file in found)
    return hashlib.sha256(b"".join(hashes)).hexdigest()[:16]
