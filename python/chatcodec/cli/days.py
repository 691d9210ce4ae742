"""The day of a message, from the time in its id, and the days that `--since` and `--until` name."""

import re
import time
from argparse import ArgumentTypeError
from calendar import monthrange
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import NamedTuple

UNKNOWN = "(unknown)"

_DAY_MS = 86_400_000
# Every time zone's midnight is on a quarter of an hour.
_QUARTER_MS = 900_000
_DATE = re.compile(r"(\d{4})(?:(\d\d)(\d\d)|[-/.](\d\d?)(?:[-/.](\d\d?))?)")


class Day(NamedTuple):
    shown: str = UNKNOWN
    # Prices change from one day in UTC to the next.
    in_utc: str = UNKNOWN


class Calendar:
    def __init__(self, is_utc: bool, since: date | None, until: date | None) -> None:
        if since and until and since > until:
            raise ValueError(f"--since {since} is after --until {until}")
        self.is_utc, self.has_limits = is_utc, bool(since or until)
        self._first, self._last = (since or date.min).isoformat(), (until or date.max).isoformat()
        self._started = _as_in_an_id(time.time_ns() // 10**6)
        # How the ids begin that are known to be of this day, at the least and the most.
        self._known = ("", "", Day())

    def day_of(self, message_id: str) -> Day:
        moment = message_id[:13]
        # An id made during this run means that the file gave no time.
        if len(message_id) != 36 or message_id[14] != "7" or moment >= self._started:
            return Day()
        first, last, day = self._known
        if not first <= moment <= last:
            first, last, day = self._known = self._around(moment)
        return day

    def includes(self, day: Day) -> bool:
        is_within = day.shown != UNKNOWN and self._first <= day.shown <= self._last
        return is_within or not self.has_limits

    def _around(self, moment: str) -> tuple[str, str, Day]:
        span = _DAY_MS if self.is_utc else _QUARTER_MS
        try:
            start = int(moment.replace("-", ""), 16) // span * span
            in_utc = datetime.fromtimestamp(start // 1000, UTC)
            shown = in_utc if self.is_utc else in_utc.astimezone()
        except (ValueError, OverflowError, OSError):
            return moment, moment, Day()
        day = Day(shown.date().isoformat(), in_utc.date().isoformat())
        return _as_in_an_id(start), _as_in_an_id(start + span - 1), day


def first_day(text: str) -> date:
    return _days_of(text)[0]


def last_day(text: str) -> date:
    return _days_of(text)[1]


def _days_of(text: str) -> tuple[date, date]:
    """A day, or the ends of a month. The year comes first, since 01/02/2026 may be two days."""
    if found := _DATE.fullmatch(text.strip()):
        year, month, *day = map(int, filter(None, found.groups()))
        with suppress(ValueError):
            first, last = day * 2 or (1, monthrange(year, month)[1])
            return date(year, month, first), date(year, month, last)
    raise ArgumentTypeError(f"expected YYYY-MM-DD or YYYY-MM, found {text!r}")


def _as_in_an_id(unix_ms: int) -> str:
    return unix_ms.to_bytes(6).hex("-", -4)
