"""A commented starting config and shot sheet, from a user's raw files."""

import os
import re
import shlex
from collections import Counter
from pathlib import Path

import numpy as np

from shotflow.errors import BadShotError, ShotflowError
from shotflow.files import write_text
from shotflow.onboard.contents import Contents, contents
from shotflow.onboard.guess import GUESS, Choices, Draft, draft, quoted
from shotflow.shots.formats import default_name, format_of, whole
from shotflow.shots.names import safe_name
from shotflow.spreadsheets import write_csv

SAMPLED = 8  # files that are opened
FASTEST_STATE = 200e3  # Hz
RESPONSE_SAMPLES = 2000  # in a shot


def _tidy(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _raw_files(given: list[Path]) -> list[Path]:
    files: list[Path] = []
    for path in given:
        if path.is_dir() and not format_of(str(path)):
            inside = [one for one in path.iterdir() if format_of(str(one)) and one.name[0] != "."]
            # A folder of shots often holds a sheet or notes too.
            usual = Counter(one.suffix.lower() for one in inside).most_common(1)
            files += [one for one in inside if one.suffix.lower() == usual[0][0]]
        elif path.exists():
            files.append(whole(str(path)))
        else:
            raise ShotflowError(f"{path} does not exist")
    if not files:
        raise ShotflowError(f"{given[0]} holds no raw file of a known format")
    return sorted(set(map(_tidy, files)))


def _shots(files: list[Path], opened: dict[Path, Contents]) -> list[tuple[str, Path]]:
    """A file's shot is the longest number in its name, if that tells the files apart."""
    if any(len(found.shots) > 1 for found in opened.values()):
        held = ((file, (opened.get(file) or contents(str(file))).shots) for file in files)
        return [(shot, file) for file, shots in held for shot in shots]
    stems = [default_name(str(file)) for file in files]
    numbers = [max(re.findall(r"[0-9]+", stem) or [stem], key=len) for stem in stems]
    nested = [safe_name(f"{file.parent.name}-{file.name}") for file in files]
    names = next((one for one in (numbers, stems) if len(set(one)) == len(files)), nested)
    return list(zip(names, files, strict=True))


def _study(signals: Draft, data: Path, sheet: Path) -> list[str]:
    wanted = FASTEST_STATE if signals.task == "state" else RESPONSE_SAMPLES / signals.length
    rate = float(f"{min(1 / signals.step, wanted):.2g}")
    return [
        f"task: {signals.task} # state needs signals.labels, and response needs signals.targets",
        'description: "" # shown at the top of the report: credit the data here',
        "shots:",
        f"  data: {quoted(str(data))}",
        f"  sheet: {quoted(sheet.name)} # add a column `split` to fix the split",
        "signals:",
        *(f"  {line}" for line in signals.lines),
        "preprocessing:",
        f"  rate: {rate:g} Hz # the model's grid: faster signals are filtered first",
    ]


def write_starter(given: list[Path], config: Path, said: Choices) -> str:
    """Write `config` and a sheet beside it, and say what to do next."""
    sheet = config.with_name(f"{config.stem}-shots.csv")
    if existing := [path for path in (config, sheet) if path.exists()]:
        raise ShotflowError(f"{existing[0]} exists already: choose another name with --out")
    files, opened, problems = _raw_files(given), {}, []
    for at in np.unique(np.linspace(0, len(files) - 1, SAMPLED).astype(int)):
        try:
            opened[files[at]] = contents(str(files[at]))
        except BadShotError as error:
            problems.append(str(error))
    if not opened:
        raise ShotflowError("\n  ".join(problems))
    signals, shots = draft(list(opened.values()), said), _shots(files, opened)
    data, here = Path(os.path.commonpath([file.parent for file in files])), _tidy(config).parent
    study = _study(signals, data.relative_to(here) if data.is_relative_to(here) else data, sheet)
    head = ["studies:", f"  {quoted(safe_name(config.stem))}:"]
    paths = [file.relative_to(data).as_posix() for _, file in shots]
    # A leading ./ keeps a spreadsheet from taking a name for a formula.
    paths = [path if path[0].isalnum() else f"./{path}" for path in paths]
    write_csv(sheet, {"shot": [shot for shot, _ in shots], "file": paths})
    write_text(config, "\n".join([*head, *(f"    {line}" for line in study), ""]))
    guesses = [f"  {line.strip()}" for line in study if GUESS in line]
    return "\n".join(
        [
            *(f"could not read {problem}" for problem in problems),
            f"Wrote {config} (task: {signals.task}) and {sheet} ({len(shots)} shots).",
            *(["Confirm these lines:", *guesses] if guesses else []),
            f"Then run: shotflow check --config {shlex.quote(str(config))}",
        ]
    )
