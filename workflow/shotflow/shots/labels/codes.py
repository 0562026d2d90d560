"""From a file's label codes to classes."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from shotflow.config.labels import ELM, LEADING, TRAILING, Labels
from shotflow.errors import BadShotError
from shotflow.shots.names import loose
from shotflow.shots.reading.arrays import text
from shotflow.shots.shot import UNLABELLED, Array, Trace, nearest, runs
from shotflow.shots.text.table import MISSING, NUMERIC

WHOLE_ELM = -2
"""An ELM that is still to be split."""
CODE_NOISE = 1e-5


def whole_codes(codes: Array) -> Array:
    """Undo the last digits' noise that interpolation or float32 leaves on whole numbers."""
    if codes.dtype.kind != "f":
        return codes
    whole = np.round(codes) + 0.0  # adding zero turns -0 into 0
    with np.errstate(invalid="ignore"):
        return np.where(np.abs(codes - whole) < CODE_NOISE, whole, codes)


def _key(code: str) -> str | float:
    """The same for 1, 1.0 and true, and for `Type I` and `type_i`."""
    code = {"true": "1", "false": "0"}.get(code.lower(), code)
    if NUMERIC.fullmatch(code) and code.count(".") + code.count(",") < 2:
        value = float(code.replace(",", "."))
        return round(value, 0) if abs(value - round(value, 0)) < CODE_NOISE else value
    return loose(code)


def class_numbers(labels: Labels) -> dict[str | float, int]:
    """The class number of each code. A class's name stands for itself too."""
    numbers = {name: number for number, name in enumerate(labels.classes)}
    if labels.split_elms:
        numbers[ELM] = WHOLE_ELM
    named = {_key(name): number for name, number in numbers.items() if not name.isdigit()}
    coded = {
        _key(code): numbers[name] if name else UNLABELLED for code, name in labels.codes.items()
    }
    return dict.fromkeys(map(_key, MISSING), UNLABELLED) | named | coded


def class_number(code: str, numbers: dict[str | float, int]) -> int:
    if (number := numbers.get(_key(code))) is None:
        raise BadShotError(
            f"the code {code.removesuffix('.0')[:40]!r} is not in signals.labels.codes: "
            "give it a class there, or null"
        )
    return number


def decode(codes: Array, labels: Labels) -> Array:
    """Give each sample its class number. Codes come in long runs, so each run is looked up."""
    if not len(codes):
        return np.empty(0, np.int8)
    starts = np.flatnonzero(np.r_[True, codes[1:] != codes[:-1]])
    kinds, which = np.unique(codes[starts], return_inverse=True)
    numbers = class_numbers(labels)
    classes = np.array([class_number(text(kind), numbers) for kind in kinds], np.int8)
    return np.repeat(classes[which], np.diff(starts, append=len(codes)))


def split_elms(
    labels: Trace, signal: Trace, classes: tuple[str, ...], onsets: Iterable[int] = ()
) -> Trace:
    """The leading edge runs from an ELM's start through its peak; the rest is trailing.

    `onsets` are samples at which an ELM begins even if another lasts until then.
    """
    values, cuts = labels.values.copy(), np.unique(np.fromiter(onsets, int))
    if not len(signal.time):
        values[values == WHOLE_ELM] = UNLABELLED
        return Trace(labels.time, values)
    at = slice(None) if signal.time is labels.time else nearest(signal.time, labels.time)
    height = np.nan_to_num(signal.values[at], nan=-np.inf)
    for first, last in runs(values == WHOLE_ELM):
        edges = [first, *cuts[(cuts > first) & (cuts < last)], last]
        for start, stop in pairwise(edges):
            values[start:stop] = classes.index(TRAILING)
            values[start : start + height[start:stop].argmax() + 1] = classes.index(LEADING)
    return Trace(labels.time, values)
