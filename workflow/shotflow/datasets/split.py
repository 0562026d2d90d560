"""The split, by shot. A shot and its twins count as one."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from shotflow.config.datasets import Split
from shotflow.errors import ShotflowError
from shotflow.files import digest, read_json, write_json
from shotflow.shots.finding.listing import Entry

MOST_HELD_OUT_FIRST = ("test", "validation", "train", "unlabelled")


class EmptySplitError(ShotflowError):
    """The shots do not fill every split that a study needs."""


@dataclass(frozen=True)
class Candidate:
    entry: Entry
    has_truth: bool
    twin: str | None = None
    """The name of the first copy of this shot, if it has several."""
    learned: bool = False
    """A model that the study starts from has learned from it."""
    model_labelled: bool = False
    """A model made its labels, but for a few corrections."""

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def listed(self) -> str:
        return self.entry.columns.get("split", "")


def _draw(settings: Split, name: str, purpose: str = "split") -> float:
    """A number from 0 to 1 that no other shot has any bearing on."""
    return int(digest(settings.seed, purpose, name), 16) / 16**16


def _count(share: float, total: int, drawn: int | None, most: int) -> int:
    """The size of a held-out split.

    The draws stand unless they leave it empty or far too large, since a shot that is moved to mend
    that may move back when others are added.
    """
    wanted = max(round(share * total), 1) if share else 0
    if drawn is not None and wanted:
        wanted = min(max(drawn, 1), 3 * wanted - 2)
    return max(0, min(wanted, most))


def _by_share(names: list[str], barred: set[str], settings: Split) -> dict[str, str]:
    """Training shots first and test shots last, in shot order or in the order of their draws."""
    draws = {name: _draw(settings, name) for name in names}
    random = settings.by == "random"
    test = 0 if settings.test_folder else settings.test
    ranked = sorted(names, key=draws.__getitem__) if random else names

    def last(among: list[str], share: float, total: int, above: float, most: int) -> list[str]:
        drawn = sum(draws[name] >= above for name in among) if random else None
        return among[len(among) - min(len(among), _count(share, total, drawn, most)) :]

    testable = [name for name in ranked if name not in barred]
    tested = set(last(testable, test, len(testable), 1 - test, len(names) - 1))
    rest = [name for name in ranked if name not in tested]
    cut = 1 - test - settings.validation
    validated = set(last(rest, settings.validation, len(names), cut, len(rest) - 1))
    return {
        name: "test" if name in tested else "validation" if name in validated else "train"
        for name in names
    }


def _given(copies: list[Candidate], settings: Split) -> str | None:
    """The split that the user gave. Where copies differ, a held-out shot stays held out."""
    if settings.by != "sheet":
        folder = settings.test_folder
        usable = (copy for copy in copies if copy.has_truth)
        held = any(PurePosixPath(copy.entry.location).parent.name == folder for copy in usable)
        return "test" if held else None
    if blank := [copy.name for copy in copies if copy.has_truth and not copy.listed]:
        raise ShotflowError(
            f"shot {blank[0]} has no split in the sheet: fill it in, or set split.by: random"
        )
    return min((copy.listed for copy in copies if copy.listed), key=MOST_HELD_OUT_FIRST.index)


def _empty_splits(splits: dict[str, str], settings: Split) -> list[str]:
    needed = {"train", "test"} | (set() if settings.borrow_validation else {"validation"})
    return sorted(needed - set(splits.values()))


def _continued_in_time(names: list[str], before: dict[str, str]) -> dict[str, str]:
    """A new shot joins the one before it, so the cuts in time stay where they were."""
    splits, current = {}, "train"
    for name in names:
        current = splits[name] = before.get(name, current)
    return splits


def _split_groups(
    groups: dict[str, list[Candidate]], settings: Split, earlier: dict[str, str]
) -> dict[str, str]:
    """The split of each group of copies that has labels or targets."""
    learned = {key for key, copies in groups.items() if any(copy.learned for copy in copies)}
    given = {key: _given(copies, settings) for key, copies in groups.items()}
    fixed = {key: split for key, split in given.items() if split}
    if seen := [key for key in fixed if fixed[key] == "test" and key in learned]:
        raise ShotflowError(
            f"the `start_from` model has learned from {len(seen)} of the test shots "
            f"({', '.join(seen[:10])}), so its scores would be false: choose other test shots, "
            "or another model"
        )
    free = [key for key in groups if key not in fixed]
    by_people = {
        key
        for key in free
        if key not in learned and any(c.has_truth and not c.model_labelled for c in groups[key])
    }
    # With no labels by people, held-out shots can still show agreement with the labelling model.
    barred = set(free) - by_people if by_people else learned
    fresh = _by_share(free, barred, settings)
    before = {key: earlier[c.name] for key in free for c in groups[key] if c.name in earlier}
    if settings.by == "chronological" and before:
        before = _continued_in_time(free, before)
    kept = fresh | before
    for key in barred & kept.keys():
        if kept[key] == "test":
            kept[key] = fresh[key]
    return fixed | (fresh if _empty_splits(fixed | kept, settings) else kept)


def _refuse_empty(splits: dict[str, str], candidates: list[Candidate], settings: Split) -> None:
    if not (empty := _empty_splits(splits, settings)):
        return
    usable = [candidate for candidate in candidates if candidate.has_truth]
    cause = f"{len(usable)} of {len(candidates)} usable shots have labels or targets"
    if learned := sum(candidate.learned for candidate in usable):
        cause += f", and the `start_from` model has learned from {learned}, which cannot be tested"
    if copies := sum(candidate.twin not in (None, candidate.name) for candidate in usable):
        cause += f", and {copies} are copies of others"
    raise EmptySplitError(
        f"the {' and '.join(empty)} split is empty: {cause}. "
        "Add shots, or change `split` or the sheet's split column"
    )


def assign(
    candidates: list[Candidate], settings: Split, earlier: dict[str, str] | None = None
) -> dict[str, str]:
    """Each shot's split. `candidates` are in shot order, which counts as chronological.

    Unless a sheet gives the split, shots keep what they had in an `earlier` one.
    """
    listed = any(candidate.listed for candidate in candidates)
    by = settings.by or ("sheet" if listed else "random")
    settings = settings.model_copy(update={"by": by})
    earlier = earlier if earlier and by != "sheet" else {}
    copies = defaultdict(list)
    for candidate in candidates:
        copies[candidate.twin or candidate.name].append(candidate)
    usable = {key: group for key, group in copies.items() if any(c.has_truth for c in group)}
    # A training shot whose labels were hidden is still a training shot.
    before = {name: split.replace("unlabelled", "train") for name, split in earlier.items()}
    of_group = _split_groups(usable, settings, before)

    splits: dict[str, str] = {}
    for key, group in copies.items():
        split = of_group.get(key, "unlabelled")
        # A held-out shot stays out of training even if its labels are missing.
        held_out = {split, *(c.listed for c in group if by == "sheet" or not c.has_truth)}
        lacking = "unused" if held_out & {"validation", "test"} else "unlabelled"
        splits |= {copy.name: split if copy.has_truth else lacking for copy in group}
    tested = [candidate for candidate in candidates if splits[candidate.name] == "test"]
    if not all(candidate.model_labelled for candidate in tested):
        splits |= {candidate.name: "unused" for candidate in tested if candidate.model_labelled}
    if settings.keep_labels is not None:
        training = sorted(
            (name for name, split in splits.items() if split == "train"),
            key=lambda name: (earlier.get(name) != "train", _draw(settings, name, "labels")),
        )
        splits |= dict.fromkeys(training[settings.keep_labels :], "unlabelled")
    _refuse_empty(splits, candidates, settings)
    return {candidate.name: splits[candidate.name] for candidate in candidates}


def assign_and_remember(
    candidates: list[Candidate], settings: Split, memory: Path
) -> dict[str, str]:
    """`assign`, with the earlier splits in the file `memory`. Other settings start afresh."""
    key = digest(settings)
    remembered = read_json(memory) if memory.exists() else {}
    earlier = remembered["splits"] if remembered.get("settings") == key else {}
    splits = assign(candidates, settings, earlier)
    chosen = {c.name: splits[c.name] for c in candidates if c.has_truth and not c.listed}
    chosen = {name: split for name, split in chosen.items() if split != "unused"}
    write_json(memory, {"settings": key, "splits": earlier | chosen})
    return splits


def drift_warnings(splits: dict[str, str], settings: Split) -> list[str]:
    """The cuts of a chronological split stay, so all later shots become test shots."""
    tested = sum(split == "test" for split in splits.values())
    if settings.by != "chronological" or settings.test_folder:
        return []
    if tested <= 2 * max(1, settings.test * len(splits)):
        return []
    return [
        f"{tested} of the {len(splits)} shots are test shots, since shots keep their split and "
        "the new ones are later. Change split.seed to cut the split anew."
    ]
