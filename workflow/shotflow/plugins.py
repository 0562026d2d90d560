"""Find a reader or a network by name: one of ours, or one from the user's own package."""

import difflib
import pkgutil
from importlib import import_module
from typing import Any

from shotflow.errors import ShotflowError


def suggestion(word: str, known: list[str]) -> str:
    """The end of a message about an unknown name."""
    by_case = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_case, n=1)
    if close:
        return f"did you mean {by_case[close[0]]!r}?"
    return f"choose from {', '.join(known[:40])}{', ...' if len(known) > 40 else ''}"


def find(package: str, name: str, attribute: str) -> Any:
    """Take `attribute` of the module `name` in `package`, or else the entry point `name`.

    Entry points are in a group named like the package. Only installed packages can supply
    code: a name in a config or a saved model never imports anything else.
    """
    own = [module.name for module in pkgutil.iter_modules(import_module(package).__path__)]
    if name in own:
        return getattr(import_module(f"{package}.{name}"), attribute)
    from importlib.metadata import entry_points

    installed = entry_points(group=package)
    if name in installed.names:
        return installed[name].load()
    raise ShotflowError(
        f"{package} has no {name!r}: {suggestion(name, sorted([*own, *installed.names]))}"
    )
