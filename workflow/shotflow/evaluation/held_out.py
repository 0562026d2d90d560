"""What metrics.json calls the held-out shots' scores."""

from collections.abc import Mapping
from typing import Any


def held_out_key(metrics: Mapping[str, Any]) -> str:
    """A score against a model's labels is agreement with that model, and no test."""
    return "agreement" if "agreement" in metrics else "test"
