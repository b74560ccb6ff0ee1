"""Users' tables and views: finding them, and reading them as frames."""

from string import ascii_lowercase, ascii_uppercase

import sqlalchemy as sa
lazy import polars as pl

from miner.errors import InputError, nearest
from miner.model.sql import identifier, literal
from miner.names import fold
from service.store.memory_limit import MANY_COLUMNS
from service.store.transaction import ALIAS, Transaction, remembered

_INTEGERS = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "UTINYINT", "USMALLINT", "UINTEGER", "UBIGINT")
_FAMILIES = {
    **dict.fromkeys((*_INTEGERS, "HUGEINT", "UHUGEINT", "FLOAT", "DOUBLE", "DECIMAL"), "number"),
    **dict.fromkeys(("VARCHAR", "ENUM", "UUID"), "text"),
    **dict.fromkeys(("TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"), "timestamp"),
    **dict.fromkeys(("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ_NS"), "timestamp"),
    "BOOLEAN": "boolean",
    "DATE": "date",
    "INTERVAL": "duration",
    **dict.fromkeys(("TIME", "TIME_NS"), "time"),
}
# A letter, and what collations take for the same: in another case, without its accent, and in another Unicode form.
_ACCENTED, _ALIKE = "\u00e1", ("\u00c1", "a", "a\u0301")


def family(type: str) -> str | None:
    """The miner's word for a DuckDB type, or None for a type that rules cannot compare."""
    return None if type.endswith("]") else _FAMILIES.get(type.partition("(")[0])


def cast_sql(value: str, held: str, wanted: str) -> str:
    """SQL for a value in another type, or null. A FLOAT means its own digits: 0.3, and not 0.30000001192."""
    is_spelt = held == "FLOAT" or (held, wanted) == ("TIME", "INTERVAL")
    return f"TRY_CAST({value}{'::VARCHAR' * is_spelt} AS {wanted})"


def qualified(name: str) -> str:
    return f"{ALIAS}.main.{identifier(name)}"


@remembered
def names(tx: Transaction) -> dict[str, str]:
    """The names of the tables and views in `main`, by their `fold`."""
    query = "SELECT table_name FROM information_schema.tables WHERE table_catalog = ? AND table_schema = 'main'"
    return {fold(name): name for (name,) in tx.sql(query, ALIAS)}


def is_named(column: sa.ColumnElement[str], name: str) -> sa.ColumnElement[bool]:
    """Whether a column of the store holds this name, in any of its spellings."""
    return sa.func.translate(column, ascii_uppercase, ascii_lowercase) == fold(name)


def find(tx: Transaction, name: str) -> str | None:
    return names(tx).get(fold(name))


def require(tx: Transaction, name: str) -> str:
    known = names(tx)
    if fold(name) not in known:
        hint = f"The nearest table is {nearest(name, known.values())!r}." if known else "Check the path."
        raise InputError(f"There is no file or table {name!r}. {hint}")
    return known[fold(name)]


def columns(tx: Transaction, name: str) -> dict[str, str]:
    """`Transaction.columns` of a user's table or view."""
    tx.make_room(len(types := _columns(tx, name)))
    return types


@remembered
def _columns(tx: Transaction, name: str) -> dict[str, str]:
    return tx.columns(qualified(name))


def count(tx: Transaction, name: str) -> int:
    return int(tx.sql(f"SELECT count(*) FROM {qualified(name)}")[0][0])


@remembered
def oid(tx: Transaction, name: str) -> int | None:
    """DuckDB's id of a table, or None for a view."""
    query = "SELECT table_oid FROM duckdb_tables() WHERE (database_name, schema_name, table_name) = (?, 'main', ?)"
    return next((found for (found,) in tx.sql(query, ALIAS, name)), None)


def make_double(tx: Transaction, name: str, types: dict[str, str]) -> None:
    """Change these columns from their types to DOUBLE."""
    relation = qualified(name)
    casts = {identifier(column): cast_sql(identifier(column), type, "DOUBLE") for column, type in types.items()}
    # Each ALTER copies the whole definition of the table.
    if len(casts) > MANY_COLUMNS and _is_bare(tx, name):
        replaced = ", ".join(f"{cast} AS {column}" for column, cast in casts.items())
        tx.sql(f"CREATE OR REPLACE TABLE {relation} AS SELECT * REPLACE ({replaced}) FROM {relation}")
        return
    for column, cast in casts.items():
        tx.sql(f"ALTER TABLE {relation} ALTER {column} TYPE DOUBLE USING {cast}")


