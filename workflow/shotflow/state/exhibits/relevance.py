"""What delayed samples say about the label, which is how the paper chose its window."""

import numpy as np
import pandas as pd
from sklearn.feature_selection import f_classif, mutual_info_classif

from shotflow.datasets.windows import WindowPool
from shotflow.report.exhibit import Exhibit
from shotflow.report.style import legend_below, panels
from shotflow.state.exhibits import StateReportData

SAMPLES, DELAYS = 8000, 17


def make(results: StateReportData) -> Exhibit:
    experiment, recipe, shots = (
        results.study.experiments.relevance,
        results.recipe,
        results.data.train,
    )
    assert experiment
    longest = recipe.preprocessing.samples(experiment.longest)
    delays = np.unique(np.linspace(0, longest, DELAYS).round().astype(int))
    pool = WindowPool([np.flatnonzero(shot.labels >= 0) for shot in shots])
    # Without replacement: repeated points would fool the nearest-neighbour estimate.
    chosen = np.random.default_rng(0).permutation(len(pool))[:SAMPLES]
    places = list(zip(pool.shots[chosen], pool.positions[chosen], strict=True))
    labels = [shots[number].labels[at] for number, at in places]
    samples = np.array([shots[n].inputs.take(at - delays, 0, mode="clip") for n, at in places])
    figure, axes = panels(1, 2, 2.2)
    parts = []
    for column, name in enumerate(recipe.signals.inputs):
        values = samples[:, :, column].astype(np.float64)
        part = {
            "input": name,
            "delay (us)": 1e6 * delays / recipe.preprocessing.rate,
            "ANOVA F": f_classif(values, labels)[0],
            "mutual information (nats)": mutual_info_classif(values, labels, random_state=0),
        }
        for axis, key in zip(axes[0], list(part)[2:], strict=True):
            axis.plot(part["delay (us)"], part[key], ".-", label=name)
            axis.set(xlabel="delay of the sample (us)", ylabel=key)
        parts.append(pd.DataFrame(part))
    for axis in axes[0]:
        window = 1e6 * recipe.window / recipe.preprocessing.rate
        axis.axvline(window, color="grey", linestyle=":", label="window")
    legend_below(figure)
    caption = f"How much one past sample says about the label, on {len(labels)} training instants."
    return Exhibit("Relevance of delayed samples", caption, figure, pd.concat(parts))
