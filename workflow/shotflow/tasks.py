"""How the shared stages reach a task without importing both."""

from importlib import import_module
from types import ModuleType


def task_module(task: str, module: str = "task") -> ModuleType:
    """`task` gives HEADLINE, columns, score_rows, calibrate and metrics; `baselines` the rest."""
    return import_module(f"shotflow.{task}.{module}")
