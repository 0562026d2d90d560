"""Cheap scikit-learn classifiers, under the same label delay as the network."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.tree import DecisionTreeClassifier

from shotflow.datasets.dataset import Dataset
from shotflow.shots.shot import Array
from shotflow.state.features import shot_features
from shotflow.state.network import described
from shotflow.state.recipe import LabelledShot, StateRecipe

MOST_ROWS = 100_000
LAGS = np.array([-8, -4, -2, -1, 1, 2, 4, 8])  # strides from the described instant


def _table(recipe: StateRecipe, shot: LabelledShot) -> tuple[Array, Array]:
    """Features and labels, a row a decision. The first columns are the inputs' own levels."""
    stride, index = recipe.stride, described(recipe, len(shot.inputs))
    inputs = np.pad(shot.inputs, ((0, recipe.delay + stride), (0, 0)), "edge")
    features = shot_features(inputs, stride, recipe.offline)
    made = (index + recipe.delay) // stride
    about = np.minimum(index // stride, made)
    level = inputs[: len(features) * stride].reshape(len(features), stride, -1).mean(1)
    latest = len(level) - 1 if recipe.offline else made[:, None]
    around = level[np.clip(about[:, None] + LAGS, 0, latest)] - level[about, None]
    parts = [level[about], around.reshape(len(index), -1), features[about], features[made]]
    return np.hstack(parts), shot.labels[index]


def baseline_rows(data: Dataset, seed: int) -> dict[str, dict[str, Array]]:
    """Each baseline's test rows, in the form that `score_rows` gives."""
    recipe = data.recipe
    thinning = 1 + sum(len(shot.inputs) for shot in data.train) // recipe.stride // MOST_ROWS
    tables = (_table(recipe, shot) for shot in data.train)
    kept = [(x[y >= 0][::thinning].copy(), y[y >= 0][::thinning]) for x, y in tables]
    features, labels = (np.concatenate(part) for part in zip(*kept, strict=True))
    trees = HistGradientBoostingClassifier(max_iter=60, early_stopping=False, random_state=seed)
    thresholds = DecisionTreeClassifier(max_leaf_nodes=8, random_state=seed)
    levels = slice(len(recipe.signals.inputs))
    times = [shot.time[described(recipe, len(shot.inputs))] for shot in data.test]
    rows = {}
    for name, model, used in (
        ("boosted_trees", trees, slice(None)),
        ("thresholds", thresholds, levels),
    ):
        model.fit(features[:, used], labels)
        truth, predicted = [], []
        for shot in data.test:
            x, y = _table(recipe, shot)
            # Boosted trees give two columns even if training had only one class.
            known = model.predict_proba(x[:, used])[:, : len(model.classes_)]
            probabilities = np.zeros((len(y), len(recipe.outputs)), np.float32)
            probabilities[:, model.classes_] = known
            predicted.append(probabilities)
            truth.append(y)
        rows[name] = {
            "counts": np.array([len(y) for y in truth]),
            "time": np.concatenate(times),
            "truth": np.concatenate(truth),
            "predicted": np.concatenate(predicted),
        }
    return rows
