"""Snakemake's command line for a run of the shipped workflow, inside the results folder."""

import re
from collections.abc import Sequence
from pathlib import Path

from shotflow.config.load import absolute
from shotflow.locations import PROFILES, ROOT

PATH_OPTIONS = ("--report", "--profile", "--workflow-profile", "--conda-prefix")
# How the options begin that ask for Snakemake's own output, or that run no jobs.
OUTPUT_OPTIONS = (
    *("--dry", "--dag", "--d3dag", "--rulegraph", "--filegraph", "--summary", "--detailed-summary"),
    *("--list", "--lint", "--print", "--report", "--archive", "--containerize", "--generate"),
    *("--verbose", "--debug", "--quiet", "--logger", "--show-failed-logs", "--help", "--version"),
    *("--delete", "--cleanup", "--unlock", "--touch", "--conda-create", "--conda-cleanup"),
)
# The same as single letters, which may follow other flags, as in -Fn.
OUTPUT_FLAGS = re.compile(r"-[Ffk]*[npqlhvtSD]")


def asks_for_output(extra: Sequence[str]) -> bool:
    """Whether the user wants to see what Snakemake prints, and not a progress display."""
    return any(word.startswith(OUTPUT_OPTIONS) or OUTPUT_FLAGS.match(word) for word in extra)


def _from_here(extra: Sequence[str]) -> list[str]:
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


def snakemake_arguments(config_file: Path, out: Path, extra: Sequence[str]) -> list[str]:
    words = _from_here(extra)
    arguments = ["--configfile", str(config_file)]
    if "--workflow-profile" not in words:
        arguments += ["--workflow-profile", str(PROFILES / "default")]
        if not any(word.startswith(("-c", "-j", "--cores")) for word in words):
            arguments += ["--cores", "all"]
    return [*arguments, "--snakefile", str(ROOT / "Snakefile"), "--directory", str(out), *words]
