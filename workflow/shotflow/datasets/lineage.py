"""The shots that a model has learned from, and which of another study's shots those are."""

from collections import defaultdict
from collections.abc import Iterable

from shotflow.config.base import Frozen
from shotflow.datasets.fingerprint import Fingerprint, surely_differ, twin_groups
from shotflow.shots.names import shot_key


class ShotIdentity(Frozen):
    """Enough to know a shot again, under another name or among another machine's numbers."""

    shot: str
    simulated: bool = False
    content: str = ""
    """The hash of its signals."""
    fingerprint: Fingerprint = {}


def joined(*lineages: Iterable[ShotIdentity]) -> tuple[ShotIdentity, ...]:
    """Each shot once."""
    shots = {(one.shot, one.simulated, one.content): one for shots in lineages for one in shots}
    return tuple(shots.values())


def learned_among(shots: list[ShotIdentity], lineage: Iterable[ShotIdentity]) -> set[str]:
    """The names of those `shots` that are in `lineage`.

    A shot with the name of a learned one counts as learned, unless it is surely another.
    """
    learned = list(lineage)
    if not learned:
        return set()
    namesakes = defaultdict(list)
    for one in learned:
        namesakes[shot_key(one.shot), one.simulated].append(one.fingerprint)
    contents = {one.content for one in learned if one.content}
    groups = twin_groups([one.fingerprint for one in (*learned, *shots)])[len(learned) :]
    return {
        one.shot
        for one, first_twin in zip(shots, groups, strict=True)
        if first_twin < len(learned)
        or one.content in contents
        or not all(
            surely_differ(one.fingerprint, other)
            for other in namesakes[shot_key(one.shot), one.simulated]
        )
    }
