"""What the rules for odd shots share: clusters of shots, and the vote between them."""

from collections.abc import Iterator

from shotflow.datasets.screening.profile import Profile
from shotflow.errors import ShotflowError

Profiles = dict[str, Profile]
OddShots = Iterator[tuple[str, str]]
"""Pairs of a shot and its likely fault, with the cure."""

GAP = 20  # a factor; sound shots leave no such gap in their levels or their clocks


def clusters_of(values: dict[str, float], gap: float) -> list[list[str]]:
    """The shots, cut wherever their sorted values jump by more than `gap`. The largest is first."""
    clusters: list[list[str]] = []
    for shot in sorted(values, key=values.__getitem__):
        if not clusters or values[shot] - values[clusters[-1][-1]] > gap:
            clusters.append([])
        clusters[-1].append(shot)
    return sorted(clusters, key=len, reverse=True)


def outvoted(usual: list[str], odd: dict[str, str], name: str) -> OddShots:
    """The odd shots, if the usual ones are a majority."""
    if odd and len(usual) <= len(odd):
        shot, fault = next(iter(odd.items()))
        raise ShotflowError(
            f"the shots disagree on {name}, and no majority says which are right: {len(usual)} are "
            f"like shot {usual[0]}, and {len(odd)} are not, such as shot {shot}: {fault}. If all "
            f"are sound, give {name} `compare: false`"
        )
    yield from odd.items()
