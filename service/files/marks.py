"""Asking another database for the rows from a mark on, in a column that grows with each new row."""

import math

import sqlalchemy as sa

from miner.errors import InputError
from miner.model.sql import identifier, literal
from miner.names import fold
from service.store import tables
from service.store.transaction import Transaction

Mark = int | str
"""A whole number, or a time in UTC."""

# Rows are committed in another order than that of their ids and times, so the latest are asked for again.
# Nor can a few rows from the far future then hide all that follow.
_LATEST_ROWS, _LATEST_TIME = 1000, "1 HOUR"


def of_table(tx: Transaction, table: str, column: str) -> Mark | None:
    """Where to go on from. The table itself tells it, so it is never out of step with the rows. None for all rows."""
    relation, value = tables.qualified(table), identifier(column)
    is_number = tables.family(tx.columns(relation)[column]) == "number"
    typed = value if is_number else f"TRY_CAST({value} AS TIMESTAMPTZ)::TIMESTAMP"
    for (odd,) in tx.sql(
        f"SELECT {value}::VARCHAR FROM {relation} WHERE {value} IS NOT NULL AND {typed} IS NULL LIMIT 1"
    ):
        raise InputError(f"--since needs a column of numbers, dates or times, but {column!r} holds {odd[:60]!r}.")
    latest = f"SELECT {typed} AS v FROM {relation} WHERE isfinite(v) ORDER BY v DESC LIMIT {_LATEST_ROWS}"
    least = "min(v)" if is_number else f"least(min(v), max(v) - INTERVAL {_LATEST_TIME})::VARCHAR"
    [(mark,)] = tx.sql(f"SELECT {least} FROM ({latest})")
    if mark is None:
        return None
    return math.floor(mark) if is_number else str(mark)


def condition(table: sa.Table, column: str, mark: Mark | None, engine: str) -> sa.ColumnElement[bool]:
    """It also holds where the column has no value that can be compared, as nothing tells whether such a row is new."""
    found = next((each for each in table.columns if fold(each.name) == fold(column)), None)
    if found is None:
        raise InputError(f"Its table has no column {column!r} (--since).")
    if mark is None:
        return sa.true()
    is_number, bound = isinstance(mark, int), sa.literal_column(literal(mark), sa.types.NullType())
    if engine == "postgresql":
        kind = sa.Numeric() if is_number else sa.DateTime(timezone=True)
        return ((sa.cast(found, kind) if isinstance(found.type, sa.String) else found) >= bound) | found.is_(None)
    if is_number:
        return sa.func.typeof(found).not_in(["integer", "real"]) | (found >= bound)
    # SQLite keeps a time as any of several texts or numbers.
    return sa.func.coalesce(sa.func.julianday(found, "auto") >= sa.func.julianday(bound), True)
