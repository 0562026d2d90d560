"""The shots that a model has learned from, and which of another study's shots those are."""

import math
import random
from collections import defaultdict
from collections.abc import Iterable

from shotflow.config.base import Frozen
from shotflow.datasets.fingerprint import Fingerprint, likeness, twin_groups
from shotflow.shots.names import shot_key

SAME_LIKENESS = 0.98
MOST_PAIRS, MOST_STRANGERS = 40, 12  # that are compared to judge a numbering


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


def _same_numbering(
    pairs: list[tuple[ShotIdentity, ShotIdentity]], learned: list[ShotIdentity]
) -> bool:
    """Whether shots are more like their learned namesakes than like the other learned shots.

    They are, even after filtering or in another channel, unless the machine is another.
    """
    draw, wins = random.Random(0), []
    for shot, namesake in pairs[:: len(pairs) // MOST_PAIRS + 1]:
        strangers = draw.sample(learned, min(len(learned), MOST_STRANGERS))
        own = likeness(shot.fingerprint, namesake.fingerprint)
        others = (likeness(shot.fingerprint, s.fingerprint) for s in strangers if s is not namesake)
        known = [other for other in others if other is not None]
        if own is not None and known:
            wins.append(sum(own > other for other in known) / len(known))
    # By chance each share is uniform from 0 to 1, and one sum in 200 is this high.
    return sum(wins) > len(wins) / 2 + 2.6 * math.sqrt(len(wins) / 12)


def _could_be(shot: ShotIdentity, namesake: ShotIdentity) -> bool:
    alike = likeness(shot.fingerprint, namesake.fingerprint)
    return alike is None or alike >= SAME_LIKENESS


def learned_among(shots: list[ShotIdentity], lineage: Iterable[ShotIdentity]) -> set[str]:
    """The names of those `shots` that are in `lineage`.

    A shot with the name of a learned one counts as learned, unless it is another machine's.
    """
    learned = list(lineage)
    if not learned:
        return set()
    contents = {one.content for one in learned if one.content}
    groups = twin_groups([one.fingerprint for one in (*learned, *shots)])[len(learned) :]
    copies = {
        one.shot
        for one, first_twin in zip(shots, groups, strict=True)
        if first_twin < len(learned) or one.content in contents
    }
    namesakes = defaultdict(list)
    for one in learned:
        namesakes[shot_key(one.shot), one.simulated].append(one)
    pairs = [
        (one, other) for one in shots for other in namesakes[shot_key(one.shot), one.simulated]
    ]
    if not _same_numbering(pairs, learned):
        pairs = [pair for pair in pairs if _could_be(*pair)]
    return copies | {shot.shot for shot, _ in pairs}
