"""The libraries that decide each stage's results, so that a new release reruns the stage."""

from functools import cache
from importlib.metadata import PackageNotFoundError, version

READING = (
    *("numpy", "scipy", "pandas", "pyarrow", "h5py", "xarray", "zarr"),
    *("netCDF4", "imas-python", "mdsthin", "openpyxl", "beautifulsoup4"),
)
TRAINING = ("numpy", "torch")
PREDICTING = (*TRAINING, "scipy", "numba")
LIBRARIES = {
    "simulate_shots": ("numpy", "scipy"),
    "ingest_shots": READING,
    "build_dataset": ("numpy", "scipy", "numba"),
    "propose_trials": ("numpy", "optuna"),
    "run_trial": TRAINING,
    "fit_model": TRAINING,
    "choose_model": PREDICTING,
    "score_model": PREDICTING,
    "fit_baselines": ("numpy", "scipy", "scikit-learn"),
    "compute_metrics": (*PREDICTING, "scikit-learn"),
    "draw_exhibit": (*PREDICTING, "scikit-learn", "pandas", "matplotlib"),
    "write_report": ("jinja2", "plotly"),
    "label_batch": READING + PREDICTING,
    "write_catalogue": ("pyarrow",),
}


@cache
def _version(name: str) -> str | None:
    """From the package's metadata, since importing torch takes seconds."""
    try:
        return version(name)
    except PackageNotFoundError:  # an extra
        return None


def library_versions(stage: str) -> dict[str, str | None]:
    return {name: _version(name) for name in LIBRARIES.get(stage, ())}
