"""Train one peer on windows of the real shots, and print its best validation F1 and the time.

It runs in the peers' own environment (envs/peers.txt), on both cores, and gets the same
log-scaled input as shotflow. Scoring and compiling are not timed.
"""

import json
import sys
import time

import numpy as np
from sklearn.metrics import f1_score

# The windows that suit each best, in samples of 50 us.
INCEPTION_WINDOW, ROCKET_WINDOW, TREE_WINDOW = 160, 64, 64
INCEPTION_STEPS, CHECKS = 1500, 5


class Shots:
    def __init__(self, path: str) -> None:
        self.arrays = dict(np.load(path))
        self.rng = np.random.default_rng(0)

    def windows(
        self, split: str, length: int, count: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """(window, 1, time) and labels: all of a split's, or a random few."""
        ends, labels = self.arrays[f"{split}_ends"], self.arrays[f"{split}_labels"]
        chosen = self.rng.choice(len(ends), count, replace=False) if count else slice(None)
        return self.arrays[split][ends[chosen, None] + np.arange(1 - length, 1)][:, None], labels[
            chosen
        ]


def inception(shots: Shots) -> tuple[float, float]:
    import torch
    from tsai.models.InceptionTime import InceptionTime

    torch.manual_seed(0)
    model = InceptionTime(1, 4)
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, INCEPTION_STEPS, pct_start=0.25)
    held, truth = shots.windows("validation", INCEPTION_WINDOW)
    checks, spent = [], 0.0
    for _ in range(CHECKS):
        began = time.perf_counter()
        model.train()
        for _ in range(INCEPTION_STEPS // CHECKS):
            windows, labels = map(torch.from_numpy, shots.windows("train", INCEPTION_WINDOW, 64))
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(windows), labels).backward()
            optimizer.step()
            schedule.step()
        spent += time.perf_counter() - began
        with torch.no_grad():
            said = torch.cat([model.eval()(part) for part in torch.from_numpy(held).split(64)])
        checks.append((f1_score(truth, said.argmax(1), average="macro"), spent))
    return max(checks)


def fitted(shots: Shots, model: object, length: int, count: int, flat: bool) -> tuple[float, float]:
    def table(windows: np.ndarray) -> np.ndarray:
        # Trees gain from differences to the described instant, 8 samples back.
        return (
            np.hstack([windows[:, 0, -9:-8], windows[:, 0] - windows[:, 0, -9:-8]])
            if flat
            else windows
        )

    for size in (200, count):  # the first fit compiles
        windows, labels = shots.windows("train", length, size)
        began = time.perf_counter()
        model.fit(table(windows), labels)
        spent = time.perf_counter() - began
    held, truth = shots.windows("validation", length)
    return f1_score(truth, model.predict(table(held)), average="macro"), spent


def minirocket(shots: Shots) -> tuple[float, float]:
    from aeon.classification.convolution_based import MiniRocketClassifier
    from sklearn.linear_model import RidgeClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    # With more windows than features, one ridge fit is far quicker than the default search.
    ridge = make_pipeline(StandardScaler(), RidgeClassifier(100))
    model = MiniRocketClassifier(2000, estimator=ridge, n_jobs=2, random_state=0)
    return fitted(shots, model, ROCKET_WINDOW, 60_000, flat=False)


def trees(shots: Shots) -> tuple[float, float]:
    from sklearn.ensemble import HistGradientBoostingClassifier

    model = HistGradientBoostingClassifier(early_stopping=False, random_state=0)
    return fitted(shots, model, TREE_WINDOW, 150_000, flat=True)


if __name__ == "__main__":
    peer = {"inception": inception, "minirocket": minirocket, "trees": trees}[sys.argv[1]]
    print(json.dumps(peer(Shots(sys.argv[2]))))
