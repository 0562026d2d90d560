"""Each stage's function, and the command that a rule calls it with.

    python -m shotflow.pipeline.stages STAGE SETTINGS.json [--NAME VALUE...]...

The settings and the options together are the function's keyword arguments.
"""

import json
import sys
from importlib import import_module
from pathlib import Path
from typing import Any, get_origin, get_type_hints

from pydantic import validate_call

from shotflow.locations import PRESETS
from shotflow.process import run_as_process

STAGES = {
    "simulate_shots": "shotflow.simulate.write",
    "ingest_shots": "shotflow.shots.ingest",
    "build_dataset": "shotflow.training.data",
    "propose_trials": "shotflow.training.search",
    "run_trial": "shotflow.training.runs",
    "write_journal": "shotflow.training.journal",
    "fit_model": "shotflow.training.runs",
    "choose_model": "shotflow.evaluation.choose",
    "score_model": "shotflow.evaluation.evaluate",
    "fit_baselines": "shotflow.evaluation.baselines",
    "compute_metrics": "shotflow.evaluation.evaluate",
    "record_provenance": "shotflow.evaluation.record",
    "draw_exhibit": "shotflow.report.exhibit",
    "write_report": "shotflow.report.page",
    "label_batch": "shotflow.state.archive",
    "write_catalogue": "shotflow.state.catalogue",
}
# Settings name shipped sheets this way, so that they still hold after a reinstall elsewhere.
# The mark is `<presets>` with escapes that `json.dumps` never writes, so no user's text matches it.
PRESETS_MARK, PRESETS_JSON = r"\u003cpresets\u003e", json.dumps(str(PRESETS))[1:-1]


def call(stage: str, settings: Path, options: list[str]) -> None:
    function = getattr(import_module(STAGES[stage]), stage)
    types = get_type_hints(function)
    arguments: dict[str, Any] = json.loads(settings.read_text().replace(PRESETS_MARK, PRESETS_JSON))
    for word in options:
        if word.startswith("--") and word[2:] in types:
            name = word[2:]
            arguments[name] = []
        elif get_origin(types[name]) in (list, tuple):
            arguments[name].append(word)
        else:
            arguments[name] = word
    validate_call(function)(**arguments)


if __name__ == "__main__":
    run_as_process(lambda: call(sys.argv[1], Path(sys.argv[2]), sys.argv[3:]))
