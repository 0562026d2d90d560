"""The split, by shot."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from shotflow.config.datasets import Split
from shotflow.errors import ShotflowError
from shotflow.files import digest
from shotflow.shots.listing import Entry


@dataclass(frozen=True)
class Candidate:
    entry: Entry
    has_truth: bool


def _by_share(names: list[str], validation: float, test: float) -> dict[str, str]:
    """Training shots first, test shots last. A share above zero gets a shot while any is spare."""
    tested = min(max(round(test * len(names)), test > 0), max(len(names) - 1, 0))
    spare = max(len(names) - tested - 1, 0)
    validated = min(max(round(validation * len(names)), validation > 0), spare)
    parts = ["train"] * (len(names) - tested - validated) + ["validation"] * validated
    return dict(zip(names, parts + ["test"] * tested, strict=True))


def assign(candidates: list[Candidate], settings: Split) -> dict[str, str]:
    """Each shot's split. `candidates` are in shot order, which counts as chronological."""
    usable = [candidate.entry for candidate in candidates if candidate.has_truth]
    listed = {c.entry.name: c.entry.columns.get("split", "") for c in candidates}
    by = settings.by or ("sheet" if any(listed.values()) else "random")

    def shuffled(names: list[str], purpose: str) -> list[str]:
        # Ranking by hash, unlike a shuffle, leaves other shots in place when one is added.
        return sorted(names, key=lambda name: digest(settings.seed, purpose, name))

    if by == "sheet":
        if blank := [entry.name for entry in usable if not listed[entry.name]]:
            raise ShotflowError(
                f"shot {blank[0]} has no split in the sheet: fill it in, or set split.by: random"
            )
        splits = {entry.name: listed[entry.name] for entry in usable}
    else:
        folder = settings.test_folder
        held = {e.name for e in usable if PurePosixPath(e.location).parent.name == folder}
        rest = [entry.name for entry in usable if entry.name not in held]
        rest = shuffled(rest, "split") if by == "random" else rest
        splits = _by_share(rest, settings.validation, 0 if folder else settings.test)
        splits |= dict.fromkeys(held, "test")
    if settings.keep_labels is not None:
        training = shuffled([name for name, split in splits.items() if split == "train"], "labels")
        splits |= dict.fromkeys(training[settings.keep_labels :], "unlabelled")

    needed = {"train", "test"} | (set() if settings.borrow_validation else {"validation"})
    if empty := sorted(needed - set(splits.values())):
        raise ShotflowError(
            f"the {' and '.join(empty)} split is empty: {len(usable)} of {len(candidates)} usable "
            "shots have labels or targets. Add shots, or change `split` or the sheet's split column"
        )
    # A shot that the sheet holds out stays out of training even if its labels are missing.
    return {
        name: splits.get(name, "unused" if given in ("validation", "test") else "unlabelled")
        for name, given in listed.items()
    }
