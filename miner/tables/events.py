"""The column that says whether a time ended in the event."""

from dataclasses import dataclass
from typing import Any

from miner.tables.spelling import FLAGS
from miner.values import to_text


@dataclass(frozen=True)
class Event:
    """The column's `name`, its value where the event `happened`, and that where the time is `censored`."""

    name: str
    happened: str
    censored: str


def event_key(value: Any) -> str:
    """The same for every spelling of a value, as a file's `yes` may be a table's true, or 1."""
    text = to_text(value).strip().lower().removesuffix(".0")
    return str(int(FLAGS[text])) if text in FLAGS else text
