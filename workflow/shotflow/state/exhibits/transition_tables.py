"""The saved model's transition scores on the test shots, for the transition exhibits."""

import numpy as np
import pandas as pd

from shotflow.evaluation.rows import per_shot
from shotflow.report.exhibit import Exhibit
from shotflow.report.style import legend_below, panels
from shotflow.shots.shot import Array
from shotflow.state.card import EventRule
from shotflow.state.events.tracker import decision_step, meanings_of
from shotflow.state.events.transitions import (
    Kind,
    Tally,
    can_find,
    matched,
    paper_tally,
    paper_transitions,
    rows_within,
    smoothed_classes,
)
from shotflow.state.exhibits import StateReportData
from shotflow.state.task import read_state_card

WINDOWS = {  # seconds
    "L-H": (50e-6, 100e-6, 250e-6, 500e-6, 1e-3, 2e-3, 4e-3, 9.5e-3),
    "H-ELM": (0.0, 50e-6, 100e-6, 150e-6, 200e-6, 300e-6, 450e-6),
}


def microseconds(seconds: float) -> float:
    return round(1e6 * seconds, 6)


class TransitionScores:
    """Windows and timing errors are in seconds."""

    def __init__(self, results: StateReportData, kind: Kind) -> None:
        self.kind, self.shots = kind, per_shot(results.rows())
        self.meanings, self.step = meanings_of(results.recipe), decision_step(results.recipe)
        self.rules = read_state_card(results.folder.model).calibration
        self.rule = self.rules.confinement if kind == "L-H" else self.rules.elms
        self.known = can_find(self.meanings, kind)
        self.remark = "" if self.known else f" This model has no classes for {kind} transitions."

    def scores(self, tally: Tally) -> dict[str, float]:
        """A model without the classes has no scores, which is not a score of zero."""
        return tally.scores if self.known else dict.fromkeys(tally.scores, np.nan)

    def by_paper(self, rule: EventRule, left: float, right: float) -> Tally:
        """True labels pass the same length filter as predictions, as in the paper."""
        total = Tally()
        if not self.known:
            return total
        reach = (rows_within(left, self.step), rows_within(right, self.step))
        for labels, probabilities in self.shots:
            states = np.where(labels < 0, labels, smoothed_classes(probabilities, rule.smoothing))
            true = paper_transitions(labels, self.meanings, self.kind, rule.length)
            predicted = paper_transitions(states, self.meanings, self.kind, rule.length)
            total += paper_tally(true, predicted, *reach)
        return total

    def one_to_one(self, window: float) -> tuple[Tally, Array]:
        return matched(self.shots, self.meanings, self.kind, self.rules, window, self.step)

    def exhibit(self) -> Exhibit:
        """Precision, recall and F1 against the window, under the saved rule."""
        records = []
        for window in WINDOWS[self.kind]:
            tallies = {
                "paper, two-sided": self.by_paper(self.rule, left=window, right=window),
                "paper, left": self.by_paper(self.rule, left=window, right=0),
                "paper, right": self.by_paper(self.rule, left=0, right=window),
                "one-to-one": self.one_to_one(window)[0],
            }
            for name, tally in tallies.items():
                counts = {"true": tally.true, "predicted": tally.predicted}
                records.append(
                    {
                        "rule": name,
                        "window (us)": microseconds(window),
                        **self.scores(tally),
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
            axis.update_datalim([(window, 0) for window in table["window (us)"]])  # if all are NaN
            axis.set(
                xlabel="window (us)", title=key.replace("f1", "F1"), ylim=(0, 1.02), xscale=scale
            )
        legend_below(figure)
        caption = (
            f"{self.kind} transitions in the test shots, with smoothing over "
            f"{microseconds(self.rule.smoothing * self.step):g} us and a length of "
            f"{microseconds(self.rule.length * self.step):g} us, both chosen on validation. "
            "The paper's rule "
            "accepts any transition inside the window, so several can share one; one-to-one pairs "
            "the events that `predict` writes with the labels' own, each once."
        )
        return Exhibit(f"{self.kind} transitions", caption + self.remark, figure, table)
