"""From YAML and presets to a checked config with absolute paths."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from shotflow.config.base import check
from shotflow.config.study import Config
from shotflow.decoding import decode
from shotflow.errors import ShotflowError
from shotflow.locations import PRESETS, ROOT
from shotflow.plugins import suggestion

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
    paths = ("data", "sheet", "start_from", "model", "table")
    return {
        key: value
        if key in ("params", "codes", "space")
        else anchor(absolute(value, folder) if key in paths else value, folder)
        for key, value in values.items()
    }


def _expand(study: Any, folder: Path, budget: str) -> Any:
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
        base = merge(base, _expand(read_yaml(file), PRESETS, budget))
    return merge(merge(base, own), budgets.get(budget) or {})


def resolve(values: Mapping[str, Any], folder: Path = Path()) -> Config:
    """Check a config whose studies' paths are relative to `folder`.

    `out` and `data` are relative to the working directory, as they usually come from the
    command line. With no studies, preset or archives, the shipped config.yaml applies.
    """
    values = dict(values)
    if not any(values.get(key) for key in ("studies", "preset", "archives")):
        values, folder = read_yaml(ROOT / "config.yaml") | values, ROOT
    if preset := values.get("preset"):
        values |= {"studies": {preset: {"preset": preset}}, "archives": {}}
    overrides: dict[str, Any] = {} if values.get("seed") is None else {"seed": values["seed"]}
    if isinstance(studies := values.get("studies") or {}, Mapping):
        if values.get("data") is not None:
            if len(studies) != 1:
                raise ShotflowError("data needs one study: name a preset, or set each shots.data")
            overrides["shots"] = {"data": absolute(values["data"], Path())}
        budget = str(values.get("budget", "quick")).lower()
        values["studies"] = {
            name: merge(_expand(study, folder, budget), overrides)
            if isinstance(study, Mapping)
            else study
            for name, study in studies.items()
        }
    values["archives"] = anchor(values.get("archives") or {}, folder)
    return check(Config, values)


def load(path: Path | None = None, **overrides: Any) -> Config:
    """Read a config file, or the shipped one. Overrides that are None are not given."""
    given = {key: value for key, value in overrides.items() if value is not None}
    return resolve(read_yaml(path) | given, path.parent) if path else resolve(given)
