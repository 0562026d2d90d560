"""The sample rate and the start that a file states in attributes, however it spells them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from shotflow.config.signals import Layout
from shotflow.errors import BadShotError, ShotflowError
from shotflow.shots.reading.arrays import attribute, squashed, text
from shotflow.units import quantity

AttributeLevels = Sequence[Mapping[str, Any]]
"""An array's own attributes, and then those of its surroundings from the nearest outwards."""

# These match names in lower case, with nothing but their letters and digits.
RATE = (
    "(acq|acquisition|adc|data|digiti[sz]er)?(samp|sample|sampling)?rate|fs|srate|"
    "(samp|sample|sampling|acq|acquisition)freq(uency)?|f(samp|sample|sampling)|"
    "samplespersec(ond)?"
)
STEP = (
    "dt|deltat|deltatime|t(step|delta|samp|sample)|time(step|delta|increment|interval)|"
    "(samp|sample|sampling)(interval|period|time|spacing)|"
    "(x|wf)(inc|incr|increment)|horiz(ontal)?interval"
)
START = (
    "(t|time)(0|zero|start|beg|begin|first|offset|origin)|start|"
    "(start|starting|begin|first|initial)time|"
    "startt|firstsampletime|timeoffirstsample|x(start|org|origin|zero)|initialx|wfstartoffset|"
    "horiz(ontal)?offset"
)
# These may bear on the start, but do not say how.
LIKE_A_START = re.compile(
    ".*(start|begin|trig|offset|shift).*time.*|.*time.*(start|begin|trig|offset|shift).*|"
    "t(min|trig|shift|init).*|.*delay.*|pretrig.*|trig(ger)?([mnu]?s)?|(acq|record)[a-z]*start.*"
)
# So may these, among an array's own attributes. A whole file's may be about anything.
OWN_START = re.compile(".*(start|begin|first|onset).*|origin|t(1|ini)|time(min|range|span|window)")
SUFFIXES = {
    "Hz": {"hz": "Hz", "khz": "kHz", "mhz": "MHz", "ghz": "GHz"}
    | {"sps": "Hz", "ksps": "kHz", "msps": "MHz", "gsps": "GHz"},
    "s": {"s": "s", "sec": "s", "seconds": "s", "ms": "ms", "msec": "ms", "milliseconds": "ms"}
    | {"us": "us", "usec": "us", "μs": "us", "microseconds": "us", "ns": "ns", "nsec": "ns"},
}
SAMPLES_A_SECOND = re.compile(r"(S|Sa|[sS]amples?) ?/ ?s(ec)?$|[sS]ps$|SPS$")
BARE = re.compile(r"[\d\s.eE+-]+")


def _with_unit_suffix(words: str, unit: str) -> re.Pattern[str]:
    """A name may end in its unit, as `dt_ms` does."""
    return re.compile(f"(?:{words})(?:(?:in)?(?P<unit>{'|'.join(SUFFIXES[unit])}))?")


def is_timing(name: str) -> bool:
    """Whether a name is one of a rate, a step or a start."""
    patterns = (
        _with_unit_suffix(RATE, "Hz"),
        _with_unit_suffix(f"{STEP}|{START}", "s"),
        LIKE_A_START,
    )
    return any(pattern.fullmatch(squashed(name)) for pattern in patterns)


def _stated(
    attrs: Mapping[str, Any], pattern: re.Pattern[str], unit: str, usual: str, own: bool
) -> Iterator[tuple[str, float]]:
    for key, value in attrs.items():
        if not (found := pattern.fullmatch(squashed(key))) or not (written := text(value)):
            continue
        if BARE.fullmatch(written):
            given = attribute(attrs, f"{key}_units", f"{key}_unit")
            written += f" {text(given or SUFFIXES[unit].get(found['unit'], usual))}"
        try:
            if len(set(np.ravel(value).tolist())) > 1:
                raise ShotflowError("it has several values")
            yield key, quantity(SAMPLES_A_SECOND.sub("Hz", written), unit)
        except ShotflowError as error:
            # A file's own `start_time` is often the date on which it was written.
            if own or re.fullmatch(r"[-+]?[\d.]+([eE][-+]?\d+)?( .*)?", written):
                raise BadShotError(
                    f"the attribute {key}: {error}: name the right one in signals.rate_attribute "
                    "or signals.start_attribute"
                ) from None


def _setting(
    levels: AttributeLevels, depth: int, words: str, named: str | None, unit: str, usual: str
) -> float | None:
    """What one level says, under the name that the config gives or else a usual one."""
    pattern = _with_unit_suffix(words, unit)
    if named:
        name = re.escape(squashed(named))
        if re.search(r"[\W_][a-zA-Zµμ]+\W?$|Hz$", named):  # `T_s` may end in a unit, unlike `Ts`
            pattern = re.compile(f"(?={name}$){_with_unit_suffix('.+?', unit).pattern}")
        else:
            pattern = re.compile(f"{name}(?P<unit>)")
    found = dict(_stated(levels[depth], pattern, unit, usual, depth == 0 or bool(named)))
    if found and not np.allclose(list(found.values()), min(found.values()), 1e-6, 0):
        raise BadShotError(
            f"the attributes {' and '.join(found)} disagree: name the right one in "
            "signals.rate_attribute or signals.start_attribute"
        )
    return next(iter(found.values()), None)


def _time_unit(levels: AttributeLevels, layout: Layout, given: str | None) -> str:
    own = (attribute(attrs, "time_units", "time_unit", "x_units", "x_unit") for attrs in levels)
    return given or next(map(text, filter(None, own)), None) or layout.time_unit or "s"


def stated_rate(levels: AttributeLevels, layout: Layout, unit: str | None = None) -> float | None:
    """The nearest rate or step that the file states. `unit` is that of a bare step."""
    unit = _time_unit(levels, layout, unit)
    for depth in range(len(levels)):
        rate = _setting(levels, depth, RATE, layout.rate_attribute, "Hz", "Hz")
        if not rate and (step := _setting(levels, depth, STEP, None, "s", unit)):
            rate = 1 / step
        if rate and rate > 0:
            return rate
    return None


def stated_start(levels: AttributeLevels, layout: Layout, unit: str | None = None) -> float | None:
    unit = _time_unit(levels, layout, unit)
    starts = (
        _setting(levels, depth, START, layout.start_attribute, "s", unit)
        for depth in range(len(levels))
    )
    return next((start for start in starts if start is not None), None)


def start_of(levels: AttributeLevels, layout: Layout, unit: str | None) -> float:
    """The time of the first sample of an array that has no clock."""
    try:
        start = stated_start(levels, layout, unit)
    except BadShotError as error:
        if layout.start is None:
            raise BadShotError(f"{error}, or set signals.start") from None
        return layout.start
    if start is not None:
        return start
    if layout.start_attribute:
        raise BadShotError(f"there is no attribute {layout.start_attribute}")
    if layout.start is not None:
        return layout.start
    suspects = [(key, one) for key, one in levels[0].items() if OWN_START.fullmatch(squashed(key))]
    for attrs in levels:
        suspects += [
            (key, one) for key, one in attrs.items() if LIKE_A_START.fullmatch(squashed(key))
        ]
    for key, value in suspects:
        number = re.fullmatch(r"[-+]?([\d.]+)([eE][-+]?\d+)?( ?[^\d]*)", text(value))
        if number and number[1].strip("0."):
            raise BadShotError(
                f"the attribute {key} may move its start: set signals.start_attribute to "
                f"{key} if that is the time of the first sample, or else set signals.start"
            )
    return 0.0
