"""Start Snakemake on the shipped workflow, inside the results folder."""

import os
import sys
from pathlib import Path
from typing import Any, NoReturn

from shotflow.config.load import absolute, anchor, read_yaml, resolve
from shotflow.files import digest, write_json
from shotflow.folders import run_folder
from shotflow.locations import PROFILES, ROOT
from shotflow.pipeline.refusals import refuse_inputs_inside_outputs

PATH_OPTIONS = ("--report", "--profile", "--workflow-profile", "--conda-prefix")


def _from_here(extra: list[str]) -> list[str]:
    """Snakemake works in the results folder, but the user's paths are relative to their own."""
    words = list(extra)
    for at, word in enumerate(words[1:], 1):
        if words[at - 1] in PATH_OPTIONS and not word.startswith("-"):
            shipped = words[at - 1].endswith("profile") and not Path(word).exists()
            if shipped and (PROFILES / word).is_dir():
                words[at - 1 : at + 1] = "--workflow-profile", str(PROFILES / word)
            elif not shipped:
                words[at] = absolute(word, Path())
    return words


def launch(config: Path | None, overrides: dict[str, Any], extra: list[str] | None) -> NoReturn:
    """Become the Snakemake process, so that signals and the exit status are its own."""
    values = anchor(read_yaml(config), config.parent) if config else {}
    values |= anchor(overrides, Path())
    resolved = resolve(values)
    out = resolved.out.expanduser().absolute()
    if config:  # the workflow checks all other inputs, but sees only a copy of this one
        refuse_inputs_inside_outputs(resolved.model_copy(update={"out": out}), [config])
    values["out"] = "."
    settings = run_folder(out) / f"config-{digest(values)}.json"
    if not settings.exists():
        write_json(settings, values)
    words = _from_here(extra or [])
    defaults = {"--workflow-profile": str(PROFILES / "default"), "--cores": "all"}
    if "--workflow-profile" in words or any(word.startswith(("-c", "-j")) for word in words):
        del defaults["--cores"]
    command = [sys.executable, "-m", "snakemake", "--configfile", str(settings)]
    command += ["--snakefile", str(ROOT / "Snakefile"), "--directory", str(out)]
    command += [word for pair in defaults.items() if pair[0] not in words for word in pair]
    os.execv(sys.executable, command + words)
