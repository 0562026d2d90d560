"""A saved model, ready to predict."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np

from shotflow.datasets.limits.envelope import Flag
from shotflow.datasets.limits.judge import UNLIKE, prepare_judged
from shotflow.datasets.prepare import Judged, Prepared
from shotflow.errors import BadShotError, ShotflowError
from shotflow.models.card import Card
from shotflow.models.inert import refuse_expressions
from shotflow.models.network import Network
from shotflow.shots.reading.read import from_dataset, from_frame, read_shot
from shotflow.shots.shot import Array, Shot

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

ShotSource: TypeAlias = "str | PathLike[str] | xr.Dataset | pd.DataFrame | Shot"


@dataclass(frozen=True)
class Prediction:
    shot: str
    columns: dict[str, Array]
    flags: list[dict[str, Any]]
    """Input that is faulty or outside training: `signal`, `reason`, `start` and `end`."""
    unlike_training: tuple[str, ...] = ()
    """Inputs that as a whole are unlike the training shots', as another machine's are."""


def describe_flag(flag: dict[str, Any]) -> str:
    return "{signal}: {reason}, from {start:.6g} s to {end:.6g} s".format(**flag)


def _in_seconds(flag: Flag, shot: Prepared) -> dict[str, Any]:
    start, end = shot.start + flag.start / shot.rate, shot.start + (flag.end - 1) / shot.rate
    return {"signal": flag.signal, "reason": flag.reason, "start": start, "end": end}


class Model(ABC):
    """A trained model with all that it needs to read a raw shot. `shotflow.load` opens one.

    Attributes:
        inputs: The names of the signals that it takes.
        outputs: The names of the classes or the targets that it predicts.
        card: Its settings, scalers, calibration and provenance.
        network: The torch module.
    """

    TABLES: ClassVar[tuple[str, ...]] = ()
    """The tables that `shotflow predict` writes beside a prediction and its flags."""

    def __init__(self, card: Card, network: Network, trust_expressions: bool = False) -> None:
        self.card = card
        self.recipe = card.recipe
        self.network = network
        self.trust_expressions = trust_expressions
        self.inputs = tuple(card.recipe.signals.inputs)
        self.outputs = card.recipe.outputs

    def __repr__(self) -> str:
        return f"<{self.recipe.task} model, {self.card.family}: {self.inputs} -> {self.outputs}>"

    @abstractmethod
    def columns(self, shot: Prepared) -> dict[str, Array]:
        """`time` and the answers for a prepared shot. Numbers are NaN where there is no answer."""

    def column_units(self) -> dict[str, str]:
        """The unit of each column that has one."""
        return {}

    def tables(self, prediction: Prediction) -> dict[str, dict[str, list[Any]]]:
        """The columns of each of `TABLES`."""
        return {}

    def write_exports(self, out: Path, c: bool) -> dict[Path, float]:
        """The work of `export`."""
        raise ShotflowError(f"the {self.recipe.task} task has no export")

    def read(self, source: ShotSource, name: str | None = None) -> Shot:
        """Read a shot's inputs. The arguments are those of `predict`."""
        layout, optional = self.recipe.signals, self.recipe.preprocessing.expendable
        if isinstance(source, Shot):
            return source
        if isinstance(source, str | PathLike):
            location = source if isinstance(source, str) else Path(source)
            if not self.trust_expressions:
                refuse_expressions(layout, str(location))
            return read_shot(location, layout, name, truth=False, optional=optional)
        if hasattr(source, "data_vars"):  # without importing xarray or pandas, which are slow
            return from_dataset(source, layout, optional=optional)
        if hasattr(source, "columns") and hasattr(source, "iloc"):
            return from_frame(source, layout, name, optional)
        raise ShotflowError(
            f"cannot predict a {type(source).__name__}: give a file's path, a pandas DataFrame or "
            "an xarray Dataset"
        )

    def prepare(self, shot: Shot) -> Judged:
        return prepare_judged(shot, self.recipe)

    def _costly_gaps(self, shot: Judged, columns: dict[str, Array]) -> list[Flag]:
        """A gap at the very start may cost no answer, and then needs no flag."""
        if not shot.gaps:
            return []
        answer = next(v for key, v in columns.items() if key != "time" and v.dtype.kind == "f")
        unanswered = (columns["time"][np.isnan(answer)] - shot.start) * shot.rate
        reach = self.recipe.blind_span + 1
        return [
            gap
            for gap in shot.gaps
            if unanswered.searchsorted(gap.start - reach) < unanswered.searchsorted(gap.end + reach)
        ]

    def run(self, shot: Shot) -> Prediction:
        """`predict` without xarray, which is slow to load."""
        prepared = self.prepare(shot)
        columns = self.columns(prepared)
        if not len(columns["time"]):
            raise BadShotError(
                f"shot {shot.name} lasts only {len(prepared.inputs) / prepared.rate:.3g} s, which "
                "is too short for one decision: check the unit of its time"
            )
        flags = self.recipe.flags(prepared)
        flags += self._costly_gaps(prepared, columns) + self.recipe.cautions(prepared)
        unlike = tuple(flag.signal for flag in flags if flag.reason == UNLIKE)
        return Prediction(shot.name, columns, [_in_seconds(f, prepared) for f in flags], unlike)

    def predict(self, shot: ShotSource, name: str | None = None) -> xr.Dataset:
        """Predict one shot.

        Args:
            shot: A raw file or a pandas DataFrame, laid out like the training files, or an
                xarray Dataset.
            name: The shot to take from a file or a table that holds many.

        Returns:
            The answers along `time`, in seconds, with NaN where the model cannot answer. The
            attribute `flags` lists input that is faulty, or outside what training saw.
        """
        import xarray as xr

        prediction = self.run(self.read(shot, name))
        columns = dict(prediction.columns)
        time = xr.Variable("time", columns.pop("time"), {"units": "s"})
        attributes = {key: {"units": unit} for key, unit in self.column_units().items()}
        return xr.Dataset(
            {key: ("time", values, attributes.get(key)) for key, values in columns.items()},
            {"time": time},
            {
                "shot": prediction.shot,
                "trained_on": "simulated shots" if self.recipe.simulated else "measured shots",
                "flags": [describe_flag(flag) for flag in prediction.flags],
            },
        )

    def flags(self, shot: ShotSource, name: str | None = None) -> list[dict[str, Any]]:
        """Find input that is faulty, or outside what training saw.

        Args:
            shot: As for `predict`.
            name: As for `predict`.

        Returns:
            For each stretch, its `signal` and `reason`, and its `start` and `end` in seconds.
        """
        return self.run(self.read(shot, name)).flags

    def export(self, out: str | PathLike[str], c: bool = False) -> dict[Path, float]:
        """Write the model as ONNX. A file appears only once it has matched the model.

        Args:
            out: The folder to write to.
            c: Also write the stream's step as C.

        Returns:
            Each file's greatest difference from the model.
        """
        try:
            return self.write_exports(Path(out), c)
        except ModuleNotFoundError as error:
            raise ShotflowError(f"{error}: install shotflow with its `export` extra") from None
