"""Which exhibits a study gets, in the report's order. Each is a file in an `exhibits` package."""

from pathlib import Path

from shotflow.config.study import Study
from shotflow.files import read_json
from shotflow.locations import PACKAGE
from shotflow.tasks import find_task

SHARED = ("input_worth", "data", "sweep", "learning_curves")


def exhibits_of(study: Study) -> dict[str, str | None]:
    """Each exhibit, with the experiment that it belongs to."""
    exhibits: dict[str, str | None] = dict.fromkeys(find_task(study.task).exhibits + SHARED)
    for experiment in study.experiments.chosen():
        for exhibit in study.experiments.EXHIBITS.get(experiment, (experiment,)):
            exhibits[exhibit] = experiment
    return exhibits


def exhibit_module(task: str, name: str) -> str:
    is_shared = (PACKAGE / "report" / "exhibits" / f"{name}.py").is_file()
    package = "shotflow.report" if is_shared else find_task(task).package
    return f"{package}.exhibits.{name}"


def read_caption(section: str) -> str:
    """An exhibit's caption, for `snakemake --report`. It is empty until the exhibit is drawn."""
    return str(read_json(Path(section))["caption"]) if Path(section).is_file() else ""
