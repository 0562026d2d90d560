"""The code and the libraries that a stage runs, so that a change reruns just the stages it touches.

They are found by following imports, those inside functions too. Nothing is imported to find them.
An import in a method of a task counts only where some of that code calls a method of its name.
"""

import sys
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from shotflow.files import digest
from shotflow.locations import PACKAGE
from shotflow.outline import WHOLE, Section, outline

# A new release of these changes no result.
PLUMBING = {
    *("filelock", "obstore", "platformdirs", "psutil", "pydantic", "pydantic_core", "requests"),
    *("safetensors", "snakemake", "tqdm", "typer", "yaml"),
}
# Any other name is looked up among all installed files, which is slow.
DISTRIBUTIONS = {"bs4": "beautifulsoup4", "imas": "imas-python", "sklearn": "scikit-learn"}


@dataclass(frozen=True)
class Code:
    hash: str
    libraries: dict[str, str | None]
    """The version of each, by the name that it is imported under."""


@dataclass(frozen=True)
class _Module:
    name: str
    """Empty for a file of the user's, which is run by its path."""
    file: Path


@cache
def library_version(name: str) -> str | None:
    """From the package's metadata, since importing torch takes seconds."""
    try:
        return metadata.version(DISTRIBUTIONS.get(name, name))
    except metadata.PackageNotFoundError:
        if not _top_folder(name):  # an extra that is not installed
            return None
        owners = metadata.packages_distributions().get(name, [])
        return " ".join(metadata.version(owner) for owner in sorted(owners)) or None


def _top_folder(name: str) -> Path | None:
    """Where a top-level package is. For a lone module, its file without the ending."""
    if name == "shotflow":
        return PACKAGE
    try:
        spec = find_spec(name)
    except ValueError:  # it was made in memory, as a notebook's __main__ is
        return None
    if spec and spec.submodule_search_locations:
        return Path(next(iter(spec.submodule_search_locations)))
    return Path(spec.origin).with_suffix("") if spec and spec.origin else None


@cache
def _modules_along(name: str) -> tuple[_Module, ...]:
    """All that importing a dotted name runs: each package's `__init__`, and then the module."""
    parts = name.split(".")
    top = _top_folder(parts[0])
    if top is None:
        return ()
    modules = []
    # shotflow's own `__init__` holds the version and the doors to the whole API. No stage runs it.
    first = 2 if parts[0] == "shotflow" else 1
    for count in range(first, len(parts) + 1):
        place = top.joinpath(*parts[1:count])
        for file in (place / "__init__.py", place.with_name(f"{place.name}.py")):
            if file.is_file():
                modules.append(_Module(".".join(parts[:count]), file))
                break
    return tuple(modules)


def _named_modules(name: str) -> list[_Module]:
    """A file, a module, a plug-in as `plugins.find` takes it, or with `*` all of a package's."""
    if name.endswith(".py"):
        return [_Module("", Path(name))] if Path(name).is_file() else []
    package, _, last = name.rpartition(".")
    own = _modules_along(name)
    if own and own[-1].name == name:
        return list(own)
    names = [p.module for p in metadata.entry_points(group=package) if last in ("*", p.name)]
    if last == "*":
        names += [f"{package}.{file.stem}" for file in own[-1].file.parent.glob("[!_]*.py")]
    return [module for found in names for module in _modules_along(found)]


def _absolute(name: str, importer: _Module) -> str:
    rest = name.lstrip(".")
    dots = len(name) - len(rest)
    if not dots:
        return name
    levels_up = dots - 1 if importer.file.name == "__init__.py" else dots
    parts = importer.name.split(".")
    return ".".join([*parts[: max(len(parts) - levels_up, 0)], rest])


@cache
def _outline(module: _Module) -> dict[str, Section]:
    return outline(module.file)


def _is_source(top: str, importer: _Module) -> bool:
    """Other people's code may import more of itself, or a module that nobody has installed."""
    importers_top = importer.name.partition(".")[0]
    if top in ("shotflow", importers_top):
        return True
    return importers_top != "shotflow" and library_version(top) is None


def _follow(names: tuple[str, ...]) -> tuple[list[str], set[str]]:
    """The hash of each section of code that these modules can run, and their libraries' names."""
    modules = {module for name in names for module in _named_modules(name)}
    counted: dict[tuple[_Module, str], Section] = {}
    calls = {WHOLE}
    libraries: set[str] = set()
    while True:
        new = {
            (module, name): section
            for module in modules
            for name, section in _outline(module).items()
            if name in calls and (module, name) not in counted
        }
        if not new:
            return sorted(section.hash for section in counted.values()), libraries
        counted |= new
        for (module, _), section in new.items():
            calls.update(section.calls)
            for imported in section.imports:
                imported = _absolute(imported, module)
                top = imported.partition(".")[0]
                if top in sys.stdlib_module_names or top in PLUMBING:
                    continue
                if _is_source(top, module):
                    modules.update(_modules_along(imported))
                else:
                    libraries.add(top)


@cache
def code_of(*names: str) -> Code:
    """Of these modules, plug-ins or files, and of all that they import."""
    hashes, libraries = _follow(names)
    return Code(digest(hashes), {name: library_version(name) for name in sorted(libraries)})


def source_hash(*names: str) -> str:
    """`code_of` without the libraries."""
    return digest(_follow(names)[0])


def forget() -> None:
    """Look at the files afresh, in a process that outlives an edit."""
    for cached in (code_of, _outline, _modules_along):
        cached.cache_clear()
