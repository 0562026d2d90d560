"""From YAML and presets to a study's settings, with absolute paths."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from shotflow.config.models import is_own_family
from shotflow.decoding import decode
from shotflow.errors import ShotflowError
from shotflow.locations import PRESETS
from shotflow.plugins import suggestion

PATHS = ("data", "sheet", "start_from", "model", "table")
# The keys under these are the user's own words, so none of them is a path.
USERS_OWN_KEYS = ("params", "codes", "space")
# A study replaces these whole: a preset's leftover entries would change their meaning.
REPLACED = ("codes", "space")
# Under these, null removes the preset's entry.
REMOVABLE = ("inputs", "targets", "models", "heating", "params")


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise ShotflowError(f"line {key.start_mark.line + 1} repeats the key {key.value!r}")
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        # Text pasted from a web page may be indented with no-break spaces.
        values = yaml.load(decode(path.read_bytes()).replace("\xa0", " "), _Loader)
    except (OSError, yaml.YAMLError, ShotflowError) as error:
        raise ShotflowError(f"cannot read {path}: {error}") from error
    if not isinstance(values, dict):
        raise ShotflowError(f"{path} must hold YAML keys and values")
    return values


def merge(base: Mapping[str, Any], override: Mapping[str, Any], under: str = "") -> dict[str, Any]:
    merged = dict(base)
    for key, value in override.items():
        if value is None and key in base and under in REMOVABLE:
            del merged[key]
        elif isinstance(value, Mapping) and isinstance(base.get(key), Mapping):
            merged[key] = value if key in REPLACED else merge(base[key], value, key)
        else:
            merged[key] = value
    return merged


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.yaml"))


def absolute(location: Any, folder: Path) -> Any:
    if not isinstance(location, str | Path | int) or "://" in str(location):
        return location
    return os.path.normpath(folder.absolute() / Path(str(location)).expanduser())


def anchor(values: Any, folder: Path) -> Any:
    """Make every path absolute, so that it means the same wherever a job runs."""
    if not isinstance(values, Mapping):
        return values
    anchored = {}
    for key, value in values.items():
        names_own_network = key == "family" and isinstance(value, str) and is_own_family(value)
        if key in PATHS or names_own_network:
            value = absolute(value, folder)
        anchored[key] = value if key in USERS_OWN_KEYS else anchor(value, folder)
    return anchored


def expand_study(study: Any, folder: Path, budget: str) -> Any:
    """Lay a study over its preset, and its budget's settings over both."""
    if not isinstance(study, Mapping):
        return study
    own = anchor(study, folder)
    names, budgets = own.pop("preset", None) or [], own.pop("budgets", None) or {}
    if unknown := set(budgets) - {"quick", "full"}:
        raise ShotflowError(f"budgets: unknown key {unknown.pop()!r}: choose from quick, full")
    base: dict[str, Any] = {}
    for name in names if isinstance(names, list) else [names]:
        if not (file := PRESETS / f"{name}.yaml").is_file():
            raise ShotflowError(f"no preset {name!r}: {suggestion(str(name), preset_names())}")
        base = merge(base, expand_study(read_yaml(file), PRESETS, budget))
    return merge(merge(base, own), budgets.get(budget) or {})
