"""The table of a study's signals and classes that `check` prints."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from shotflow.config.signals import Layout
from shotflow.onboard.columns import aligned
from shotflow.shots.shot import Shot


def overview(shots: Iterable[Shot], layout: Layout) -> list[str]:
    classes = layout.labels.classes if layout.labels else ()
    seen, counts, total = defaultdict(list), np.zeros(len(classes), int), 0
    for shot in shots:
        total += 1
        for name, trace in shot.signals.items():
            if len(trace.time):
                ends = np.nanmin(trace.values), np.nanmax(trace.values)
                seen[name].append((1 / trace.step, *ends, np.isnan(trace.values).mean()))
        if shot.labels:
            known = shot.labels.values[shot.labels.values >= 0]
            counts += np.bincount(known, minlength=len(classes))
    if not total:
        return []
    rows = [["signal", "unit", "in shots", "rate (Hz)", "least", "greatest", "missing"]]
    for name, signal in layout.signals.items():
        cells = ["", "", "", ""]
        if seen[name]:
            rates, lows, highs, missing = np.array(seen[name]).T
            cells = [f"{np.median(rates):.6g}", f"{lows.min():.4g}", f"{highs.max():.4g}"]
            cells.append(f"{missing.mean():.1%}")
        rows.append([name, signal.unit, f"{len(seen[name])} of {total}", *cells])
    if not classes:
        return [aligned(rows)]
    shares = zip(classes, counts / max(counts.sum(), 1), strict=True)
    return [aligned(rows), "classes: " + ", ".join(f"{name} {share:.1%}" for name, share in shares)]
