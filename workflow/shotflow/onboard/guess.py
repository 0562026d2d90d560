"""The `signals` part of a starting config, guessed from what a few files hold."""

import json
import re
from dataclasses import dataclass
from itertools import chain, count

import numpy as np

from shotflow.errors import ShotflowError
from shotflow.onboard.contents import Contents, Item
from shotflow.plugins import suggestion
from shotflow.shots.names import match, safe_name
from shotflow.shots.reader import may_be_a_temperature
from shotflow.units import factor

GUESS = "# GUESS:"
MOST_INPUTS = 24
FASTEST_STATE = 200e3  # Hz
RESPONSE_SAMPLES = 2000  # in a shot
LABEL_NAME = re.compile(r"label|state|mode|class|^\d+$", re.IGNORECASE)
TARGET_NAME = re.compile(r"beta\w*|w_?(mhd|hmd|tot)|plasma_energy|q_?(0|95|axis)", re.IGNORECASE)


@dataclass(frozen=True)
class Choices:
    """What the user chose on the command line. The rest is guessed."""

    inputs: list[str]
    targets: list[str]
    labels: str | None
    time_unit: str | None


@dataclass(frozen=True)
class Draft:
    task: str
    lines: list[str]
    rate: float
    """Of the model's grid, in Hz."""


@dataclass(frozen=True)
class _Roles:
    """What a study does with each signal. It predicts either labels or targets."""

    inputs: list[Item]
    targets: list[Item]
    labels: list[Item]

    @property
    def used(self) -> list[Item]:
        return [*self.inputs, *self.targets, *self.labels]


def quoted(text: str) -> str:
    """JSON's strings are YAML's too, and no name can break out of one."""
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _pick(names: list[str], items: dict[str, Item], problems: dict[str, str]) -> list[Item]:
    """The name of a matrix stands for all its channels."""
    picked = []
    for name in names:
        if title := match(name, items):
            picked.append(items[title])
        elif path := match(name, {item.path for item in items.values()}):
            picked += [item for item in items.values() if item.path == path]
        elif title := match(name, problems):
            raise ShotflowError(f"{title} cannot be used as it is: {problems[title]}")
        else:
            known = suggestion(name, [*items, *problems])
            raise ShotflowError(f"the files have no signal {name!r}: {known}")
    return picked


def _roles(
    items: dict[str, Item], problems: dict[str, str], everywhere: set[str], choices: Choices
) -> _Roles:
    inputs, targets = (
        _pick(choices.inputs, items, problems),
        _pick(choices.targets, items, problems),
    )
    labels = _pick([choices.labels] if choices.labels else [], items, problems)
    if labels and targets:
        raise ShotflowError("give --labels or --target, not both: a study has one task")
    if labels and not labels[0].codes:
        raise ShotflowError(f"{choices.labels} has too many distinct values to be labels")
    free = [item for item in items.values() if item not in (*inputs, *targets, *labels)]
    coded = [item for item in free if item.codes and LABEL_NAME.search(item.path)]
    free = [item for item in free if item.ends and item.title in everywhere and item not in coded]
    if not (labels or targets):
        labels = [item for item in coded if len(item.codes) > 1][:1]
    if not (labels or targets):
        targets = [item for item in free if TARGET_NAME.fullmatch(item.path.split("/")[-1])]
        targets = targets or free[-1:]
    # A sample that lacks one input is lost, so a patchy signal would cost most of the data.
    inputs = inputs or [item for item in free if item not in targets and item.missing < 0.3]
    if not inputs or not (targets or labels):
        causes = [f"\n  {title}: {problem}" for title, problem in problems.items()]
        raise ShotflowError(
            "found no input, or nothing to predict, that all the files have: look with "
            "shotflow inspect, then give --input and --target or --labels" + "".join(causes[:5])
        )
    return _Roles(inputs if choices.inputs else inputs[:MOST_INPUTS], targets, labels)


