"""The shipped presets' test scores, as the mean of three seeds.

python benchmarks/accuracy.py DATA    # DATA holds compass/ and west-torax/
"""

import subprocess
import sys
from pathlib import Path

import numpy as np

from shotflow.files import read_json
from shotflow.state.metrics import macro_f1

OUT = Path(__file__).with_name("out")
PRESETS = ("compass-dalpha", "compass-dalpha-realtime", "compass-dalpha-offline", "west-torax")


def scores(study: Path) -> dict[str, float]:
    metrics = read_json(study / "metrics.json")
    test, trees = metrics["test"], metrics["baselines"]["boosted_trees"]
    flagged = {"flagged share": len(metrics["flagged_test_shots"]) / len(test["by_shot"])}
    if metrics["task"] == "response":
        coverage = {f"{name} coverage": one["coverage"] for name, one in test["by_target"].items()}
        return {"MSE": test["mse"], "boosted trees": trees["mse"], **coverage, **flagged}
    shots = read_json(study / "dataset" / "summary.json")["shots"]
    rough = {shot["shot"] for shot in shots if shot["sheet"]["label_quality"] == "rough"}
    careful = [one["confusion"] for name, one in test["by_shot"].items() if name not in rough]
    return {
        "macro F1": test["macro_f1"],
        "without rough shots": float(macro_f1(np.sum(careful, 0))),
        "validation": metrics["validation"]["macro_f1"],
        "boosted trees": trees["macro_f1"],
        "calibration error": test["calibration_error"],
        **flagged,
    }


def main(data: Path, presets: list[str]) -> None:
    for preset in presets:
        runs = []
        for seed in range(3):
            out, raw = OUT / f"seed{seed}", data / ("compass" if "compass" in preset else preset)
            command = [Path(sys.executable).with_name("shotflow"), "run", "--preset", preset]
            command += ["--data", raw, "--seed", str(seed), "--out", out]
            subprocess.run(
                [*command, "--", f"{preset}/metrics.json"], check=True, stdout=sys.stderr
            )
            runs.append(scores(out / preset))
        print(preset)
        for key in runs[0]:
            values = [run[key] for run in runs]
            print(
                f"  {key}: {np.mean(values):.4g} ({', '.join(f'{v:.4g}' for v in values)})",
                flush=True,
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or list(PRESETS))
