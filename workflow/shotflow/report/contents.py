"""Which exhibits a study gets, in the report's order. Each is a file in an `exhibits` package."""

from pathlib import Path

from shotflow.config.study import Study
from shotflow.files import read_json
from shotflow.locations import PACKAGE

ALWAYS = {
    "state": ("scores", "confusion", "shots", "shot_scores", "reliability"),
    "response": ("scores", "regression", "shots", "shot_scores"),
}
SHARED = ("input_worth", "data", "sweep", "learning_curves")
# An experiment's one exhibit has its name, unless it has several.
SEVERAL = {
    "transitions": ("lh_transitions", "lh_rules", "elm_transitions", "transition_timing"),
    "scenarios": ("scenario_shots", "scenario_scores"),
    "comparison": ("comparison", "hyperparameters"),
}


def exhibits_of(study: Study) -> dict[str, str | None]:
    """Each exhibit, with the experiment that it belongs to."""
    exhibits: dict[str, str | None] = dict.fromkeys(ALWAYS[study.task] + SHARED)
    for experiment, _ in study.experiments.chosen():
        exhibits |= dict.fromkeys(SEVERAL.get(experiment, (experiment,)), experiment)
    return exhibits


def exhibit_module(task: str, name: str) -> str:
    package = task if (PACKAGE / task / "exhibits" / f"{name}.py").is_file() else "report"
    return f"shotflow.{package}.exhibits.{name}"


def read_caption(section: str) -> str:
    """An exhibit's caption, for `snakemake --report`. It is empty until the exhibit is drawn."""
    return str(read_json(Path(section))["caption"]) if Path(section).is_file() else ""
