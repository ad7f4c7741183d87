"""A time named in a question, such as "last week" or "in March"."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from trajectories import times
from trajectories.patterns import regex

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_UNITS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "year": relativedelta(years=1),
}
_MONTH = f"(?P<month>{'|'.join(f'{name[:3]}(?:{name[3:]})?' for name in _MONTHS)}|sept)"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_UNIT = f"(?P<unit>{'|'.join(_UNITS)})"
_COUNT = rf"(?P<count>\d{{1,3}}|a|{'|'.join(_NUMBERS)})"
_LEAD = "(?:in|during|on|last|this|early|late|mid)[ -]"
#: Every pattern below needs one of these. Most questions have none, and compile none of them.
_CUE = regex(rf"\d|\b{_MONTH}\b|{_UNIT}|morning|night", re.IGNORECASE)
#: The most exact first. A month alone needs a word before it, as "may" and "march" are verbs too.
_PATTERNS = [
    regex(rf"\b{pattern}\b", re.IGNORECASE)
    for pattern in (
        rf"(?<![-/]){_YEAR}-(?P<month>\d\d)(?:-(?P<day>\d\d))?(?![-/])",
        rf"{_DAY} (?:of )?{_MONTH},? ?{_YEAR}",
        rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
        rf"{_MONTH},? (?:of )?{_YEAR}",
        rf"on (?:the )?{_DAY} (?:of )?{_MONTH}",
        rf"{_LEAD}{_MONTH}",
        rf"(?:in|during) {_YEAR}",
        rf"(?:past|last) {_COUNT} {_UNIT}s(?P<since>)",
        rf"{_COUNT} {_UNIT}s? ago",
        rf"(?P<which>last|past|this) {_UNIT}",
        rf"(?:on|last) (?P<weekday>{'|'.join(times.WEEKDAYS)})",
        r"(?P<which>yesterday|today|this morning|last night)",
    )
]


class Period(NamedTuple):
    start: int
    end: int


def _start_of(unit: str, day: datetime) -> datetime:
    if unit == "week":
        return day - timedelta(days=day.weekday())
    return day if unit == "day" else day.replace(day=1, month=day.month if unit == "month" else 1)


def _dated(parts: dict[str, str], today: datetime) -> tuple[datetime, datetime]:
    name = parts.get("month", "1")
    month = int(name) if name.isdigit() else [each[:3] for each in _MONTHS].index(name[:3]) + 1
    start = datetime(int(parts.get("year", today.year)), month, int(parts.get("day", 1)))
    if "year" not in parts and start > today:
        start -= _UNITS["year"]
    return start, start + _UNITS[next(unit for unit in _UNITS if unit in parts)]


def _span(parts: dict[str, str], today: datetime) -> tuple[datetime, datetime]:
    if "month" in parts or "year" in parts:
        return _dated(parts, today)
    unit = parts.get("unit", "day")
    if "weekday" in parts:
        back = (today.weekday() - times.WEEKDAYS.index(parts["weekday"]) - 1) % 7 + 1
    elif count := parts.get("count"):
        back = int(count) if count.isdigit() else _NUMBERS.index("one" if count == "a" else count)
    else:
        back = 0 if parts["which"].startswith(("this", "today")) else 1
    then = today - _UNITS[unit] * back
    if "since" in parts or parts.get("which") == "past":
        return then, today + _UNITS["day"]
    start = _start_of(unit, then)
    return start, start + _UNITS[unit]


def named_in(question: str, now: int) -> tuple[Period | None, str]:
    """The period that a question names, in local time, and the question without those words."""
    today = times.start_of_day(now)
    for pattern in _PATTERNS if _CUE.search(question) else ():
        if match := pattern.search(question):
            parts = {
                key: text.lower() for key, text in match.groupdict().items() if text is not None
            }
            # What looks like a date may be none, such as 31 February.
            with suppress(ValueError, OverflowError, OSError):
                start, end = _span(parts, today)
                rest = f"{question[: match.start()]} {question[match.end() :]}"
                return Period(times.to_ms(start), times.to_ms(end)), rest
    return None, question


def end_of(typed: str, now: int) -> int:
    """The last moment of a time as typed: "until March" takes in all of March."""
    start = times.parse(typed, now)
    for spelling in (typed, f"in {typed}"):
        period, rest = named_in(spelling, now)
        if period and period.start == start and not rest.strip():
            return period.end - 1
    moment = datetime.fromtimestamp(start / 1000)
    is_date = ":" not in typed and moment.time() == datetime.min.time()
    return times.to_ms(moment + _UNITS["day"]) - 1 if is_date else start
