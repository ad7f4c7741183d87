"""Times as Unix milliseconds, and as people write and read them."""

from __future__ import annotations

import re
import time
from datetime import UTC, datetime, timedelta

from trajectories.errors import BadInput
from trajectories.patterns import regex

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
END_OF_TIME = 2**62
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
_YEAR_3000 = 32_503_680_000_000
_UNITS = {
    "mo": 30 * DAY,
    "s": SECOND,
    "m": MINUTE,
    "h": HOUR,
    "d": DAY,
    "w": 7 * DAY,
    "y": 365 * DAY,
}
_AGO = regex(
    r"(\d+(?:\.\d+)?)\s*(mo(?:nths?)?|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?"
    r"|d(?:ays?)?|w(?:(?:ee)?ks?)?|y(?:ears?)?)(?:\s+ago)?"
)
_NUMBER = regex(r"[\d.]+(?:E\+?\d+)?")
_DAYS_BACK = {"today": 0, "yesterday": 1}


def now() -> int:
    return time.time_ns() // 1_000_000


def to_ms(moment: datetime) -> int:
    """A time with no zone is local."""
    return (moment.astimezone(UTC) - _EPOCH) // _MILLISECOND


def iso(ts: int) -> str:
    moment = _EPOCH + timedelta(milliseconds=ts)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def local_day(ts: int) -> str:
    return datetime.fromtimestamp(ts / 1000).date().isoformat()


def start_of_day(ts: int) -> datetime:
    return datetime.fromtimestamp(ts / 1000).replace(hour=0, minute=0, second=0, microsecond=0)


def _from_epoch(number: float) -> int:
    # As seconds 1e11 is in the year 5138, and as milliseconds in 1973.
    return int(number if number > 1e11 else number * 1000)


def _from_iso(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        # Slower, but it also knows `2026-03` and `T24:00`.
        from dateutil.parser import isoparse

        return isoparse(text)


def from_stamp(stamp: object) -> int:
    """An ISO time or an epoch in another tool's record, or 0 if it is not a plausible time.

    One that names no zone is UTC, so that a file reads the same on every machine.
    """
    if not isinstance(stamp, str | int | float):
        return 0
    try:
        text = str(stamp).strip().upper()
        if not text.endswith("Z") and _NUMBER.fullmatch(text):
            ts = _from_epoch(float(text))
        else:
            moment = _from_iso(text)
            ts = (
                (moment if moment.tzinfo else moment.replace(tzinfo=UTC)) - _EPOCH
            ) // _MILLISECOND
    except (ValueError, OverflowError, OSError):
        return 0
    return ts if 0 < ts < _YEAR_3000 else 0


def parse(text: str, at: int | None = None) -> int:
    """A time as typed: a date, an ISO time, `2d`, `yesterday`, `monday` or an epoch."""
    at = now() if at is None else at
    word = text.strip().lower()
    midnight = start_of_day(at)
    if word in _DAYS_BACK:
        return to_ms(midnight - timedelta(days=_DAYS_BACK[word]))
    day = word.removeprefix("last ")
    for number, name in enumerate(WEEKDAYS):
        if len(day) > 2 and name.startswith(day):
            back = (midnight.weekday() - number) % 7
            return to_ms(midnight - timedelta(days=7 if not back and day != word else back))
    if match := _AGO.fullmatch(re.sub(r"^(?:last|past|an?) (?=[a-z])", "1 ", word)):
        unit = next(size for name, size in _UNITS.items() if match[2].startswith(name))
        # Nothing was recorded before 1970.
        return at - int(min(float(match[1]) * unit, at))
    if re.fullmatch(r"0|\d{9,13}(\.\d+)?", word):
        return _from_epoch(float(word))
    from dateutil import parser

    def read(default: datetime, day_first: bool = False) -> datetime:
        return parser.parse(text, default=default, dayfirst=day_first)

    try:
        # A year or month alone means its start; a time alone means today.
        only_time = re.fullmatch(r"\d{1,2}(:\d\d){1,2}\s*([ap]m)?", word)
        default = midnight if only_time else midnight.replace(month=1, day=1)
        moment = read(default)
        if re.match(r"\d{1,2}[./-]\d{1,2}\b", word) and moment != read(default, day_first=True):
            raise BadInput(f"{text!r} could be day or month first. Write it as YYYY-MM-DD.")
        if to_ms(moment) > at and not only_time and not re.search(r"\d{4}", word):
            moment = read(default.replace(year=default.year - 1))
        return to_ms(moment)
    except (ValueError, OverflowError) as error:
        raise BadInput(f"{text!r} is not a time. Write it like 2026-03-14, 2d or 3h.") from error


def duration(span: int) -> str:
    if span < MINUTE:
        return f"{max(span, 0) // SECOND} s"
    if span < HOUR:
        return f"{span // MINUTE} min"
    if span < 2 * DAY:
        return f"{span // HOUR} h {span % HOUR // MINUTE} min".removesuffix(" 0 min")
    return f"{span // DAY} days"


def ago(ts: int, at: int) -> str:
    span = at - ts
    return "just now" if span < MINUTE else f"{duration(span - span % HOUR or span)} ago"
