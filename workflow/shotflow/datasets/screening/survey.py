"""A first pass over the stores: which shots can be used, and what each holds."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from shotflow.config.shots import Shots
from shotflow.config.signals import Layout
from shotflow.datasets.fingerprint import Fingerprint, fingerprint
from shotflow.datasets.prepare import has_inputs
from shotflow.datasets.preparer import Preparer
from shotflow.datasets.screening.majority import Profiles
from shotflow.datasets.screening.odd_shots import find_odd_shots
from shotflow.datasets.screening.profile import profiles_of
from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.shot import Shot
from shotflow.shots.store import Store

MOST_CAUSES = 10  # in the message that stops a run


@dataclass
class Survey:
    shots: dict[str, dict[str, Any]] = field(default_factory=dict)
    """A record of each usable shot."""
    fingerprints: dict[str, Fingerprint] = field(default_factory=dict)
    rejected: list[dict[str, str]] = field(default_factory=list)
    copies: list[dict[str, str]] = field(default_factory=list)
    """Shots that are left out because another has the very same signals."""
    faults: list[tuple[str, str]] = field(default_factory=list)
    """Each rejected shot with each of its faults."""

    def set_aside(self, shot: str, file: str, faults: list[str]) -> None:
        self.shots.pop(shot, None)
        prefix = f"shot {shot}: "
        faults = [
            re.sub(rf"^shot {re.escape(shot)} ", "it ", f.removeprefix(prefix)) for f in faults
        ]
        self.rejected.append({"shot": shot, "file": file, "reason": prefix + "; ".join(faults)})
        self.faults += [(shot, fault) for fault in faults]

    def has_too_many_bad(self, max_rejected: float) -> bool:
        """Whether a run must stop. Copies count as neither good nor bad."""
        total = len(self.shots) + len(self.rejected)
        return len(self.rejected) > max_rejected * total or not self.shots

    def causes(self) -> list[str]:
        """The faults, with those that differ only in their numbers told once."""
        kinds = defaultdict(list)
        for shot, fault in self.faults:
            kinds[re.sub(r"[-+]?\d[\d.e+-]*", "", fault)].append((shot, fault))
        lines = []
        for (shot, fault), *rest in kinds.values():
            others = ", ".join(name for name, _ in rest[:12]) + (", ..." if rest[12:] else "")
            lines.append(f"shot {shot}: {fault}" + (f" (likewise {others})" if rest else ""))
        return lines


def stored_shots(stores: list[Path]) -> Iterator[Shot]:
    for path in stores:
        yield from Store(path)


def _describe(shot: Shot, preparer: Preparer) -> dict[str, Any]:
    layout, settings, grid = preparer.layout, preparer.settings, preparer.grid(shot)
    missing = np.isnan(grid.values)
    valid = has_inputs(missing, layout, settings)
    coverage = dict(zip(layout.inputs, 1 - missing.mean(0), strict=True))
    if not valid.any():
        worst = min(coverage, key=lambda name: coverage[name])
        raise BadShotError(
            f"the inputs are never all there, and {worst} is there least: leave the shot or that "
            "signal out, raise preprocessing.max_gap, or name it in preprocessing.expendable"
        )
    coverage |= {name: 0 for name in layout.inputs if not len(shot.signals[name].time)}
    record = {"duration": len(valid) / grid.rate, "usable": round(float(valid.mean()), 4)}
    truth = preparer.describe_truth(shot, grid, valid)
    if truth.model_share is not None:
        record["model_share"] = truth.model_share
    coverage |= truth.coverage
    rounded = {name: round(float(share), 4) for name, share in coverage.items()}
    return shot.provenance | record | {"has_truth": truth.present, "coverage": rounded}


def _keep_one_copy(found: Survey) -> None:
    """Of shots with the very same signals, the first with the best labels stays."""
    by_content = defaultdict(list)
    for record in found.shots.values():
        by_content[record["content"]].append(record)
    for records in by_content.values():
        kept, *copies = sorted(records, key=lambda r: (not r["has_truth"], r.get("model_share", 0)))
        kept["copies"] = [copy["shot"] for copy in copies]
        for copy in copies:
            del found.shots[copy["shot"]]
            reason = f"it has the same signals as shot {kept['shot']}"
            found.copies.append({"shot": copy["shot"], "file": copy["file"], "reason": reason})


def survey(stores: list[Path], preparer: Preparer) -> Survey:
    """Describe each stored shot, and set aside those that are unusable or odd."""
    found, layout = Survey(), preparer.layout
    for path in stores:
        for record in Store(path).rejected:
            found.set_aside(record["shot"], record["file"], [record["reason"]])
    profiles: dict[str, Profiles] = {}
    files, failures = {}, {}
    for shot in stored_shots(stores):
        files[shot.name] = shot.provenance.setdefault("file", "")
        profiles[shot.name] = profiles_of(shot, layout)
        try:
            found.shots[shot.name] = _describe(shot, preparer)
            found.fingerprints[shot.name] = fingerprint(shot, layout)
        except BadShotError as error:
            failures[shot.name] = [str(error)]
    # Where a shot both failed and is odd, what is odd about it is the likelier cause.
    odd = find_odd_shots(profiles, layout, preparer.SHOTS_ARE_EXCERPTS)
    for name, faults in (failures | odd).items():
        found.set_aside(name, files[name], faults)
    _keep_one_copy(found)
    return found


def _refuse_too_many_bad(found: Survey, max_rejected: float) -> None:
    if found.has_too_many_bad(max_rejected):
        total = len(found.shots) + len(found.rejected)
        causes = "".join(f"\n  {cause}" for cause in found.causes()[:MOST_CAUSES])
        raise ShotflowError(
            f"{len(found.rejected)} of {total} shots are bad, which is more than "
            f"shots.max_rejected ({max_rejected:g}) allows. Fix them or raise it; to fetch "
            f"remote shots again, delete the study's stores/ folder.{causes}"
        )


def _refuse_signals_never_found(found: Survey, layout: Layout) -> None:
    """`absent` excuses some shots. A path that none has is misspelt, and would train on nothing."""
    for name, signal in layout.signals.items():
        if all(name in record.get("not_in_file", ()) for record in found.shots.values()):
            raise ShotflowError(
                f"no shot has {name} (the path {signal.path or name!r}): correct its path, which "
                "`shotflow inspect` lists, or leave the signal out"
            )


def _refuse_mixed_releases(found: Survey) -> None:
    releases = {r["release"]: name for name, r in found.shots.items() if r.get("release")}
    if len(releases) > 1:
        listed = ", ".join(f"{release} (shot {shot})" for release, shot in [*releases.items()][:5])
        raise ShotflowError(
            f"the shots mix releases of their source, whose scales may differ: {listed}. Fetch "
            "them all again, or set shots.mix_releases if you know that the signals agree"
        )


def refuse_unsound_study(found: Survey, layout: Layout, shots: Shots) -> None:
    """Stop, with the reasons, if the usable shots do not make a study."""
    _refuse_too_many_bad(found, shots.max_rejected)
    _refuse_signals_never_found(found, layout)
    if not shots.mix_releases:
        _refuse_mixed_releases(found)
