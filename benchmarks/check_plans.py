"""Optimise schedules with a west-torax model, run each answer in TORAX, and compare.

python benchmarks/check_plans.py MODEL PYTHON_WITH_TORAX
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import shotflow
from shotflow.config.load import read_yaml
from shotflow.locations import PACKAGE

EXAMPLE = Path(__file__).parents[1] / "docs" / "examples" / "lh-schedule.yaml"
GOALS = {
    "the example": {},
    "beta_n 0.5, q95 over 5": {"require": {"beta_n": {"above": 0.5}, "q95": {"above": 5}}},
    "most energy, q0 over 1.1": {
        "require": {"q0": {"above": 1.1}},
        "minimise": None,
        "maximise": "w_mhd",
    },
    "beta_n 3": {"require": {"beta_n": {"above": 3}}},
}
# TORAX has its own environment, in which only the simulator's own file is loaded.
SIMULATE = """
import runpy, sys, numpy as np
time, outputs = runpy.run_path(sys.argv[1])["simulate"](30.0, dict(np.load(sys.argv[2])))
np.savez(sys.argv[2], time=time, **outputs)
"""


def main(path: str, torax_python: str) -> None:
    model, example = shotflow.load(path), read_yaml(EXAMPLE)
    for name, changes in GOALS.items():
        planner = model.plan(example | {"goal": example["goal"] | changes})
        optimum = planner.optimise()
        print(f"{name}: found {optimum.found}, {optimum.values} {optimum.unmet}")
        if not optimum.found:
            continue
        predicted = planner.predict(**optimum.values)
        with tempfile.TemporaryDirectory() as folder:
            file, simulator = Path(folder, "shot.npz"), PACKAGE / "simulate" / "west_torax.py"
            np.savez(file, **{key: predicted[key].values.astype(float) for key in model.inputs})
            subprocess.run([torax_python, "-c", SIMULATE, simulator, file], check=True)
            true = dict(np.load(file))
        first, last = planner.schedule.goal.during
        span = (true["time"] >= first) & (true["time"] <= last)
        for target in model.outputs:
            wanted = true[target][span]
            ours = np.interp(true["time"][span], predicted["time"], predicted[target])
            print(
                f"  {target}: TORAX gives {wanted.min():.4g} to {wanted.max():.4g}; "
                f"the greatest error is {np.abs(ours / wanted - 1).max():.2%}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
