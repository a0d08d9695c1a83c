"""Clock times as loggers and people write them.

A time is counted in seconds as if its clock showed UTC, so that it prints as it was written.
"""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta, timezone
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from seamwatch.errors import InputError
from seamwatch.vision.arrays import Array

DateOrder = Literal["dmy", "mdy"]
DAY_S = 86400
_MONTHS = "janfebmaraprmayjunjulaugsepoctnovdec"
_TIME = re.compile(
    r"(?P<date>.*?)[\sT_,]*(?P<early>[上下]午)?\s*(?P<h>\d{1,2}):(?P<m>\d\d)"
    r"(?::(?P<s>\d\d(?:[.,]\d+)?))?\s*(?P<half>[ap]\.?m\.?)?\s*"
    r"(?P<zone>Z|UTC|GMT|(?:UTC|GMT)?(?P<sign>[+-])(?P<zh>\d\d?):?(?P<zm>\d\d)?)?",
    re.IGNORECASE,
)
_UNIX_TIME = re.compile(r"\d{10}(\.\d+)?|\d{13}")
_EXAMPLE = "Write it as 2027-01-31 14:05:09.5"


class BadTime(ValueError):
    def __init__(self, row: int, problem: str) -> None:
        super().__init__(problem)
        self.row = row


class ClockTimes(NamedTuple):
    seconds: Array
    zone_s: float | None
    """The first time's offset from UTC, to which the others were brought. None if it has none."""
    dated: bool
    """Times of day alone count from day 0."""
    doubt: BadTime | None
    """Set where day and month could be swapped. The steps between the times hold either way."""


def read_times(cells: Sequence[str], order: DateOrder | None = None) -> ClockTimes:
    parts = [_split(row, cell) for row, cell in enumerate(cells)]
    dates, zone_s = [own[0] for own in parts], parts[0][2]
    of_day = np.array([at if own is None else at - own + (zone_s or 0) for _, at, own in parts])
    if not any(dates):
        midnights = np.cumsum(np.diff(of_day, prepend=of_day[0]) < -DAY_S / 2)
        return ClockTimes(of_day + DAY_S * midnights, zone_s, False, None)
    readings: list[Array] = []
    orders: tuple[DateOrder, ...] = (order,) if order else ("dmy", "mdy")
    for each in orders:
        days = [_day(text, each) for text in dates]
        if None not in days:
            readings.append(of_day + DAY_S * np.array(days))
    if not readings:
        row = next(row for row, text in enumerate(dates) if _day(text, orders[0]) is None)
        raise BadTime(row, f"{cells[row]!r} is no date and time. {_EXAMPLE}")
    # Across midnight, only the right order gives the next day.
    readings.sort(key=np.ptp)
    doubt = None
    if len(readings) > 1 and not np.array_equal(readings[0], readings[1]):
        spans = np.ptp(readings, axis=1)
        if spans[1] - spans[0] < DAY_S or spans[0] > 7 * DAY_S:
            problem = f"{dates[0]!r} may have the day or the month first. Add --dates dmy or mdy"
            doubt = BadTime(0, problem)
    return ClockTimes(readings[0], zone_s, True, doubt)


def read_time(text: str, name: str, zone_s: float | None, order: DateOrder | None = None) -> float:
    """One typed time, on the clock whose offset is `zone_s`; by default this computer's."""
    try:
        times = read_times([text if ":" in text else f"{text} 0:00"], order)
        if times.doubt or not times.dated:
            raise BadTime(0, f"{text!r} needs a date with its year first. {_EXAMPLE}")
    except BadTime as error:
        raise InputError(f"{name}: {error}.") from None
    return float(in_zone(times, zone_s)[0])


def in_zone(times: ClockTimes, zone_s: float | None) -> Array:
    if times.zone_s is None:
        return times.seconds
    utc = times.seconds - times.zone_s
    return utc + (local_zone_s(utc[0]) if zone_s is None else zone_s)


def local_zone_s(utc_s: float) -> float:
    offset = datetime.fromtimestamp(utc_s, UTC).astimezone().utcoffset()
    return offset.total_seconds() if offset else 0.0


def as_text(seconds: float, zone_s: float | None = None, timespec: str = "seconds") -> str:
    moment = datetime(1970, 1, 1) + timedelta(seconds=seconds)
    zone = None if zone_s is None else timezone(timedelta(seconds=zone_s))
    return moment.replace(tzinfo=zone).isoformat(" ", timespec)


def _split(row: int, cell: str) -> tuple[str, float, float | None]:
    """The date's text, the seconds into that day, and the zone's offset."""
    if _UNIX_TIME.fullmatch(cell):
        return "1970-01-01", float(cell) / (1000 if cell.isdigit() and cell[10:] else 1), 0.0
    found = _TIME.fullmatch(cell)
    if not found or int(found["h"]) > 24 or int(found["m"]) > 59:
        raise BadTime(row, f"{cell!r} is no clock time. {_EXAMPLE}, or name seconds time_s")
    hour, zone_s = int(found["h"]), None
    if half := found["half"] or found["early"]:
        hour = hour % 12 + 12 * (half[0] in "pP下")
    if found["zone"]:
        zone_s = 3600.0 * int(found["zh"] or 0) + 60 * int(found["zm"] or 0)
        zone_s *= -1 if found["sign"] == "-" else 1
    seconds = float((found["s"] or "0").replace(",", "."))
    return found["date"], 3600 * hour + 60 * int(found["m"]) + seconds, zone_s


@lru_cache(maxsize=1024)
def _day(text: str, order: DateOrder) -> int | None:
    """Days since 1970."""
    numbers = re.findall(r"\d+", re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text))
    names = (_MONTHS.find(word[:3]) for word in re.findall(r"[a-z]{3,}", text.lower()))
    month = next((str(at // 3 + 1) for at in names if at % 3 == 0), None)
    if month and len(numbers) == 2:
        numbers = [numbers[0], month, numbers[1]]
    if len(numbers) != 3:
        return None
    if len(numbers[0]) != 4:
        # With points, or with the month's name, the day always comes first.
        day_first = month or "." in text or order == "dmy"
        numbers = numbers[::-1] if day_first else [numbers[2], *numbers[:2]]
    year, *rest = map(int, numbers)
    try:
        return (date(year + 2000 * (year < 100), *rest) - date(1970, 1, 1)).days
    except OverflowError, ValueError:
        return None
