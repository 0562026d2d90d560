"""Compare each shot with the study's others, and find those that would spoil training.

Each rule looks for the mark of a fault in the files, and not for mere rarity: a disruption, a long
pulse or a shot with the heating off is unusual and sound.
"""

from collections import defaultdict

from shotflow.config.signals import Layout
from shotflow.datasets.screening.majority import OddShots, Profiles
from shotflow.datasets.screening.odd_clocks import (
    clashing_clocks,
    other_time_units,
    other_zeros,
    shifted_signals,
)
from shotflow.datasets.screening.odd_values import (
    negative_values,
    other_scales,
    other_signs,
    slipped_decimals,
    undeclared_fills,
    wild_values,
    zero_targets,
)
from shotflow.datasets.screening.profile import LABELS

LEAST_SAMPLES = 16
WILD_INPUT, WILD_TARGET = 1000, 100  # times the usual peak; a disruption can spike an input


def find_odd_shots(
    profiles: dict[str, Profiles], layout: Layout, excerpts: bool
) -> dict[str, list[str]]:
    """Each odd shot's faults, from each shot's profiles. It stops where no majority decides."""
    faults: dict[str, list[str]] = defaultdict(list)
    compared = {name: signal for name, signal in layout.signals.items() if signal.compare}

    def across_shots(name: str, without: set[str]) -> Profiles:
        return {s: own[name] for s, own in profiles.items() if name in own and s not in without}

    def note(findings: OddShots) -> None:
        for shot, fault in findings:
            if fault not in faults[shot]:
                faults[shot].append(fault)

    for shot, signals in profiles.items():
        if signals:
            note((shot, fault) for fault in clashing_clocks(signals, layout))
    for name, signal in compared.items():
        note(undeclared_fills(name, signal, across_shots(name, set())))
    reference = ""  # the first signal with a clock that spans the shot
    unreadable = set(faults)  # a fill or a wrong clock would distort every comparison
    for name, signal in compared.items():
        is_target = name in layout.targets
        if not (shots := across_shots(name, unreadable)):
            continue
        # An actuator's record, and a list of breakpoints, may span any part of a shot.
        timed = {
            shot: one
            for shot, one in shots.items()
            if one.samples >= LEAST_SAMPLES and signal.absent != "idle"
        }
        misscaled = dict(other_time_units(name, timed)) | dict(other_scales(name, shots))
        note(iter(misscaled.items()))
        shots = across_shots(name, unreadable | misscaled.keys())
        note(wild_values(name, shots, WILD_TARGET if is_target else WILD_INPUT))
        note(other_signs(name, shots))
        if is_target:
            note(zero_targets(name, shots))
        note(negative_values(name, signal, shots, is_target))
        timed = {shot: one for shot, one in timed.items() if shot in shots}
        if reference:
            note(shifted_signals(name, timed, reference, across_shots(reference, set(faults))))
        elif timed:
            reference = name
            note(other_zeros(name, timed, excerpts))
    note(slipped_decimals({name: across_shots(name, set(faults)) for name in compared}, layout))
    labels, clocks = across_shots(LABELS, set(faults)), across_shots(reference, set(faults))
    note(shifted_signals(LABELS, labels, reference, clocks))
    return dict(faults)