def _entry(item: Item, taken: set[str], everywhere: set[str]) -> str:
    leaf = item.channel or item.path.removesuffix("/data").rpartition("/")[2]
    options = chain([leaf, item.title], (f"signal_{at}" for at in count(len(taken) - 1)))
    # A store keeps the names time_<signal> for clocks.
    names = (one for one in map(safe_name, options) if not one.startswith("time_"))
    name = next(one for one in names if one not in taken and one[0].isalpha())
    taken.add(name)
    keys = {"path": item.path, "channel": item.channel, "time": item.time, "unit": item.unit}
    keys["absent"] = None if item.title in everywhere else "gap"
    settings = ", ".join(f"{key}: {quoted(value)}" for key, value in keys.items() if value)
    seen = " # {:.3g} to {:.3g}".format(*item.ends) if item.ends else ""
    return f"{quoted(name)}: {{{settings}}}{seen}"


def _label_lines(item: Item) -> list[str]:
    lines = ["labels:", f"  path: {quoted(item.path)}"]
    if item.channel:
        lines.append(f"  channel: {quoted(item.channel)}")
    if item.time:
        lines.append(f"  time: {quoted(item.time)}")
    lines.append(
        f"  codes: {GUESS} name each code's class, such as L, H or ELM; null is unlabelled"
    )
    for code in item.codes:
        name = safe_name(code if code[0].isalpha() else f"class_{code}")
        lines.append(f"    {quoted(code)}: {'null' if code == '-1' else quoted(name)}")
    return lines


def _time_unit(used: list[Item], choices: Choices) -> tuple[str, float]:
    """The line that sets the unit of clocks that have none, and that unit in seconds."""
    bare = [item.outline.time for item in used if item.outline and not item.time_unit]
    latest = max((abs(time).max() for time in bare), default=0)
    unit = choices.time_unit or ("ms" if latest > 150 else "s")
    line = f"time_unit: {quoted(unit)}"
    if not bare:
        line = f"# {line} # for files that give their clocks no unit"
    elif not choices.time_unit:
        line += f" {GUESS} the files give no unit, and their times reach {latest:g}"
    return line, factor(unit, "s")


def _step_and_length(inputs: list[Item], bare_unit: float) -> tuple[float, float]:
    """The finest step and the longest record, in seconds. `bare_unit` is for unitless clocks."""
    steps, lengths = [], []
    for item in inputs:
        assert item.outline
        seconds = 1 if item.time_unit else bare_unit
        steps.append(item.step * seconds)
        lengths.append(float(np.ptp(item.outline.time)) * seconds)
    return min(steps), max(lengths)


def draft(opened: list[Contents], choices: Choices) -> Draft:
    all_items = [item for found in opened for item in found.items]
    items: dict[str, Item] = {}
    for item in all_items:
        if item.outline:
            first = items.setdefault(item.title, item)
            first.codes = sorted({*first.codes, *item.codes}) if first.codes else []
    held = [{item.title for item in found.items if item.missing < 1} for found in opened]
    everywhere = set.intersection(*held)
    problems = {
        item.title: item.problem or "it has one sample"
        for item in all_items
        if item.title not in items
    }
    roles = _roles(items, problems, everywhere, choices)
    unit_line, bare_unit = _time_unit(roles.used, choices)
    step, length = _step_and_length(roles.inputs, bare_unit)
    taken = {"time", "labels"}

    def entries(signals: list[Item], prefix: str = "  ") -> list[str]:
        return [prefix + _entry(item, taken, everywhere) for item in signals]

    guessed = {item.time for item in roles.used if item.time}
    guessed |= {item.clock for item in roles.used if may_be_a_temperature(item.clock)}
    lines = [
        unit_line,
        *(f"{GUESS} {time} is taken as a clock" for time in map(quoted, sorted(guessed))),
        "# A signal may also have aliases, file_unit, sign, fill, range, saturation and absent.",
        "inputs:" + ("" if choices.inputs else f" {GUESS} keep only what the model may know"),
        *entries(roles.inputs),
    ]
    # This is where a new study's task is chosen: by what its files give it to predict.
    if roles.labels:
        task, rate, truth = "state", FASTEST_STATE, _label_lines(roles.labels[0])
    else:
        heading = "targets:" + ("" if choices.targets else f" {GUESS} what the model predicts")
        task, rate = "response", RESPONSE_SAMPLES / length
        truth = [heading, *entries(roles.targets)]
    unused = [item for item in items.values() if item.ends and item not in roles.used]
    return Draft(task, [*lines, *entries(unused, "  # "), *truth], min(1 / step, rate))
