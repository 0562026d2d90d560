"""Find code by name: our own, an installed package's, or that in a file of the user's."""

import difflib
import pkgutil
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from shotflow.errors import ShotflowError


def suggestion(word: str, known: list[str]) -> str:
    """The end of a message about an unknown name."""
    by_case = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_case, n=1)
    if close:
        return f"did you mean {by_case[close[0]]!r}?"
    return f"choose from {', '.join(known[:40])}{', ...' if len(known) > 40 else ''}"


def installed(group: str, name: str, own: list[str]) -> Any:
    """Load the entry point `name`. The error for an unknown one also offers the `own` names."""
    from importlib.metadata import entry_points

    offered = entry_points(group=group)
    if name not in offered.names:
        known = sorted([*own, *offered.names])
        raise ShotflowError(f"{group} has no {name!r}: {suggestion(name, known)}")
    return offered[name].load()


def find(package: str, name: str, attribute: str) -> Any:
    """Take `attribute` of the module `name` in `package`, or else the entry point `name`.

    Entry points are in a group named like the package. Only installed packages can supply
    code here, so the name may come from anyone's saved model.
    """
    own = [module.name for module in pkgutil.iter_modules(import_module(package).__path__)]
    if name in own:
        return getattr(import_module(f"{package}.{name}"), attribute)
    return installed(package, name, own)


@cache  # by its text, so that a notebook sees an edit
def _run_as_module(file: Path, source: bytes) -> ModuleType:
    module = ModuleType(f"_shotflow_user_{file.stem}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module  # dataclasses and Pydantic look their module up
    exec(compile(source, file, "exec"), vars(module))
    return module


def from_file(reference: str) -> Any:
    """Run the file of `my_file.py:MyNet`, and take the name. The user must have named it."""
    path, _, name = reference.rpartition(":")
    file = Path(path).expanduser().absolute()
    if not file.is_file():
        raise ShotflowError(f"there is no file {file}, which should define {name}")
    names = vars(_run_as_module(file, file.read_bytes()))
    if name not in names:
        classes = [key for key, value in names.items() if isinstance(value, type)]
        raise ShotflowError(f"{file} defines no {name!r}: {suggestion(name, classes)}")
    return names[name]
