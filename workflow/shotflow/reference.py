"""Write the config reference from the settings' own models: `python -m shotflow.reference`."""

import json
import pkgutil
import re
import sys
import types
from importlib import import_module
from inspect import cleandoc
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from shotflow.config.base import Duration, Hertz, Seconds
from shotflow.files import plain
from shotflow.pipeline.config import Config
from shotflow.response.planning.schedule import Schedule
from shotflow.tasks import find_task, own_tasks
from shotflow.training.networks import family_class

INTRO = """# Config reference

`make reference` writes this page from the settings' models. Times and rates need units, as in
`800 us` or `200 kHz`. Paths in a config file are relative to that file, apart from the top-level
`out`. An unknown key is an error.
"""
WORDS = {str: "text", int: "integer", float: "number", bool: "true or false", Path: "path"}


def _kind(annotation: Any, found: list[type[BaseModel]]) -> str:
    """A type in words. Models that it mentions join `found`."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if annotation in (Duration, Seconds, Hertz):
        return "rate" if annotation == Hertz else "time"
    if origin is Annotated:
        return _kind(parts[0], found)
    if origin in (Union, types.UnionType):
        kinds = (_kind(part, found) for part in parts if part is not type(None))
        return " or ".join(dict.fromkeys(kinds))
    if origin is Literal:
        return ", ".join(f"`{part}`" for part in parts)
    if origin is dict:
        return f"map of {_kind(parts[1], found)}"
    if origin in (list, tuple):
        return f"list of {_kind(parts[0], found)}"
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        if annotation not in found:
            found.append(annotation)
        return f"[{annotation.__name__}](#{annotation.__name__.lower()})"
    return WORDS.get(annotation, "anything")


def _row(name: str, field: FieldInfo, found: list[type[BaseModel]]) -> str:
    annotation = field.rebuild_annotation()
    # Pydantic spreads a field's own metadata out, so a unit is known by its validator.
    for unit in (Hertz, Seconds):
        if get_args(unit)[-1] in field.metadata:
            annotation = unit
    default = "required"
    if not field.is_required():
        value = None if isinstance(field.default, BaseModel | dict) else plain(field.default)
        default = "" if value in (None, [], "") else f"`{json.dumps(value).replace(chr(34), '')}`"
    meaning = re.sub(r"\s+", " ", field.description or "")
    return f"| `{name}` | {_kind(annotation, found)} | {default} | {meaning} |"


def _table(model: type[BaseModel], found: list[type[BaseModel]], skip: Any = ()) -> list[str]:
    rows = [_row(name, f, found) for name, f in model.model_fields.items() if name not in skip]
    return ["| key | type | default | meaning |", "|---|---|---|---|", *rows, ""] if rows else []


def _sections(top: type[BaseModel], shown: list[type[BaseModel]]) -> list[str]:
    """`top` and the models under it that are not yet `shown`, which they then join."""
    position, lines = len(shown), []
    shown.append(top)
    while position < len(shown):
        model = shown[position]
        lines += [f"### {model.__name__}\n", cleandoc(model.__doc__ or "") + "\n"]
        inherited: list[str] = []
        if model.__base__ in shown and model.model_fields:
            base = model.__base__.__name__
            inherited = [key for key in model.model_fields if key not in model.__annotations__]
            if inherited:
                lines.append(f"It has the keys of [{base}](#{base.lower()}), and these.\n")
        lines += _table(model, shown, inherited)
        position += 1
    return lines


def _families(task: str) -> list[str]:
    package, lines, shown = f"{find_task(task).package}.models", [], dict[str, str]()
    for module in pkgutil.iter_modules(import_module(package).__path__):
        family = family_class(task, module.name)
        summary = (import_module(f"{package}.{module.name}").__doc__ or "").splitlines()[0]
        training = ", ".join(f"{key} {value}" for key, value in family.TRAINING.items())
        searched = ", ".join(f"`{name}`" for name in family.space(family.Params()))
        lines += [f"### {task}: `{module.name}`\n", summary, f"Training defaults: {training}."]
        fields = {name: repr(field) for name, field in family.Params.model_fields.items()}
        same = [name for name in fields if fields[name] in shown]
        if same:
            listed = ", ".join(f"`{name}`" for name in same)
            lines.append(f"It has {listed} as `{shown[fields[same[0]]]}` does.")
        lines += [f"Its search covers {searched}.\n", *_table(family.Params, [], same)]
        shown = dict.fromkeys(fields.values(), module.name) | shown
    return lines


def reference() -> str:
    shown: list[type[BaseModel]] = []
    parts = ["## A config file\n", *_sections(Config, shown)]
    for task in own_tasks():
        parts += [f"## The {task} task\n", *_sections(find_task(task).study_type, shown)]
        parts += _families(task)
    parts += ["## A schedule\n", *_sections(Schedule, shown)]
    return "\n".join([INTRO, *parts]).rstrip() + "\n"


if __name__ == "__main__":
    sys.stdout.write(reference())
