"""The saved model's transition scores on the test shots, for the transition exhibits."""

import numpy as np
import pandas as pd

from shotflow.deploy.calibration import EventRule
from shotflow.deploy.card import read_card
from shotflow.report.exhibit import Exhibit
from shotflow.report.results import Results
from shotflow.report.rows import per_shot
from shotflow.report.style import (
    legend_below,
    panels,
)
from shotflow.shots.shot import Array
from shotflow.state.transitions import (
    Kind,
    Tally,
    matched,
    paper_tally,
    paper_transitions,
    smoothed_classes,
)

WINDOWS = {"L-H": (1, 2, 5, 10, 20, 40, 80, 190), "H-ELM": (0, 1, 2, 3, 4, 6, 9)}  # decisions
SIDES = {"two-sided": (1, 1), "left": (1, 0), "right": (0, 1)}


class TransitionScores:
    def __init__(self, results: Results, kind: Kind) -> None:
        self.kind, self.classes, self.shots = kind, results.recipe.outputs, per_shot(results.rows())
        self.rules = read_card(results.folder.model).calibration
        self.rule = self.rules.confinement if kind == "L-H" else self.rules.elms
        self.microseconds = 1e6 * results.recipe.stride / results.recipe.preprocessing.rate

    def by_paper(self, rule: EventRule, left: int, right: int) -> Tally:
        """True labels pass the same length filter as predictions, as in the paper."""
        total = Tally()
        for labels, probabilities in self.shots:
            said = np.where(labels < 0, labels, smoothed_classes(probabilities, rule.smoothing))
            true, predicted = (
                paper_transitions(x, self.classes, self.kind, rule.length) for x in (labels, said)
            )
            total += paper_tally(true, predicted, left, right)
        return total

    def one_to_one(self, window: int) -> tuple[Tally, Array]:
        return matched(self.shots, self.classes, self.kind, self.rules, window)

    def exhibit(self) -> Exhibit:
        """Precision, recall and F1 against the window, under the saved rule."""
        records = []
        for window in WINDOWS[self.kind]:
            tallies = {
                f"paper, {side}": self.by_paper(self.rule, window * left, window * right)
                for side, (left, right) in SIDES.items()
            }
            for name, tally in (tallies | {"one-to-one": self.one_to_one(window)[0]}).items():
                counts = {"true": tally.true, "predicted": tally.predicted}
                records.append(
                    {
                        "rule": name,
                        "window (us)": window * self.microseconds,
                        **tally.scores,
                        **counts,
                    }
                )
        table = pd.DataFrame(records).sort_values("rule", kind="stable")
        figure, axes = panels(1, 3, 2.1, sharey=True)
        for axis, key in zip(axes[0], ("precision", "recall", "f1"), strict=True):
            for (name, line), form in zip(
                table.groupby("rule"), ("s-", "<--", ">--", "o-"), strict=True
            ):
                axis.plot(line["window (us)"], line[key], form, label=name)
            scale = "log" if self.kind == "L-H" else "linear"
            axis.set(
                xlabel="window (us)", title=key.replace("f1", "F1"), ylim=(0, 1.02), xscale=scale
            )
        legend_below(figure)
        caption = (
            f"{self.kind} transitions in the test shots, with smoothing over "
            f"{self.rule.smoothing * self.microseconds:g} us and a length of "
            f"{self.rule.length * self.microseconds:g} us, both chosen on validation. "
            "The paper's rule "
            "accepts any transition inside the window, so several can share one; one-to-one pairs "
            "the events that `predict` writes with the labels' own, each once."
        )
        return Exhibit(f"{self.kind} transitions", caption, figure, table)
