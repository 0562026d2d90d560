"""The stage that records what a study's results came from."""

from pathlib import Path

from shotflow.files import read_json, without_secrets, write_json
from shotflow.provenance import versions
from shotflow.tasks import AnyStudy, open_dataset


def record_provenance(config: AnyStudy, fits: list[Path], dataset: Path, out: Path) -> None:
    """The resolved config, versions and commit, each fit's settings and seed, and input hashes."""
    results = {fit.name: read_json(fit / "result.json") for fit in fits}
    record = {
        "config": config,
        "versions": versions(),
        "fits": {
            name: {key: result[key] for key in ("seed", "params", "training")}
            for name, result in results.items()
        },
        "inputs": {
            shot["shot"]: {key: shot.get(key) for key in ("file", "sha256", "content", "split")}
            for shot in open_dataset(dataset).summary["shots"]
        },
    }
    write_json(out, without_secrets(record))
