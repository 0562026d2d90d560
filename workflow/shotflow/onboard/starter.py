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
from shotflow.shots.finding.folder import numbers_in, possible_shots
from shotflow.shots.finding.pattern import find_files
from shotflow.shots.formats import WORKBOOKS, default_name, ending_of, format_of, whole
from shotflow.shots.names import safe_name
from shotflow.spreadsheets import write_csv

SAMPLED = 8  # files that are opened
MOST_REMARKS = 20


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _in_folder(folder: Path, remarks: list[str]) -> list[Path]:
    """A folder of shots often holds a sheet, labels or notes too."""
    found = possible_shots([path for path, _ in find_files(str(folder), "*")])
    readable = [path for path in found if format_of(path)]
    endings = Counter(map(ending_of, readable))
    # Of the files with one number, that of the usual kind is the shot.
    readable.sort(key=lambda path: (-endings[ending_of(path)], ending_of(path) in WORKBOOKS))
    usual = [path for path in readable if ending_of(path) == ending_of(readable[0])]

    def shot_of(path: str) -> object:
        return numbers_in(path) or default_name(path)

    taken = set(map(shot_of, usual))
    numbered = sum(bool(numbers_in(path)) for path in readable) > len(readable) / 2
    files = []
    for path in found:
        if not format_of(path):
            remarks.append(f"left out {path}: its format is not known")
        elif numbered and not numbers_in(path):
            remarks.append(f"left out {path}: unlike the others, its name has no shot number")
        elif ending_of(path) != ending_of(usual[0]) and shot_of(path) in taken:
            remarks.append(f"left out {path}: it seems to go with a {ending_of(usual[0])} file")
        else:
            files.append(Path(path))
    return files


def _raw_files(given: list[Path], remarks: list[str]) -> list[Path]:
    files: list[Path] = []
    for path in given:
        if path.is_dir() and not format_of(str(path)):
            files += _in_folder(path, remarks)
        elif path.exists():
            files.append(whole(str(path)))
        else:
            raise ShotflowError(f"{path} does not exist")
    if not files:
        raise ShotflowError(f"{given[0]} holds no raw file of a known format")
    return sorted(set(map(_absolute, files)))


def _open(files: list[Path], remarks: list[str]) -> dict[Path, Contents]:
    opened = {}
    for file in files:
        try:
            opened[file] = contents(str(file))
        except BadShotError as error:
            remarks.append(f"could not read {error}")
    return opened


def _sample(files: list[Path]) -> list[Path]:
    """Some files of the usual format, since another format may name its signals otherwise."""
    usual = Counter(format_of(str(file)) for file in files).most_common(1)[0][0]
    alike = [file for file in files if format_of(str(file)) == usual]
    return [alike[at] for at in np.unique(np.linspace(0, len(alike) - 1, SAMPLED).astype(int))]


def _shots(
    files: list[Path], opened: dict[Path, Contents], remarks: list[str]
) -> list[tuple[str, Path]]:
    """A file's shot is the longest number in its name, if that tells the files apart."""
    if any(len(found.shots) > 1 for found in opened.values()):
        held = opened | _open([file for file in files if file not in opened], remarks)
        remarks += [f"left out {file}: it names no shot" for file in held if not held[file].shots]
        return [(shot, file) for file in sorted(held) for shot in held[file].shots]
    stems = [default_name(str(file)) for file in files]
    numbers = [max(re.findall(r"[0-9]+", stem) or [stem], key=len) for stem in stems]
    nested = [safe_name(f"{file.parent.name}-{file.name}") for file in files]
    names = next((one for one in (numbers, stems) if len(set(one)) == len(files)), nested)
    return list(zip(names, files, strict=True))


def _study(signals: Draft, data: Path, sheet: Path) -> list[str]:
    rate = float(f"{signals.rate:.2g}")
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


def write_starter(given: list[Path], config: Path, choices: Choices) -> str:
    """Write `config` and a sheet beside it, and say what to do next."""
    sheet = config.with_name(f"{config.stem}-shots.csv")
    if existing := [path for path in (config, sheet) if path.exists()]:
        raise ShotflowError(f"{existing[0]} exists already: choose another name with --out")
    remarks: list[str] = []
    files = _raw_files(given, remarks)
    if not (opened := _open(_sample(files), remarks)):
        raise ShotflowError("\n  ".join(remarks))
    signals = draft(list(opened.values()), choices)
    shots = _shots(files, opened, remarks)
    data, here = Path(os.path.commonpath([file.parent for file in files])), _absolute(config).parent
    study = _study(signals, data.relative_to(here) if data.is_relative_to(here) else data, sheet)
    head = ["studies:", f"  {quoted(safe_name(config.stem))}:"]
    paths = [file.relative_to(data).as_posix() for _, file in shots]
    # A leading ./ keeps a spreadsheet from taking a name for a formula.
    paths = [path if path[0].isalnum() else f"./{path}" for path in paths]
    write_csv(sheet, {"shot": [shot for shot, _ in shots], "file": paths})
    write_text(config, "\n".join([*head, *(f"    {line}" for line in study), ""]))
    report = list(dict.fromkeys(remarks))[:MOST_REMARKS]
    if len(remarks) > MOST_REMARKS:
        report.append(f"and {len(remarks) - MOST_REMARKS} more")
    report.append(f"Wrote {config} (task: {signals.task}) and {sheet} ({len(shots)} shots).")
    if guesses := [f"  {line.strip()}" for line in study if GUESS in line]:
        report += ["Confirm these lines:", *guesses]
    report.append(f"Then run: shotflow check --config {shlex.quote(str(config))}")
    return "\n".join(report)
