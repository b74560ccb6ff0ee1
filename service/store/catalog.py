"""What a server remembers of users' tables. Only it can change them, and asking DuckDB takes a millisecond."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

Answers = dict[object, Any]


class Catalog:
    """`answers` hold for the tables as they are now. There are none while those change, or without a server."""

    def __init__(self) -> None:
        self.answers: Answers | None = None

    def start(self) -> None:
        self.answers = {}

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Hold the lock of tables for this. Earlier transactions keep the earlier answers, as they do the rows."""
        earlier, self.answers = self.answers, None
        try:
            yield
        finally:
            self.answers = None if earlier is None else {}
