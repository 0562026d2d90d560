"""Bayesian search in generations, with plain files for storage.

Each generation rebuilds an Optuna study from the earlier trials' results and seeds its sampler
from (seed, generation). The trials are then the same at any core count, after any kill, and
when more are asked for, and nothing needs a database or a lock.
"""

from pathlib import Path
from typing import Any

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from shotflow.config.models import ModelSettings, Range, Space
from shotflow.errors import ShotflowError
from shotflow.files import read_json, write_json
from shotflow.training.networks import family_class
from shotflow.training.settings import FORMAT_VERSION, final_settings


def _distribution(choice: Range | list[Any]) -> BaseDistribution:
    if isinstance(choice, list):
        return CategoricalDistribution(choice)
    if isinstance(choice.low, int) and isinstance(choice.high, int):
        return IntDistribution(choice.low, choice.high, choice.log)
    return FloatDistribution(choice.low, choice.high, choice.log)


def _holds(choice: Range | list[Any], value: Any) -> bool:
    return value in choice if isinstance(choice, list) else choice.low <= value <= choice.high


def search_space(task: str, model: ModelSettings) -> Space:
    """What a model's search covers. Every setting that it could try is checked."""
    params, training = final_settings(task, model, {})
    space = model.search.space
    if space is None:
        space = family_class(task, model.family).space(params)
        if model.start_from:  # the weights fix the network's shape
            space = {name: choice for name, choice in space.items() if hasattr(training, name)}
    for name, choice in space.items():  # a bad space fails now, not hours into the search
        if choice == []:
            raise ShotflowError(f"search.space.{name} lists no choices: give one or more")
        for value in choice if isinstance(choice, list) else (choice.low, choice.high):
            final_settings(task, model, {name: value})
    for settings in model.search.also:
        final_settings(task, model, settings)
    return space


def propose_trials(
    task: str, model: ModelSettings, seed: int, generation: int, trials: list[Path], out: Path
) -> None:
    """Write the settings of one generation's trials, given all earlier trials' folders."""
    space = search_space(task, model)
    distributions = {name: _distribution(choice) for name, choice in space.items()}

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(
        seed=(seed * 100_003 + generation) % 2**32,
        n_startup_trials=max(2, model.search.parallel),
        constant_liar=True,
    )
    study = optuna.create_study(sampler=sampler)
    for folder in trials:
        result = read_json(folder / "result.json")
        settings = result["params"] | result["training"] | result["proposed"]
        tried = {name: settings[name] for name in space if _holds(space[name], settings[name])}
        loss = result["validation_loss"]
        study.add_trial(
            optuna.trial.create_trial(
                params=tried,
                distributions={name: distributions[name] for name in tried},
                value=float("inf") if loss is None else loss,
            )
        )
    size = model.search.parallel
    proposals = [{}, *model.search.also][generation * size :][:size]
    while len(proposals) < size:
        proposals.append(study.ask(distributions).params)
    write_json(out, {"format_version": FORMAT_VERSION, "proposals": proposals, "space": space})
