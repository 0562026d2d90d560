"""A finished study, for a notebook or a script."""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from shotflow.config.base import require_known
from shotflow.config.datasets import SPLITS
from shotflow.errors import ShotflowError
from shotflow.evaluation.held_out import held_out_key
from shotflow.files import read_json
from shotflow.folders import StudyFolder
from shotflow.plugins import suggestion
from shotflow.shots.store import Store
from shotflow.tasks import find_task, open_dataset

if TYPE_CHECKING:
    import optuna
    import xarray as xr

    from shotflow.models.model import Model
    from shotflow.training.window_dataset import WindowDataset


def studies_in(path: Path) -> list[Path]:
    """The folder itself if it is a finished study's, or else those of the studies in it."""
    path = path.expanduser()
    if StudyFolder(path).metrics.is_file():
        return [path]
    found = [folder for folder in path.glob("*/") if StudyFolder(folder).metrics.is_file()]
    if not found:
        raise ShotflowError(
            f"{path} holds no finished study: give a folder that has metrics.json, such as "
            "results/NAME, or run the study first"
        )
    return sorted(found)


def _with_class_names(variable: xr.DataArray) -> xr.DataArray:
    """Class numbers as `Model.predict` gives them: names, and no name where there is no class."""
    names = np.array([*variable.attrs["classes"], ""])
    numbers = variable.fillna(len(names) - 1).values.astype(int)
    return variable.copy(data=names[numbers]).drop_attrs(deep=False).drop_encoding()


