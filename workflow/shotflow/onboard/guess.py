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
LABEL_NAME = re.compile(r"label|state|mode|class|^\d+$", re.IGNORECASE)
TARGET_NAME = re.compile(r"beta\w*|w_?(mhd|hmd|tot)|plasma_energy|q_?(0|95|axis)", re.IGNORECASE)


@dataclass(frozen=True)
class Choices:
    """What the user said on the command line. The rest is guessed."""

    inputs: list[str]
    targets: list[str]
    labels: str | None
    time_unit: str | None


@dataclass(frozen=True)
class Draft:
    task: str
    lines: list[str]
    step: float
    """The finest step of an input, in seconds."""
    length: float
    """A shot's length, in seconds."""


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
    items: dict[str, Item], problems: dict[str, str], everywhere: set[str], said: Choices
) -> tuple[list[Item], list[Item], list[Item]]:
    """The inputs, the targets, and the labels if there are any."""
    inputs, targets = _pick(said.inputs, items, problems), _pick(said.targets, items, problems)
    labels = _pick([said.labels] if said.labels else [], items, problems)
    if labels and targets:
        raise ShotflowError("give --labels or --target, not both: a study has one task")
    if labels and not labels[0].codes:
        raise ShotflowError(f"{said.labels} has too many distinct values to be labels")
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
    return inputs if said.inputs else inputs[:MOST_INPUTS], targets, labels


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
    names = (safe_name(code if code[0].isalpha() else f"class_{code}") for code in item.codes)
    return [
        "labels:",
        f"  path: {quoted(item.path)}",
        *([f"  channel: {quoted(item.channel)}"] if item.channel else []),
        *([f"  time: {quoted(item.time)}"] if item.time else []),
        f"  codes: {GUESS} name each code's class, such as L, H or ELM; null is unlabelled",
        *(
            f"    {quoted(code)}: {'null' if code == '-1' else quoted(name)}"
            for code, name in zip(item.codes, names, strict=True)
        ),
    ]


def _time_unit(used: list[Item], said: Choices) -> tuple[str, float]:
    """The line that sets the unit of clocks that have none, and that unit in seconds."""
    bare = [item.outline.time for item in used if item.outline and not item.time_unit]
    latest = max((abs(time).max() for time in bare), default=0)
    unit = said.time_unit or ("ms" if latest > 150 else "s")
    line = f"time_unit: {quoted(unit)}"
    if not bare:
        line = f"# {line} # for files that give their clocks no unit"
    elif not said.time_unit:
        line += f" {GUESS} the files give no unit, and their times reach {latest:g}"
    return line, factor(unit, "s")


def draft(opened: list[Contents], said: Choices) -> Draft:
    items: dict[str, Item] = {}
    for item in (item for found in opened for item in found.items if item.outline):
        first = items.setdefault(item.title, item)
        first.codes = sorted({*first.codes, *item.codes}) if first.codes else []
    held = [{item.title for item in found.items if item.missing < 1} for found in opened]
    everywhere, taken = set.intersection(*held), {"time", "labels"}
    problems = {
        item.title: item.problem or "it has one sample"
        for found in opened
        for item in found.items
        if item.title not in items
    }
    inputs, targets, labels = _roles(items, problems, everywhere, said)
    used = [*inputs, *targets, *labels]
    clock, second = _time_unit(used, said)

    def entries(chosen: list[Item], prefix: str = "  ") -> list[str]:
        return [prefix + _entry(item, taken, everywhere) for item in chosen]

    guessed = {item.time for item in used if item.time}
    guessed |= {item.clock for item in used if may_be_a_temperature(item.clock)}
    lines = [
        clock,
        *(f"{GUESS} {time} is taken as a clock" for time in map(quoted, sorted(guessed))),
        "# A signal may also have aliases, file_unit, sign, fill, range, saturation and absent.",
        "inputs:" + ("" if said.inputs else f" {GUESS} keep only what the model may know"),
        *entries(inputs),
    ]
    if labels:
        rest = _label_lines(labels[0])
    else:
        rest = ["targets:" + ("" if said.targets else f" {GUESS} what the model predicts")]
        rest += entries(targets)
    lines += entries([item for item in items.values() if item.ends and item not in used], "  # ")
    timed = [
        np.array([item.step, np.ptp(item.outline.time)]) * (1 if item.time_unit else second)
        for item in inputs
        if item.outline
    ]
    task = "state" if labels else "response"
    return Draft(task, lines + rest, np.min(timed, 0)[0], np.max(timed, 0)[1])
