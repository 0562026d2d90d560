"""Narrow what `shotflow.run` is given to a config of one study."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from shotflow.config.base import require_known
from shotflow.config.load import anchor, preset_names, read_yaml
from shotflow.errors import ShotflowError
from shotflow.pipeline.config import Config
from shotflow.shots.names import safe_name


def _name_of_bare_study(values: Mapping[str, Any], file: Path | None) -> str:
    if isinstance(preset := values.get("preset"), str):
        return preset
    return safe_name(file.stem) if file else "study"


def config_of_one_study(
    config: str | PathLike[str] | Mapping[str, Any] | None, preset: str | None, study: str | None
) -> tuple[dict[str, Any], Path | None]:
    """The config with absolute paths, and the file that it came from."""
    if (config is None) == (preset is None):
        raise ShotflowError(f"give either a config or a preset: {', '.join(preset_names())}")
    file = None
    values: dict[str, Any]
    if config is None:
        values = {"preset": preset}
    elif isinstance(config, Mapping):
        values = anchor(config, Path())
    else:
        file = Path(config).expanduser()
        values = anchor(read_yaml(file), file.parent)

    studies = values.get("studies")
    if studies is None or values.get("preset"):
        run_keys = Config.model_fields.keys() - {"preset"}
        own = {key: value for key, value in values.items() if key not in run_keys}
        studies = {study or _name_of_bare_study(own, file): own} if own else {}
        values = {key: value for key, value in values.items() if key in run_keys}
    if not isinstance(studies, Mapping) or not studies:
        raise ShotflowError("the config has no study: give `studies`, each under its name")
    names = {str(name): name for name in studies}
    if study is None and len(names) > 1:
        raise ShotflowError(
            f"the config has the studies {', '.join(names)}: choose one with study=NAME"
        )
    chosen = study or next(iter(names))
    require_known("study", [chosen], names)
    return values | {"studies": {chosen: studies[names[chosen]]}, "archives": {}}, file