def _is_bare(tx: Transaction, name: str) -> bool:
    """Whether a copy of the rows would be the same table, with the same rowids."""
    own = "WHERE (database_name, schema_name, table_name) = ($1, 'main', $2)"
    extras = (
        *(f"SELECT 1 FROM duckdb_{kind}() {own}" for kind in ("constraints", "indexes", "triggers")),
        f"SELECT 1 FROM duckdb_tables() {own} AND (comment IS NOT NULL OR estimated_size <> {count(tx, name)})",
        f"SELECT 1 FROM duckdb_columns() {own} AND (comment IS NOT NULL OR column_default IS NOT NULL OR is_generated)",
    )
    return not tx.sql(" UNION ALL ".join(extras), ALIAS, name)


def frame(tx: Transaction, relation: str) -> pl.DataFrame:
    types = tx.columns(relation)
    columns = comparable(types, spellings(tx, relation, types))
    return with_durations(tx.frame(f"SELECT {', '.join(columns.values())} FROM {relation}"))


def with_durations(frame: pl.DataFrame) -> pl.DataFrame:
    """A frame of `comparable` columns, with each interval as a duration."""
    wrapped = [frame.get_column(name) for name, dtype in frame.schema.items() if dtype == pl.Struct]
    return frame.with_columns([c.struct.unnest().to_series().cast(pl.Duration("us")).alias(c.name) for c in wrapped])


def comparable(types: dict[str, str], one_spelling: dict[str, str]) -> dict[str, str]:
    """Each column as the miner takes it: its values compare in a frame just as they do in SQL."""
    return {
        name: f"{one_spelling.get(name) or _comparable(identifier(name), type)} AS {identifier(name)}"
        for name, type in types.items()
    }


def is_comparable(type: str) -> bool:
    """Whether the miner takes a column of this type just as it is."""
    return type == "VARCHAR" or (family(type) in ("number", "boolean") and _comparable("", type) == "")


def _comparable(column: str, type: str) -> str:
    if family(type) is None:
        # The miner sets blobs aside. Polars cannot even take some of the types that this stands for.
        return f"CASE WHEN {column} IS NOT NULL THEN '\\xFF'::BLOB END"
    if type in ("DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"):
        # Infinite dates become the first and last that Python has, which keeps their order.
        first, last = f"'0001-01-01'::{type}", f"'9999-12-31'::{type}"
        return f"CASE WHEN {column} < {first} THEN {first} WHEN {column} > {last} THEN {last} ELSE {column} END"
    if type == "INTERVAL":
        # Polars cannot take Arrow's intervals, so `with_durations` unwraps this. In SQL too, a month is 30 days.
        return f"{{'microseconds': epoch_us({column})}}"
    if type == "TIMESTAMPTZ_NS":
        return _comparable(f"date_trunc('microseconds', {column})", "TIMESTAMP WITH TIME ZONE")
    if type == "TIME_NS":
        return f"CAST({column} AS TIME)"
    if type.endswith("HUGEINT"):
        largest = "9" * 38
        return f"coalesce(TRY_CAST({column} AS DECIMAL(38, 0)), CAST(sign({column}) AS DECIMAL(38, 0)) * {largest})"
    return f"CAST({column} AS VARCHAR)" if family(type) == "text" else column


def spellings(tx: Transaction, relation: str, types: dict[str, str]) -> dict[str, str]:
    """For each column that ignores case, accents or Unicode form, SQL that spells its equal values alike.

    No catalogue shows a view's collations, so they are tried out.
    """
    if not (columns := [name for name, type in types.items() if type == "VARCHAR"]):
        return {}
    # The union gives a row with each column's collation. IN would take far longer to plan on many columns.
    sample = f"SELECT {', '.join(map(identifier, columns))} FROM {relation} LIMIT 0"
    row = f"({sample}) UNION ALL SELECT {', '.join([literal(_ACCENTED)] * len(columns))}"
    [found] = tx.sql(f"SELECT {' OR '.join(f'COLUMNS(*) = {literal(alike)}' for alike in _ALIKE)} FROM ({row})")
    collated = (name for name, is_collated in zip(columns, found, strict=True) if is_collated)
    return {
        name: f'min({identifier(name)} COLLATE "binary") OVER (PARTITION BY {identifier(name)})' for name in collated
    }
