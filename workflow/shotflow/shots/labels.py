"""From a file's label codes to classes."""

import numpy as np

from shotflow.config.signals import ELM, LEADING, TRAILING, Labels
from shotflow.errors import BadShotError
from shotflow.shots.shot import UNLABELLED, Array, Trace, nearest, runs

WHOLE_ELM = -2


def decode(codes: Array, labels: Labels) -> Array:
    """Give each sample its class number, or WHOLE_ELM where an ELM is still to be split."""
    numbers = {name: number for number, name in enumerate(labels.classes)}
    numbers = {ELM: WHOLE_ELM} | numbers
    result = np.full(len(codes), UNLABELLED, np.int8)
    known = np.isnan(codes)
    for code, name in labels.codes.items():
        found = codes == float(code)
        known |= found
        result[found] = UNLABELLED if name is None else numbers[name]
    if not known.all():
        raise BadShotError(f"label code {codes[~known][0]:g} is not in signals.labels.codes")
    return result


def split_elms(labels: Trace, signal: Trace, classes: tuple[str, ...]) -> Trace:
    """The leading edge runs from an ELM's start through its peak; the rest is trailing."""
    values = labels.values.copy()
    height = np.nan_to_num(signal.values[nearest(signal.time, labels.time)], nan=-np.inf)
    for start, stop in runs(values == WHOLE_ELM):
        values[start:stop] = classes.index(TRAILING)
        values[start : start + height[start:stop].argmax() + 1] = classes.index(LEADING)
    return Trace(labels.time, values)
