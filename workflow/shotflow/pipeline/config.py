"""The config of a run: its studies and archives, each checked by its own task."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import NonNegativeInt

from shotflow.config.base import Frozen, Name, check
from shotflow.config.load import absolute, anchor, expand_study, merge, read_yaml
from shotflow.errors import ShotflowError
from shotflow.locations import ROOT
from shotflow.state.config import Archive
from shotflow.tasks import AnyStudy


class Config(Frozen):
    """The top level of a config file, and the keys of `snakemake --config`."""

    out: Path = Path("results")
    """The folder of the results."""
    preset: str | None = None
    """Run this preset, in place of `studies`."""
    data: str | None = None
    """Overrides `shots.data`, where there is one study."""
    budget: Literal["quick", "full"] = "quick"
    """`quick` fits a 2-core laptop; `full` is the papers' scale."""
    seed: NonNegativeInt | None = None
    """Overrides every study's `seed`."""
    studies: dict[Name, AnyStudy] = {}
    """The studies, by name."""
    archives: dict[Name, Archive] = {}
    """Archives to label, by name."""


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
            name: merge(expand_study(study, folder, budget), overrides)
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
