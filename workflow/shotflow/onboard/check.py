"""Try a config on a few shots, and gather every problem before any training."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from shotflow.config.study import Study
from shotflow.datasets.prepare import grid_labels, has_inputs, measured_targets
from shotflow.errors import BadShotError, ShotflowError
from shotflow.onboard.columns import aligned
from shotflow.shots.formats import is_url
from shotflow.shots.ingest import read_entry
from shotflow.shots.listing import Entry, list_shots
from shotflow.shots.resample import to_grid
from shotflow.shots.shot import Shot

FEW_SHOTS = 20
LONGEST, SHORTEST = 500.0, 2e-3  # seconds: beyond these, the unit of time is suspect


@dataclass
class Findings:
    lines: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def _has_truth(shot: Shot, study: Study, found: Findings) -> bool:
    """Put a shot on the grid as a run would."""
    layout, settings = study.signals, study.preprocessing
    grid = to_grid(shot, layout.inputs, settings, causal=study.task == "state")
    missing = np.isnan(grid.values)
    valid = has_inputs(missing, layout, settings)
    worst = list(layout.inputs)[missing.sum(0).argmax()]
    cover = f"shot {shot.name}: the inputs are all there {valid.mean():.0%} of the time"
    if not valid.any():
        raise BadShotError(f"{cover}: leave out {worst}, or name it in preprocessing.expendable")
    if valid.mean() < 0.5:
        found.warnings.append(f"{cover}, and {worst} is there least")
    if not SHORTEST < (length := len(valid) / grid.rate) < LONGEST:
        found.warnings.append(f"shot {shot.name} lasts {length:.3g} s: is time_unit right?")
    if layout.labels:
        return bool((grid_labels(shot, grid, valid) >= 0).any())
    return bool(len(measured_targets(shot, list(layout.targets), grid, valid)[0]))


def _signal_rows(shots: list[Shot], study: Study) -> list[list[str]]:
    rows = [["signal", "unit", "in shots", "rate (Hz)", "least", "greatest", "missing"]]
    for name, signal in study.signals.signals.items():
        traces = [shot.signals[name] for shot in shots if len(shot.signals[name].time)]
        row = [name, signal.unit, f"{len(traces)} of {len(shots)}", "", "", "", ""]
        if traces:
            row[3:] = [
                f"{np.median([1 / trace.step for trace in traces]):.6g}",
                f"{min(np.nanmin(trace.values) for trace in traces):.4g}",
                f"{max(np.nanmax(trace.values) for trace in traces):.4g}",
                f"{np.mean([np.isnan(trace.values).mean() for trace in traces]):.1%}",
            ]
        rows.append(row)
    return rows


def _summarise(shots: list[Shot], study: Study, found: Findings) -> None:
    found.lines.append(aligned(_signal_rows(shots, study)))
    if labels := study.signals.labels:
        known = [shot.labels.values[shot.labels.values >= 0] for shot in shots if shot.labels]
        counts = np.bincount(
            np.concatenate([np.empty(0, int), *known]), minlength=len(labels.classes)
        )
        shares = zip(labels.classes, counts / max(counts.sum(), 1), strict=True)
        found.lines.append("classes: " + ", ".join(f"{name} {share:.1%}" for name, share in shares))
    notes = Counter(note for shot in shots for note in shot.provenance.get("notes", ()))
    found.warnings += [f"{count} of {len(shots)} shots: {note}" for note, count in notes.items()]
    releases = {shot.provenance["release"] for shot in shots if "release" in shot.provenance}
    if len(releases) > 1:
        found.warnings.append(
            f"the shots come from several releases: {', '.join(sorted(releases))}"
        )


def _present(entries: list[Entry], found: Findings) -> list[Entry]:
    lost = [one for one in entries if not (is_url(one.location) or Path(one.location).exists())]
    if lost:
        found.problems.append(
            f"{len(lost)} of {len(entries)} files are missing, such as {lost[0].location}: "
            "correct shots.data or the sheet"
        )
    names = {entry.name for entry in lost}
    return [entry for entry in entries if entry.name not in names]


def check_study(study: Study, count: int) -> Findings:
    """Read `count` shots, spread from the first to the last."""
    found = Findings()
    if study.shots.simulate and not study.shots.data:
        found.lines.append("Its shots will be simulated, so there are no files to check.")
        return found
    try:
        entries = list_shots(study.shots.model_copy(update={"simulate": None}), study.signals)
    except ShotflowError as error:
        found.problems.append(str(error))
        return found
    if len(entries) < FEW_SHOTS:
        found.warnings.append(f"too few shots ({len(entries)}) for scores that can be trusted")
    if len(entries) < (2 if study.split.borrow_validation else 3):
        found.warnings.append("a run needs three shots, or two with split.borrow_validation")
    present = _present(entries, found)
    picks = np.unique(np.linspace(0, len(present) - 1, min(count, len(present))).astype(int))
    shots, truths = [], []
    for at in picks:
        try:
            shots.append(read_entry(present[at], study.signals))
            truths.append(_has_truth(shots[-1], study, found))
        except ShotflowError as error:
            found.problems.append(str(error))
            if not isinstance(error, BadShotError):  # it would only repeat
                break
    found.lines.append(f"{len(entries)} shots listed, {len(picks)} tried, {len(truths)} good")
    if truths and not any(truths):
        what = "labels" if study.task == "state" else "targets"
        found.problems.append(
            f"no shot tried has {what} where its inputs are: check signals.{what}"
        )
    if shots:
        _summarise(shots, study, found)
    return found
