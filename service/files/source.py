"""Typed rows for a statement to store or predict."""

import glob
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from miner.model.sql import identifier, literal
from miner.names import fold
from miner.tables.spelling import counted as counted
from miner.tables.spelling import some as some
from service.store.memory_limit import WIDE_COLUMNS
from service.store.transaction import DatabaseError


@dataclass(frozen=True)
class Declared:
    """What a source tells of its columns that a stored table's types cannot hold.

    `text` has the columns that it declares as text, and `marked` those in which text such as `?` marks missing values.
    Its `blobs` are bytes even if they spell text.
    """

    categorical: Sequence[str] = ()
    order: Mapping[str, Sequence[str]] = field(default_factory=dict)
    text: Sequence[str] = ()
    marked: Sequence[str] = ()
    blobs: Sequence[str] = ()


@dataclass(frozen=True)
class Source:
    """A FROM clause, each column's type, and the expression of each column that is not taken as it stands."""

    relation: str
    types: Mapping[str, str]
    parsers: Mapping[str, str] = field(default_factory=dict)
    notices: Sequence[str] = ()
    exact: Collection[str] = ()
    """The columns in which letter case matters."""
    has_cells: bool = False
    """Whether it is made of a grid, where a row without values is only spacing."""
    declared: Declared = field(default_factory=Declared)
    is_guess: bool = False
    """Whether only the first rows were looked at, so that a later one may fail a statement that reads it."""

    def may_cause(self, error: DatabaseError) -> bool:
        """Whether another reading of the file may get past the error."""
        return self.is_guess and error.is_of_data

    def value(self, column: str) -> str:
        return self.parsers.get(column) or identifier(column)

    @property
    def query(self) -> str:
        return f"SELECT {select_list({name: self.value(name) for name in self.types})} FROM {self.relation}"


def select_list(columns: Mapping[str, str]) -> str:
    """What a query selects so as to give these expressions under their names."""
    is_wide = len(columns) > WIDE_COLUMNS

    def told_apart(position: int, value: str) -> str:
        # DuckDB hashes alike all expressions that name their column twice, and then compares each with every other.
        return f"CASE WHEN {position} >= 0 THEN {value} END" if is_wide and not value.startswith('"') else value

    return ", ".join(f"{told_apart(i, value)} AS {identifier(name)}" for i, (name, value) in enumerate(columns.items()))


def path_literal(path: Path) -> str:
    """The one file at `path`. DuckDB would take `*`, `?` and `[` in its name for a pattern."""
    return literal(glob.escape(str(path.absolute())))


def text_columns(names: Iterable[str]) -> str:
    """The `columns` argument that makes a DuckDB reader give text."""
    return "{" + ", ".join(f"{literal(name)}: 'VARCHAR'" for name in names) + "}"


def maybe_renamed(names: Collection[str]) -> dict[str, str]:
    """Names such as a_1 beside A, each with its stem. DuckDB numbers a name that differs from another only in case."""
    folded = set(map(fold, names))
    return {name: found[1] for name in names if (found := re.fullmatch(r"(.*)_\d+", name)) and fold(found[1]) in folded}
