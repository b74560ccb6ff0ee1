"""Names and values as SQL text, and what differs between the engines that rules are exported to."""

import math
from collections.abc import Sequence
from ctypes import c_float
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from miner.errors import InputError
from miner.tables.values import MOMENTS, to_text


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(value: Any, nul: str = "chr(0)") -> str:
    if value is None:
        return "NULL"
    if isinstance(value, str):
        quoted = "'" + value.replace("'", "''") + "'"
        # A NUL character would end the statement.
        return "(" + quoted.replace("\0", f"' || {nul} || '") + ")" if "\0" in value else quoted
    if isinstance(value, datetime):
        return f"{'TIMESTAMPTZ' if value.tzinfo else 'TIMESTAMP'} '{value}'"
    if isinstance(value, date):
        return f"DATE '{value}'"
    if isinstance(value, time):
        # Left untyped, it compares with times of any precision.
        return f"'{value}'"
    if isinstance(value, float):
        if not math.isfinite(value):
            return f"CAST('{value}' AS DOUBLE)"
        # A plain literal is a DECIMAL, which converts to DOUBLE exactly only up to 15 digits.
        text = repr(value)
        return f"{text}e0" if len(Decimal(text).as_tuple().digits) > 15 and "e" not in text else text
    return to_text(value)


class Dialect:
    """DuckDB's SQL. A `type` is that of a column, as `miner.tables.values` names it."""

    holds_nan = True

    def column(self, name: str, type: str) -> str:
        """A column, in the form that compares with an `operand`."""
        return identifier(name)

    def operand(self, value: Any, type: str) -> str:
        # In single precision 0.7 is stored below 0.7, yet it must satisfy ">= 0.7".
        return self.label(value, type) if type == "float" else self._literal(value)

    def label(self, value: Any, type: str) -> str:
        """A value as a result, which must have the column's own type."""
        typed = type in ("float", "double", "time")
        return f"CAST('{value}' AS {self._type(type)})" if typed else self._literal(value)

    def is_nan(self, column: str) -> str:
        return f"isnan({column})"

    def winner(self, scores: Sequence[str], margin: int) -> str:
        """The greatest of n scores, modulo n. It is null unless, divided by n, it leads the next by `margin`."""
        n, listed = len(scores), ",\n".join(scores)
        if not margin:
            return f"greatest(\n{listed}\n) % {n}"
        # The lambda only gives the sorted scores a name, so that they are written once.
        leader = f"lambda s: CASE WHEN s[1] // {n} - s[2] // {n} >= {margin} THEN s[1] % {n} END"
        return f"list_transform([list_reverse_sort([\n{listed}\n])], {leader})[1]"

    def choose(self, index: str, outcomes: Sequence[str]) -> str:
        """One CASE expression for the outcome at an index from 0, which is null if the index is."""
        # DuckDB would work the index out anew for each WHEN of a plain CASE.
        listed = ",\n".join(outcomes)
        return f"CASE WHEN true THEN [\n{listed}\n][1 + {index}] END"

    def _literal(self, value: Any) -> str:
        return literal(value)

    def _type(self, type: str) -> str:
        return type.upper()


class _Standard(Dialect):
    """What engines without DuckDB's lists do in their place."""

    def winner(self, scores: Sequence[str], margin: int) -> str:
        n, rows = len(scores), ",\n".join(f"({score})" for score in scores)
        return (
            f"(SELECT CASE WHEN max(s) / {n} - min(s) / {n} >= {margin} THEN max(s) % {n} END\n"
            f"FROM (SELECT column1 AS s FROM (VALUES\n{rows}\n) AS scores ORDER BY 1 DESC LIMIT 2) AS best)"
        )

    def choose(self, index: str, outcomes: Sequence[str]) -> str:
        return "\n".join([f"CASE {index}", *(f"  WHEN {i} THEN {then}" for i, then in enumerate(outcomes)), "END"])


class PostgreSQL(_Standard):
    def is_nan(self, column: str) -> str:
        return f"{column} = CAST('NaN' AS DOUBLE PRECISION)"

    def _literal(self, value: Any) -> str:
        if isinstance(value, str) and "\0" in value:
            raise InputError(f"PostgreSQL cannot hold the NUL character in {value!r}. Remove it, and mine again.")
        return self.label(value, "double") if value in (math.inf, -math.inf) else literal(value)

    def _type(self, type: str) -> str:
        return {"float": "REAL", "double": "DOUBLE PRECISION", "time": "TIME"}[type]


class SQLite(_Standard):
    """SQLite stores NaN as null, every fraction in double precision, and dates and times as ISO text."""

    holds_nan = False

    def column(self, name: str, type: str) -> str:
        # In double quotes, a column that the table lacks would silently be taken for a string.
        quoted = "`" + name.replace("`", "``") + "`"
        return f"julianday({quoted})" if type in MOMENTS else quoted

    def operand(self, value: Any, type: str) -> str:
        if type == "float":
            return self.label(c_float(value).value, type)
        return f"julianday({self.label(value, type)})" if type in MOMENTS else self.label(value, type)

    def label(self, value: Any, type: str) -> str:
        if isinstance(value, str) or type in MOMENTS:
            return literal(to_text(value), nul="char(0)")
        return {math.inf: "9e999", -math.inf: "-9e999"}.get(value) or to_text(value)


DUCKDB = Dialect()
DIALECTS = {"duckdb": DUCKDB, "postgresql": PostgreSQL(), "sqlite": SQLite()}