class Results:
    """A finished study. `shotflow.run` and `shotflow.open` make one.

    Attributes:
        name: The study's name.
        folder: Its folder.
        metrics: The contents of metrics.json.
        report: The path of report.html.
    """

    def __init__(self, folder: Path, own_families: Sequence[str] = ()) -> None:
        (self.folder,) = studies_in(folder.absolute())
        self._own_families = own_families
        self._opened = StudyFolder(self.folder).metrics.read_bytes()
        self.metrics: dict[str, Any] = json.loads(self._opened)
        self.name: str = self.metrics["study"]
        self.report = self._paths.report
        self.task = find_task(self.metrics["task"])
        self.held_out = held_out_key(self.metrics)

    @property
    def _paths(self) -> StudyFolder:
        """Files are read on request, and those of a later run must not pass for this one's."""
        paths = StudyFolder(self.folder)
        if not paths.metrics.is_file() or paths.metrics.read_bytes() != self._opened:
            raise ShotflowError(
                f"{self.folder} has been run again since it was opened: open it again, and give "
                "each run that you want to keep its own `study` name or `out`"
            )
        return paths

    @cached_property
    def model(self) -> Model:
        """The saved model, as `shotflow.load` gives it."""
        from shotflow.training.saved_model import load_model

        return load_model(self._paths.model, self._own_families)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The held-out scores that are single numbers, of the model and of each baseline."""
        scored = {"model": self.metrics[self.held_out], **self.metrics["baselines"]}
        numbers = {
            name: {key: v for key, v in scores.items() if not isinstance(v, dict | list)}
            for name, scores in scored.items()
        }
        return pd.DataFrame.from_dict(numbers, "index", float)

    @cached_property
    def splits(self) -> dict[str, str]:
        """The split of each shot that was used, by the shot's name."""
        records = read_json(self._paths.dataset / "summary.json")["shots"]
        return {record["shot"]: record["split"] for record in records}

    @property
    def test_shots(self) -> list[str]:
        """The names of the shots that were scored."""
        return list(self.metrics[self.held_out]["by_shot"])

    def signals(self, shot: str | int) -> xr.Dataset:
        """Get a shot as it was read, in the config's units, with each signal on its own clock.

        Args:
            shot: The shot's name or number.
        """
        stores = map(Store, sorted(self._paths.root.glob("stores/[!.]*.zarr")))
        names = []
        for store in stores:
            names += [record["shot"] for record in store.shots]
            if str(shot) in names:
                return store.dataset(shot)
        raise ShotflowError(f"{self.name} has no shot {shot}: {suggestion(str(shot), names)}")

    def predictions(self, shot: str | int) -> xr.Dataset:
        """Get the model's predictions of one shot.

        Args:
            shot: The shot's name or number.

        Returns:
            The answers along `time`, in seconds, with the shot's split in the attribute `split`.
            A test shot has the values that were scored, with the truth in variables whose names
            begin with `true_`. Any other shot is predicted now, as `model.predict` does it.
        """
        import xarray as xr

        name, stored = str(shot), self._paths.predictions("model")
        if name not in self.test_shots or not stored.exists():
            predicted = self.model.predict(self.signals(name))
            return predicted.assign_attrs(split=self.splits.get(name, "none"))
        with xr.open_zarr(stored, chunks=None) as test:
            count = test.attrs["counts"]["time"][test.indexes["shot"].get_loc(name)]
            one = test.sel(shot=name, drop=True).isel(time=slice(count)).load()
        one = one.set_xindex("time").drop_encoding()
        one.attrs = {"shot": name, "split": "test", "simulated": self.metrics["simulated"]}
        classes = {key: v for key, v in one.data_vars.items() if "classes" in v.attrs}
        return one.assign({key: _with_class_names(variable) for key, variable in classes.items()})

    def sweep(self, model: str | None = None) -> optuna.Study:
        """Get a model's search as an Optuna study in memory, so that changing it changes no file.

        Args:
            model: The model's name in the config. It may be left out if there is only one.
        """
        from shotflow.training.journal import open_sweep

        models = sorted(folder.name for folder in self.folder.glob("sweep/*/"))
        if model is None:
            if len(models) != 1:
                raise ShotflowError(f"{self.name} has the models {', '.join(models)}: name one")
            model = models[0]
        require_known("the model", [model], models)
        return open_sweep(self._paths.sweep(model))

    def windows(
        self, split: str = "train", length: str | None = None, step: str | None = None
    ) -> WindowDataset:
        """Get a split's windows as a torch Dataset, scaled as the study's networks see them.

        Args:
            split: "train", "validation", "test" or "unlabelled".
            length: A window's duration, such as "2 ms". The default is `preprocessing.window`.
            step: The time between the starts of windows. The default is `preprocessing.stride`.
        """
        from shotflow.training.window_dataset import WindowDataset

        require_known("the split", [split], SPLITS)
        return WindowDataset(open_dataset(self._paths.dataset), split, length, step)

    def table(self, exhibit: str) -> pd.DataFrame:
        """Get the table behind one of the report's figures.

        Args:
            exhibit: The figure's name, such as "shot_scores".
        """
        known = sorted(file.stem for file in self.folder.glob("tables/*.csv"))
        require_known("the table", [exhibit], known)
        return pd.read_csv(self._paths.table(exhibit, "csv"), dtype={"shot": str})

    def _title(self) -> str:
        shots = "simulated shots" if self.metrics["simulated"] else "shots"
        counts = ", ".join(f"{count} {split}" for split, count in self.metrics["shots"].items())
        return f"{self.name}: a {self.metrics['task']} study of {shots} ({counts})"

    def __repr__(self) -> str:
        lines = [self._title(), f"{self.held_out} scores:", self.scores.round(4).to_string()]
        lines += [f"warning: {warning}" for warning in self.metrics["warnings"]]
        return "\n".join([*lines, f"report: {self.report}"])

    def _repr_html_(self) -> str:
        parts = [f"<p><b>{escape(self._title())}</b></p>"]
        parts += [f"<p>Warning: {escape(warning)}</p>" for warning in self.metrics["warnings"]]
        scores = self.scores.rename_axis(columns=f"{self.held_out} scores")
        parts.append(scores.to_html(float_format="{:.4g}".format, na_rep=""))
        if (figure := self._paths.figure("shots", "png")).is_file():
            image = base64.b64encode(figure.read_bytes()).decode()
            parts.append(f'<img alt="Test shots" width="750" src="data:image/png;base64,{image}">')
        parts.append(f"<p>The whole report is <code>{escape(str(self.report))}</code>.</p>")
        return "\n".join(parts)
