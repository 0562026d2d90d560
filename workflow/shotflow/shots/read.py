"""Read one shot as a study's layout describes it."""

from collections.abc import Collection
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from shotflow.config.signals import Layout, Locator
from shotflow.errors import BadShotError
from shotflow.shots.clean import clean_values
from shotflow.shots.labels import decode, split_elms
from shotflow.shots.reader import Raw, open_reader
from shotflow.shots.shot import Array, Shot, Trace
from shotflow.units import factor


def read_shot(
    location: str | Path,
    layout: Layout,
    name: str | None = None,
    truth: bool = True,
    optional: Collection[str] = (),
) -> Shot:
    """Read a raw file. With `truth` off, labels and targets are left alone.

    Inputs in `optional` may be absent, whatever the layout says.
    """
    path = Path(location)
    with closing(open_reader(path, layout.format)) as reader:
        names = reader.names()

        @cache
        def seconds(clock: str, unit: str | None) -> Array:
            raw = reader.read(clock)
            return raw.values.astype(np.float64) * factor(unit or raw.unit or "s", "s")

        def locate(key: str, where: Locator) -> tuple[Array, Raw] | None:
            for candidate in (where.path or key, *where.aliases):
                if candidate in names:
                    raw = reader.read(candidate)
                    clock = where.time or layout.time or raw.clock
                    return seconds(clock, where.time_unit or layout.time_unit), raw
            return None

        signals, labels = {}, None
        for key, signal in (layout.signals if truth else layout.inputs).items():
            if found := locate(key, signal):
                time, raw = found
                gain = factor(signal.file_unit or raw.unit or signal.unit, signal.unit)
                signals[key] = Trace(time, clean_values(raw.values, signal, gain), gain)
            elif signal.absent == "error" and key not in optional:
                raise BadShotError(f"{path.name} has no signal {key}")
            else:
                signals[key] = Trace(np.empty(0), np.empty(0, np.float32))
        if truth and layout.labels and (found := locate("labels", layout.labels)):
            labels = Trace(found[0], decode(found[1].values, layout.labels))
            if layout.labels.split_elms:
                peak = signals[layout.labels.split_elms]
                labels = split_elms(labels, peak, layout.labels.classes)
    return Shot(name or path.stem, signals, labels)


def from_dataset(dataset: Any, layout: Layout, optional: Collection[str] = ()) -> Shot:
    """Take the inputs from an xarray Dataset. Time is in seconds unless its `units` say otherwise."""
    signals = {}
    for key, signal in layout.inputs.items():
        array = dataset[key].variable
        time = dataset.variables[array.dims[0]].values
        signals[key] = Trace(time, clean_values(array.values, signal, 1.0))
    return Shot(str(dataset.attrs.get("shot", "dataset")), signals)
