"""The functions that `import shotflow` offers. Each imports what it needs, as that is slow."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from shotflow.errors import ShotflowError

if TYPE_CHECKING:
    import pandas as pd

    from shotflow.models.model import Model
    from shotflow.study_results import Results

AnyPath: TypeAlias = "str | PathLike[str]"


def run(
    config: AnyPath | Mapping[str, Any] | None = None,
    *,
    preset: str | None = None,
    study: str | None = None,
    data: AnyPath | None = None,
    out: AnyPath | None = None,
    budget: str | None = None,
    seed: int | None = None,
    cores: int | None = None,
    snakemake_args: Sequence[str] = (),
) -> Results:
    """Run one study from its raw shots to its report. Work that is up to date is not done again.

    Args:
        config: A YAML file, or a dict. Either holds a whole config or one study's own keys.
            Paths in a dict are relative to the working directory.
        preset: A study that ships with shotflow, in place of a config.
        study: The study to run, if the config has several. If the config is one study's own
            keys, this names it.
        data: The folder or URL of the raw files, in place of `shots.data`.
        out: The results folder, `results` by default. The study writes to `out/<its name>`.
        budget: "quick", which is the default, or "full".
        seed: The seed of the search and of training.
        cores: How many cores to use. The default is all of them.
        snakemake_args: Further arguments for Snakemake, such as `["--workflow-profile", "slurm"]`.

    Returns:
        The study's results, as `shotflow.open` gives them.

    Raises:
        ShotflowError: The config is wrong or the run failed. The message gives the cause.
    """
    from shotflow.pipeline.launch import run_workflow
    from shotflow.pipeline.one_study import config_of_one_study
    from shotflow.study_results import Results

    values, file = config_of_one_study(config, preset, study)
    if isinstance(snakemake_args, str):
        raise ShotflowError("give Snakemake's arguments as a list, such as ['--retries', '2']")
    extra = list(snakemake_args)
    if cores is not None:
        extra += ["--cores", str(cores)]
    resolved = run_workflow(
        values, data=data, out=out, budget=budget, seed=seed, snakemake_args=extra, read_from=file
    )
    ((name, ran),) = resolved.studies.items()
    return Results(resolved.out / name, ran.own_families)


def open(path: AnyPath, family: str | None = None) -> Results:
    """Open a finished study. Nothing in its folder is changed.

    Args:
        path: The study's folder, such as `results/compass-dalpha`.
        family: The model's network, as `my_file.py:MyNet`, if it is one of your own.
    """
    from shotflow.study_results import Results, studies_in

    first, *others = studies_in(Path(path))
    if others:
        names = ", ".join(folder.name for folder in (first, *others))
        raise ShotflowError(f"{path} holds the studies {names}: give one, such as {first}")
    return Results(first, [family] if family else [])


def load(path: AnyPath, trust_expressions: bool = False, family: str | None = None) -> Model:
    """Open a saved model.

    Args:
        path: A study's `model` folder, or the study's own folder.
        trust_expressions: Let an MDSplus server evaluate the model's paths that are TDI code.
        family: The model's network, as `my_file.py:MyNet`, if it is one of your own. No other
            file is ever run.
    """
    from shotflow.training.saved_model import load_model

    return load_model(path, [family] if family else [], trust_expressions)


def compare(*studies: AnyPath | Results | Iterable[AnyPath | Results]) -> pd.DataFrame:
    """Make a table of studies, with each one's score beside that of its best baseline.

    Args:
        *studies: Results, studies' folders, folders that hold several studies, or lists of these.

    Returns:
        A row for each study. Scores were measured on the same shots only where `test_set` is
        the same.
    """
    from shotflow.comparison import comparison_table
    from shotflow.study_results import Results, studies_in

    def opened(given: Any) -> list[Results]:
        if isinstance(given, Results):
            return [given]
        if isinstance(given, str | PathLike):
            return [Results(folder) for folder in studies_in(Path(given))]
        return [results for one in given for results in opened(one)]

    return comparison_table(opened(studies))
