"""Cell values as text and as numbers, by the type of their column."""

import re
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

NUMBERS = ("integer", "float", "double", "decimal")
FLOATS = ("float", "double")
MOMENTS = ("date", "timestamp", "timestamptz", "time", "duration")
EPOCH = datetime(1970, 1, 1)
_SECONDS_IN = {"w": 604_800, "d": 86_400, "h": 3600, "m": 60, "s": 1}
_AMOUNT = re.compile(r"(?i)([-+]?[\d.]+) ?(w(?:eeks?)?|d(?:ays?)?|h(?:ours?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)")
_CLOCK = re.compile(r"([-+]?)(\d+):(\d\d)(?::([\d.]+))?")


def family(type: str) -> str:
    """The type as users are told of it: number, text, boolean, date, timestamp, time or duration."""
    return "number" if type in NUMBERS else type.removesuffix("tz")


def to_text(value: Any) -> str:
    """A value spelt as SQL casts it to text."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, timedelta):
        return _duration_text(value)
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def _duration_text(duration: timedelta) -> str:
    """As people say it, and as DuckDB and PostgreSQL read it: 30 hours, or 2 days 6 hours."""
    sign, left, parts = "-" * (duration < timedelta(0)), abs(duration), []
    for unit in ("day", "hour", "minute"):
        whole, rest = divmod(left, timedelta(**{f"{unit}s": 1}))
        if whole and not (unit == "day" and whole == 1 and rest):
            parts.append(f"{sign}{whole} {unit}{'s' * (whole != 1)}")
            left = rest
    if left or not parts:
        seconds = f"{left.total_seconds():.6f}".rstrip("0").removesuffix(".")
        parts.append(f"{sign}{seconds} second{'s' * (seconds != '1')}")
    return " ".join(parts)


def _duration(text: str) -> timedelta:
    """From those words, and as pandas, Python, databases and ISO 8601 write it."""
    clocks, rest = _CLOCK.findall(text), _CLOCK.sub("", text)
    seconds = [Decimal(amount) * _SECONDS_IN[unit[0].lower()] for amount, unit in _AMOUNT.findall(rest)]
    seconds += [(int(h) * 3600 + int(m) * 60 + Decimal(s or 0)) * int(f"{sign}1") for sign, h, m, s in clocks]
    if not seconds or not re.fullmatch(r"(-?P)?[T, ]*", _AMOUNT.sub("", rest)):
        raise ValueError(text)
    return timedelta(microseconds=int(sum(seconds) * 10**6)) * (-1 if text.startswith("-P") else 1)


def _padded(text: str) -> str:
    """Python wants two digits for the hour, and no word for the zone."""
    return re.sub(r"(^|[ T])(\d:)", r"\g<1>0\2", text.replace(" UTC", "Z"), count=1)


def _number(text: str) -> int | float:
    return int(text) if text.strip().lstrip("+-").isdigit() else float(text)


def _instant(text: str) -> datetime:
    moment = datetime.fromisoformat(_padded(text))
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


_PARSERS: dict[str, Callable[[str], Any]] = {
    "text": str,
    "boolean": lambda text: text == "true",
    "integer": _number,
    "float": _number,
    "double": _number,
    "decimal": Decimal,
    "date": date.fromisoformat,
    "timestamp": lambda text: datetime.fromisoformat(_padded(text)).replace(tzinfo=None),
    "timestamptz": _instant,
    "time": lambda text: time.fromisoformat(_padded(text)),
    "duration": _duration,
}


def from_text(text: str, type: str) -> Any:
    """The inverse of `to_text`."""
    return _PARSERS[type](text)


def to_number(value: Any) -> float:
    """An ordered value on the number line. Dates and times count microseconds from the epoch."""
    if isinstance(value, timedelta):
        return value / timedelta(microseconds=1)
    if isinstance(value, time):
        value = datetime.combine(EPOCH, value)
    if not isinstance(value, date):
        return float(value)
    if not isinstance(value, datetime):
        value = datetime.combine(value, time())
    elapsed: timedelta = value - (EPOCH.replace(tzinfo=UTC) if value.tzinfo else EPOCH)
    return elapsed / timedelta(microseconds=1)


def from_number(number: float, type: str) -> Any:
    """The inverse of `to_number`."""
    if type == "decimal":
        return Decimal(repr(number).removesuffix(".0"))
    if type in NUMBERS:
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    if type == "duration":
        return timedelta(microseconds=int(number))
    moment = EPOCH + timedelta(microseconds=int(number))
    if type == "timestamptz":
        return moment.replace(tzinfo=UTC)
    return {"date": moment.date(), "time": moment.time(), "timestamp": moment}[type]


def to_stored(value: Any) -> float:
    """A bound as the views hold it: durations in seconds, and dates and times in seconds from the epoch."""
    return to_number(value) / (1e6 if isinstance(value, date | time | timedelta) else 1)


def amount(number: float) -> str:
    """A number for people.

    >>> [amount(number) for number in (1234567.8, 231410.0, -12.5, 1 / 300)]
    ['1,234,568', '231,410', '-12.5', '0.00333333']
    """
    return f"{number:,.0f}" if 1e5 <= abs(number) < 1e15 else f"{number:,.6g}"
