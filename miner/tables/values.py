"""Cell values as text and as numbers, by the type of their column."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

NUMBERS = ("integer", "float", "double", "decimal")
FLOATS = ("float", "double")
MOMENTS = ("date", "timestamp", "timestamptz", "time")
EPOCH = datetime(1970, 1, 1)


def family(type: str) -> str:
    """The type as users are told of it: number, text, boolean, date, timestamp or time."""
    return "number" if type in NUMBERS else type.removesuffix("tz")


def to_text(value: Any) -> str:
    """A value spelt as SQL casts it to text."""
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def _number(text: str) -> int | float:
    return int(text) if text.strip().lstrip("+-").isdigit() else float(text)


def _instant(text: str) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


_PARSERS: dict[str, Callable[[str], Any]] = {
    "text": str,
    "boolean": lambda text: text == "true",
    "integer": _number,
    "float": _number,
    "double": _number,
    "decimal": Decimal,
    "date": date.fromisoformat,
    "timestamp": lambda text: datetime.fromisoformat(text).replace(tzinfo=None),
    "timestamptz": _instant,
    "time": time.fromisoformat,
}


def from_text(text: str, type: str) -> Any:
    """The inverse of `to_text`."""
    return _PARSERS[type](text)


def to_number(value: Any) -> float:
    """An ordered value on the number line. Dates and times count microseconds from the epoch."""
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
    moment = EPOCH + timedelta(microseconds=int(number))
    if type == "timestamptz":
        return moment.replace(tzinfo=UTC)
    return {"date": moment.date(), "time": moment.time(), "timestamp": moment}[type]


def to_stored(value: Any) -> float:
    """A bound as the views hold it: dates and times in seconds from the epoch."""
    return to_number(value) / (1e6 if isinstance(value, date | time) else 1)
