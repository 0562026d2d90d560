"""A sweep as an Optuna study, for Optuna's own tables, plots and dashboard.

The study is rebuilt from the sweep's JSON files, which are all that the search itself reads.
"""

import json
import math
from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock
from optuna.trial import FrozenTrial, TrialState, create_trial

from shotflow.errors import ShotflowError
from shotflow.files import atomic, read_json
from shotflow.folders import CARD


def _as_param(value: Any) -> Any:
    """Optuna takes no list or mapping as a parameter's value."""
    return json.dumps(value) if isinstance(value, list | dict) else value


def _covering(searched: dict[str, Any] | list[Any] | None, tried: list[Any]) -> BaseDistribution:
    """A setting's range or choices, widened to all that was tried.

    Optuna refuses a value outside the distribution, as that of a configured trial may be.
    """
    if isinstance(searched, list):
        return CategoricalDistribution(list(dict.fromkeys(searched + tried)))
    kinds = {type(value) for value in tried}
    if not kinds <= {int, float}:
        return CategoricalDistribution(list(dict.fromkeys(tried)))
    values = [*tried, searched["low"], searched["high"]] if searched else tried
    low, high = min(values), max(values)
    log = searched is not None and searched["log"] and low > 0
    if all(isinstance(value, int) for value in values):
        return IntDistribution(low, high, log)
    return FloatDistribution(low, high, log)


def _settings(result: dict[str, Any]) -> dict[str, Any]:
    settings = result["params"] | result["training"] | result["proposed"]
    return {name: _as_param(value) for name, value in settings.items()}


def _trial(result: dict[str, Any], distributions: dict[str, BaseDistribution]) -> FrozenTrial:
    settings, failure = _settings(result), result["failure"]
    about = {"weights": result["weights"]}
    if failure:
        about["failure"] = failure
    return create_trial(
        state=TrialState.FAIL if failure else TrialState.COMPLETE,
        value=None if failure else result["validation_loss"],
        params={name: settings[name] for name in distributions},
        distributions=distributions,
        intermediate_values={
            check["step"]: math.nan if check["validation"] is None else check["validation"]
            for check in result["history"]
        },
        user_attrs=about,
    )


def rebuild_study(
    proposals: Path, trials: list[Path], storage: JournalStorage | None = None
) -> optuna.Study:
    """The study of these trials' folders. `proposals` is any generation's file."""
    results = [read_json(folder / "result.json") for folder in trials]
    space = read_json(proposals).get("space", {})  # version 0.1 did not record it
    varied = dict.fromkeys([*space, *(name for result in results for name in result["proposed"])])
    distributions = {
        name: _covering(space.get(name), [_settings(result)[name] for result in results])
        for name in varied
    }
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)  # it would announce a new study
    study = optuna.create_study(
        storage=storage, study_name=results[0]["model"], direction="minimize"
    )
    optuna.logging.set_verbosity(verbosity)
    study.set_user_attr("objective", "validation loss")
    study.set_user_attr("family", results[0]["family"])
    study.set_user_attr("space", space)
    cards = [folder / CARD for folder in trials if (folder / CARD).is_file()]
    if cards:  # a failed trial saves no model
        study.set_user_attr("simulated", read_json(cards[0])["recipe"]["simulated"])
    study.add_trials(_trial(result, distributions) for result in results)
    return study


def write_journal(proposals: Path, trials: list[Path], out: Path) -> None:
    """Write a sweep as a journal file, which `optuna.load_study` and optuna-dashboard read."""
    with atomic(out) as partial:
        lock = JournalFileOpenLock(str(partial))  # the default needs symbolic links
        rebuild_study(proposals, trials, JournalStorage(JournalFileBackend(str(partial), lock)))


def open_sweep(folder: str | Path) -> optuna.Study:
    """A model's sweep as an Optuna study in memory, so that changing it changes no file.

    Args:
        folder: The sweep's folder, such as `results/my-study/sweep/fast`. It needs no journal.
            While the sweep runs, the study ends before the first unfinished trial.
    """
    folder = Path(folder)
    trials: list[Path] = []
    while (folder / f"trial-{len(trials)}" / "result.json").is_file():
        trials.append(folder / f"trial-{len(trials)}")
    if not trials:
        raise ShotflowError(f"{folder} holds no finished trial: give a folder sweep/MODEL")
    return rebuild_study(folder / "generation-0.json", trials)
