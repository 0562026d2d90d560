"""A discharge's schedule as a person writes it: breakpoints with units, and named parameters."""

import math
import re
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from shotflow.config.base import Duration, Frozen, Name, check
from shotflow.config.load import absolute, read_yaml
from shotflow.errors import BadShotError, ShotflowError
from shotflow.plugins import suggestion
from shotflow.shots.names import CLOCKS, match
from shotflow.shots.reader import reading
from shotflow.shots.text.table import NUMERIC, number, open_table
from shotflow.units import quantity

NUMBER = re.compile(r"\s*[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")


class Parameter(Frozen):
    """A number that a schedule uses by name. `lh: 2 MW` is short for `lh: {value: 2 MW}`."""

    value: str
    """Its value, with a unit."""
    low: str | None = None
    """The least that a scan or the optimiser may try: the actuator's limit."""
    high: str | None = None
    """The greatest."""

    @property
    def unit(self) -> str:
        return NUMBER.sub("", self.value, count=1).strip()

    @property
    def number(self) -> float:
        return quantity(self.value, self.unit)

    @property
    def limits(self) -> tuple[float, float] | None:
        if self.low is None or self.high is None:
            return None
        return quantity(self.low, self.unit), quantity(self.high, self.unit)

    @model_validator(mode="after")
    def _readable(self) -> Self:
        quantity(self.value, self.unit)
        if (self.low is None) != (self.high is None):
            raise ValueError("give both low and high, or neither")
        if self.limits and self.limits[0] >= self.limits[1]:
            raise ValueError("low must be less than high")
        return self


class Bound(Frozen):
    """What a target must do throughout the goal's span."""

    above: str | None = None
    """Its least value, with a unit if the target has one."""
    below: str | None = None
    """Its greatest value."""


class Goal(Frozen):
    """What the optimiser seeks, by moving every parameter that has limits."""

    during: tuple[Duration, Duration]
    """The span that counts, such as the flat-top. Scans average over it too."""
    require: dict[str, Bound] = {}
    """Bounds on targets."""
    minimise: str | None = None
    """A parameter, or the mean of an input or a target over the span."""
    maximise: str | None = None
    """The same, the other way."""
    cautious: bool = True
    """The 90% interval must meet the bounds, and not the prediction alone."""

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.minimise and self.maximise:
            raise ValueError("give minimise or maximise, not both")
        if self.during[0] >= self.during[1]:
            raise ValueError("during must start before it ends")
        return self


def _pairs(name: str, items: list[Any]) -> list[Any]:
    """An item of a list of breakpoints is `[time, value]` or `time: value`."""
    pairs: list[Any] = []
    for item in items:
        if isinstance(item, dict):
            pairs += item.items()
        elif isinstance(item, list | tuple) and len(item) == 2:
            pairs.append(item)
        else:
            raise ValueError(f"{name}: write each breakpoint as [time, value], not {item!r}")
    return pairs


class Schedule(Frozen):
    """A schedule file."""

    from_shot: str | None = None
    """A past shot's raw file. `inputs` and `scale` then edit it."""
    shot: str | None = None
    """Which shot, where `from_shot` is a long table."""
    parameters: dict[Name, Parameter] = {}
    """Named numbers, which may stand for any time or value."""
    inputs: dict[str, dict[str, str] | list[tuple[str, str]] | str] = Field({})
    """Each input's breakpoints, joined by straight lines; or one constant.

    Write `{time: value}`, or a list of `[time, value]`. Two at one time make a step.
    """
    scale: dict[str, str] = {}
    """Factors on the past shot's inputs."""
    goal: Goal | None = None
    """For `--optimise`."""

    @field_validator("parameters", mode="before")
    @classmethod
    def _short_form(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: v if isinstance(v, dict) else {"value": v} for name, v in given.items()}

    @field_validator("inputs", mode="before")
    @classmethod
    def _listed_breakpoints(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: _pairs(name, v) if isinstance(v, list) else v for name, v in given.items()}

    @model_validator(mode="after")
    def _has_its_past_shot(self) -> Self:
        if (self.shot or self.scale) and not self.from_shot:
            raise ValueError("shot and scale apply to a past shot: set from_shot")
        return self

    def value_of(self, text: str, unit: str, values: dict[str, float]) -> float:
        """A quantity or a parameter, in `unit`. `values` overrides parameters, in their units."""
        if parameter := self.parameters.get(text):
            text = f"{values.get(text, parameter.number)} {parameter.unit}"
        elif not NUMBER.match(text):
            known = suggestion(text, list(self.parameters)) if self.parameters else "define it"
            raise ShotflowError(f"{text!r} is neither a number nor a parameter: {known}")
        return quantity(text, unit)


def _read_table(path: Path, inputs: list[str]) -> dict[str, Any]:
    """A row a time and a column an input, with units in the header. Cells may be blank."""
    with reading(str(path)):
        table = open_table(path, [*inputs, *CLOCKS])
        if (clock := table.column(*CLOCKS)) is None:
            raise ShotflowError(f"{path} needs a column such as 'time [s]'")
        rows = list(table.rows(ragged=True))
        decimal = table.decimal_mark(cell for _, cells in rows for cell in cells)
        breakpoints: dict[str, list[tuple[str, str]]] = {}
        for column, heading in enumerate(table.names):
            name, filled = match(heading, inputs), [row for row in rows if row[1][column]]
            is_remark = not name and not any(NUMERIC.fullmatch(row[column]) for _, row in filled)
            if column == clock or is_remark:
                continue
            if filled and (name or heading) in breakpoints:
                raise BadShotError(f"two columns give {name or heading}: remove one")
            for line, cells in filled:
                time, value = (number(cells[at], decimal, line) for at in (clock, column))
                if not math.isfinite(time + value):
                    raise BadShotError(f"line {line}: {heading} needs a finite time and value")
                when, text = (
                    f"{time} {table.units[clock] or ''}",
                    f"{value} {table.units[column] or ''}",
                )
                breakpoints.setdefault(name or heading, []).append((when, text))
    return {"inputs": breakpoints}


def _read_yaml(path: Path) -> dict[str, Any]:
    try:
        return read_yaml(path)
    except ShotflowError as error:
        if re.search(r"repeats the key '[-+.\d]", str(error)):
            raise ShotflowError(f"{error}: write a step as [[4 s, 0], [4 s, 2 MW]]") from None
        raise


def read_schedule(path: Path, inputs: list[str]) -> Schedule:
    """Read YAML, or else a table. `inputs` are the model's."""
    is_yaml = path.suffix.lower() in (".yaml", ".yml")
    values = _read_yaml(path) if is_yaml else _read_table(path, inputs)
    if values.get("from_shot"):
        values["from_shot"] = absolute(values["from_shot"], path.parent)
    return check(Schedule, values, str(path))
