"""The few failures that only the text of DuckDB's error tells apart. A test brings about each of them."""

import re
from enum import Enum


class Symptom(Enum):
    """Each is a pattern for the start of the message."""

    LOCKED = "IO Error: Could not set lock"
    CANNOT_WRITE = "IO Error: (Async write failed.*)?Could not write"
    ONLY_CHECKPOINT_FAILED = "(?s).*COMMIT succeeded and is durable"
    CTRL_C = "Query interrupted$"

    def shows_in(self, error: object) -> bool:
        return bool(re.match(self.value, str(error)))


def json_row(error: str) -> int | None:
    """The row of a JSON file that the error blames. DuckDB's count is one too high."""
    place = re.search(r"in (?:line|record/value) (\d+)", error)
    return max(1, int(place[1]) - 1) if place else None
