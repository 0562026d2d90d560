"""A table that compares studies."""

from collections import Counter
from typing import Any

import pandas as pd

from shotflow.errors import ShotflowError
from shotflow.study_results import Results


def _row(results: Results) -> dict[str, Any]:
    metrics, score = results.metrics, results.task.score
    baselines = results.scores[score.key].drop("model").dropna()
    baselines = baselines.sort_values(ascending=not score.higher_is_better)
    return {
        "task": metrics["task"],
        "simulated": metrics["simulated"],
        "metric": f"{results.held_out} {score.key}",
        "score": results.scores.at["model", score.key],
        "best_baseline": next(iter(baselines.index), None),
        "baseline_score": next(iter(baselines), None),
        "family": metrics["model"]["family"],
        "weights": metrics["model"]["weights"],
        "train_shots": metrics["shots"].get("train", 0),
        "test_shots": len(results.test_shots),
    }


def comparison_table(studies: list[Results]) -> pd.DataFrame:
    """Studies that share a name go by their folders."""
    if not studies:
        raise ShotflowError("give the studies to compare, or the folder that holds them")
    uses = Counter(results.name for results in studies)
    names = [str(one.folder) if uses[one.name] > 1 else one.name for one in studies]
    table = pd.DataFrame(map(_row, studies), pd.Index(names, name="study"))
    numbers: dict[frozenset[str], int] = {}
    test_sets = [frozenset(results.test_shots) for results in studies]
    table["test_set"] = [numbers.setdefault(shots, len(numbers) + 1) for shots in test_sets]
    return table
