"""What every reader gives: rows as SQL, for a statement to store, mine or predict."""

import glob
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from miner.sql import identifier, literal
from service.files.options import ReadOptions as ReadOptions


@dataclass(frozen=True)
class Source:
    """A FROM clause, each column's type, and the expression of each column that must be parsed from text."""

    relation: str
    types: Mapping[str, str]
    parsers: Mapping[str, str] = field(default_factory=dict)
    notices: tuple[str, ...] = ()

    def value(self, column: str) -> str:
        return self.parsers.get(column) or identifier(column)

    @property
    def query(self) -> str:
        columns = ", ".join(f"{self.value(name)} AS {identifier(name)}" for name in self.types)
        return f"SELECT {columns} FROM {self.relation}"


def path_literal(path: Path) -> str:
    """The one file at `path`. DuckDB would take `*`, `?` and `[` in its name for a pattern."""
    return literal(glob.escape(str(path.absolute())))
