"""Clocks that are written as dates and times of day."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

import numpy as np

from shotflow.errors import BadShotError
from shotflow.shots.shot import Array
from shotflow.shots.text.table import MISSING

DATE_TIME = re.compile(
    r"(?:0 days |(?P<date>[\w ,./-]{5,20}?)(?:T|,? +|_))?"
    r"(?P<hour>[01]?\d|2[0-3]):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?P<half>[AaPp][Mm])? ?(?:Z|UTC|GMT)?"
    r"(?:(?P<sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?"
)
DATES = (
    *("%Y %m %d", "%Y%m%d", "%d %m %Y", "%m %d %Y", "%y %m %d", "%d %m %y", "%m %d %y"),
    *("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%Y %b %d"),
)
SECOND = 10**9  # in nanoseconds
HOUR, DAY = 3600 * SECOND, 86400 * SECOND
EPOCH = datetime(1970, 1, 1)
CURE = "write the times like 2024-12-31 23:59:59.999"


def is_date_time(cell: str) -> bool:
    """12:30 alone is not, since it may be hours or minutes."""
    found = DATE_TIME.fullmatch(cell)
    return bool(found and (found["date"] or found["second"]))


def _time_of_day(found: re.Match[str]) -> int:
    """In nanoseconds, less the time zone's offset."""
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + (12 if found["half"].lower() == "pm" else 0)
    minutes = hour * 60 + int(found["minute"])
    if found["sign"]:
        offset = int(found["zone_hours"]) * 60 + int(found["zone_minutes"] or 0)
        minutes -= offset if found["sign"] == "+" else -offset
    nanoseconds = int((found["fraction"] or "")[:9].ljust(9, "0"))
    return (minutes * 60 + int(found["second"] or 0)) * SECOND + nanoseconds


def _days(dates: list[str]) -> dict[str, int]:
    """Each date's day since 1970. The order of day and month may be open if it changes no gap."""
    readings = []
    for form in DATES:
        with suppress(ValueError):
            parsed = [datetime.strptime(re.sub(r"[ ,./-]+", " ", date), form) for date in dates]
            if all(1900 <= date.year < 2200 for date in parsed):
                readings.append([(date - EPOCH).days for date in parsed])
    if not readings:
        raise BadShotError(f"dates such as {dates[0]!r} and {dates[-1]!r} cannot be read: {CURE}")
    if len({tuple(np.diff(days)) for days in readings}) > 1:
        raise BadShotError(
            f"in {dates[0]!r} and {dates[1]!r} the day or the month may come first: {CURE}"
        )
    return dict(zip(dates, readings[0], strict=True))


def date_times(cells: Sequence[str]) -> Array:
    """As datetime64, or as timedelta64 for a stopwatch's times, which begin with 0 hours."""
    known = np.array([cell not in MISSING for cell in cells])
    dates, times = [], []
    for cell in (cell for cell in cells if cell not in MISSING):
        if not (found := DATE_TIME.fullmatch(cell)):
            raise BadShotError(f"{cell[:40]!r} is not a date and time: {CURE}")
        dates.append(found["date"] or "")
        times.append(_time_of_day(found))
    if any(dates):
        days, kind = _days(list(dict.fromkeys(dates))), "datetime64[ns]"
        times = [days[date] * DAY + time for date, time in zip(dates, times, strict=True)]
    elif min(times) < HOUR and max(times) > DAY - HOUR:
        raise BadShotError(f"the times pass midnight, and have no date: {CURE}")
    else:
        kind = "timedelta64[ns]" if min(times) < HOUR else "datetime64[ns]"
    values = np.full(len(cells), "NaT", kind)
    values[known] = np.array(times).astype(kind)
    return values
