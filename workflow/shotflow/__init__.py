"""From raw tokamak shots to trusted, fast models and a paper's figures."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from shotflow.errors import ShotflowError
from shotflow.version import __version__

if TYPE_CHECKING:
    from shotflow.api import compare, load, open, run
    from shotflow.study_results import Results

__all__ = ["Results", "ShotflowError", "__version__", "compare", "load", "open", "run"]


def __getattr__(name: str) -> Any:
    """Import the API when it is first used, so that each job and `--help` start quickly."""
    if name == "Results":
        return import_module("shotflow.study_results").Results
    if name in __all__:
        return getattr(import_module("shotflow.api"), name)
    raise AttributeError(f"module 'shotflow' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
