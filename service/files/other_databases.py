"""Copying a table out of another database, with no value changed on the way.

Drivers and SQLAlchemy convert values by the declared type, which SQLite does not keep to and Python cannot always
hold. So every value travels as text, and a column takes the first of its likely types that holds them all. Only
PostgreSQL's plain numbers are known to fit, and are read as they arrive.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import batched
from pathlib import Path
from typing import Any

import sqlalchemy as sa
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq
lazy from pyarrow import csv
lazy from sqlalchemy.dialects.postgresql import MONEY
lazy from sqlalchemy.dialects.postgresql.base import PGDialect

from miner.model.sql import FIRST_EPOCH_MILLISECONDS, identifier
from miner.values import to_text
from service.files import cells, parquet
from service.files.source import Declared, Source, some
from service.store.database import scratch_database
from service.store.transaction import Transaction

Batches = Iterator[list[Any]]
"""Each has an Arrow array for each column."""

_BATCH_CELLS = 1_000_000
_DECIMAL_DIGITS = 38
_TYPES = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", Decimal: "DECIMAL", timedelta: "INTERVAL", bytes: "BLOB"}
_TYPES |= {date: "DATE", datetime: "TIMESTAMP", time: "TIME", str: cells.TEXT}
_IS_MISSING = re.compile(cells.MISSING).fullmatch
_ZONED = "TIMESTAMP WITH TIME ZONE"
_PLAIN_NUMBERS = {"BIGINT": "int64", "DOUBLE": "float64", "FLOAT": "float32"}


def copy(
    connection: sa.Connection,
    table: sa.Table,
    path: Path,
    where: sa.ColumnElement[bool] | None = None,
    heard: Callable[[], None] = lambda: None,
) -> None:
    """`heard` is called as rows arrive."""
    raw = path.with_suffix(".cells")
    held = _copy_cells(connection, table, raw, sa.true() if where is None else where, heard)
    with scratch_database() as database, database.transaction() as tx:
        relation = parquet.relation([raw])
        types, parsers, told = {}, {}, dict[str, list[str]]()
        for (name, type), column, kinds in zip(tx.columns(relation).items(), table.columns, held, strict=True):
            types[name], cell = type, identifier(name)
            if type != cells.TEXT:
                continue
            likely = _likely(tx, relation, cell, _declared(column.type, connection.dialect.name), kinds)
            types[name], parsers[name], notice = _first_that_fits(tx, relation, cell, likely)
            told.setdefault(notice, []).append(name)
        notices = [f"{notice}: {some(names)}." for notice, names in told.items() if notice]
        # In PostgreSQL, the exported SQL could not compare bytes with words.
        blobs = [name for name, type in types.items() if type == "BLOB" and connection.dialect.name == "postgresql"]
        parquet.write_source(tx, Source(relation, types, parsers, notices, declared=Declared(blobs=blobs)), path)


def _copy_cells(
    connection: sa.Connection, table: sa.Table, path: Path, where: sa.ColumnElement[bool], heard: Callable[[], None]
) -> list[set[type]]:
    """Write the values, and give the Python types that each column held."""
    is_postgresql = connection.dialect.name == "postgresql"
    if is_postgresql:
        connection.exec_driver_sql("SET DateStyle = ISO; SET IntervalStyle = postgres; SET extra_float_digits = 1")
    columns = [
        sa.cast(sa.cast(c, sa.Numeric), sa.Text)
        if isinstance(c.type, MONEY)
        else sa.cast(c, sa.Text)
        if is_postgresql and _declared(c.type, "") != "BLOB"
        else sa.type_coerce(c, sa.types.NullType())
        for c in table.columns
    ]
    held: list[set[type]] = [set() for _ in columns]
    query = sa.select(*columns).where(where)
    can_copy = connection.dialect.driver == "psycopg" and all(_declared(c.type, "") != "BLOB" for c in table.columns)
    parsed = _PLAIN_NUMBERS if can_copy else {}
    schema = pa.schema([(str(c.name), parsed.get(_declared(c.type, "postgresql"), "string")) for c in table.columns])
    with pq.ParquetWriter(path, schema, use_dictionary=False, write_statistics=False) as writer:
        for batch in _copied(connection, query, schema.types) if can_copy else _fetched(connection, query, table, held):
            heard()
            writer.write_table(pa.table(batch, schema=schema))
    return [set() for _ in columns] if is_postgresql else held


def _fetched(
    connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], table: sa.Table, held: list[set[type]]
) -> Batches:
    is_strict = connection.dialect.name == "postgresql"
    typed = [_declared(column.type, "") not in (cells.TEXT, "BLOB") for column in table.columns]
    for rows in connection.execution_options(yield_per=max(1, _BATCH_CELLS // len(held))).execute(query).partitions():
        batch = []
        for kinds, is_typed, values in zip(held, typed, zip(*rows, strict=True), strict=True):
            if is_typed and not is_strict and str in map(type, values):
                values = tuple(None if type(value) is str and _IS_MISSING(value) else value for value in values)
            kinds.update(found := set(map(type, values)) - {type(None)})
            spell = str if found <= {int, float} else _text
            texts = values if found <= {str} else [None if value is None else spell(value) for value in values]
            batch.append(pa.array(texts, pa.string()))
        yield batch


def _copied(connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], types: Sequence[Any]) -> Batches:
    """PostgreSQL's COPY makes no Python object of each cell. It sends a row at a time."""
    names = list(map(str, range(len(query.selected_columns))))
    parsing = csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False)
    nulls = {"null_values": [""], "strings_can_be_null": True, "quoted_strings_can_be_null": False}
    converting = csv.ConvertOptions(column_types=dict(zip(names, types, strict=True)), **nulls)
    connection.exec_driver_sql("SET LOCAL client_encoding = 'UTF8'")
    native: Any = connection.connection.driver_connection
    # In the driver's own style of parameters, each % of a name would be doubled.
    dialect = PGDialect(paramstyle="named")  # type: ignore[no-untyped-call]
    text = query.compile(dialect=dialect, compile_kwargs={"literal_binds": True})
    with native.cursor().copy(f"COPY ({text}) TO STDOUT (FORMAT csv)") as copy:
        # The garbage collector would keep visiting the driver's views of memory.
        for rows in batched(map(bytes, copy), max(1, _BATCH_CELLS // len(names)), strict=False):
            lines = b"".join([f"{','.join(names)}\n".encode(), *rows])
            reading = csv.ReadOptions(block_size=len(lines) + 1)
            yield csv.read_csv(pa.py_buffer(lines), reading, parsing, converting).columns


def _text(value: Any) -> str:
    if isinstance(value, bytes | memoryview):
        return "".join(chr(b) if 32 <= b < 127 and b not in b"\\'\"" else f"\\x{b:02X}" for b in bytes(value))
    return to_text(value)


def _declared(type: Any, engine: str) -> str:
    while hasattr(type, "data_type"):
        type = type.data_type
    if isinstance(type, MONEY):
        return "DECIMAL"
    if isinstance(type, sa.REAL) and engine == "postgresql":
        return "FLOAT"
    if isinstance(type, sa.DateTime) and type.timezone:
        return _ZONED
    try:
        return _TYPES.get(type.python_type, cells.TEXT)
    except NotImplementedError:
        return cells.TEXT


def _likely(tx: Transaction, relation: str, cell: str, declared: str, kinds: set[type]) -> list[tuple[str, str, str]]:
    """The types to try, each with SQL that is null for a value that it would change, and any notice."""

    def cast(type: str, pattern: str = "", text: str = cell, notice: str = "") -> tuple[str, str, str]:
        value = f"TRY_CAST({text} AS {type})"
        return type, f"CASE WHEN {cells.matches(text, pattern)} THEN {value} END" if pattern else value, notice

    held = {_TYPES.get(kind, cells.TEXT) for kind in kinds}
    whole = [cast(type, r"-?\d+") for type in ("BIGINT", "HUGEINT")]
    double = cast("DOUBLE", r"-?\d{1,15}|.*[^-\d].*|.+-.*")
    numbers = [*whole, double] if held and held <= {"BIGINT", "DOUBLE"} else []
    if len(held) == 1 and (declared == cells.TEXT or held <= {"BLOB", "DECIMAL", "INTERVAL"}):
        [declared] = held
    if declared == "BOOLEAN":
        return [cast("BOOLEAN", "(?i)[01tf]|true|false|yes|no"), *numbers]
    if declared in ("DATE", "TIMESTAMP", _ZONED):
        # PostgreSQL writes the era without DuckDB's brackets.
        text = rf"regexp_replace({cell}, '^(\S+)(.*) BC$', '\1 (BC)\2')"
        day = r"(\d{4,}-\d\d-\d\d( \(BC\))?|-?infinity)"
        moments = [cast("DATE", day, text)] * (declared == "DATE")
        moments += [cast("TIMESTAMP", rf"{day}([ T][\d:]+(\.\d{{1,6}})?)?", text)] * (declared != _ZONED)
        moments += [cast("TIMESTAMP_NS", rf"{day}([ T][\d:.]+)?", text)] * (declared != _ZONED)
        return _from_numbers(cell, numbers) if numbers else [*moments, cast(_ZONED, f"{day}.*", text)]
    if declared == "TIME":
        in_utc = f"timezone('UTC', TRY_CAST({cell} AS TIMETZ))::TIME"
        return [*numbers, cast("TIME", r"\d+:[\d:.]+"), ("TIME", in_utc, "Read times with a zone in UTC")]
    if declared == "DECIMAL" and not numbers:
        digits = f"max(length(ltrim(split_part({cell}, '.', 1), '-0'))), max(length(split_part({cell}, '.', 2)))"
        [(before, after)] = tx.sql(f"SELECT {digits} FROM {relation}")
        scale = min(after or 0, _DECIMAL_DIGITS)
        exact = [cast(f"DECIMAL({_DECIMAL_DIGITS}, {scale})", r"-?[\d.]+")] * ((before or 0) + scale <= _DECIMAL_DIGITS)
        return [*exact, cast("DOUBLE", notice="Read as DOUBLE, which keeps about 16 digits, as no DECIMAL holds them")]
    if declared == "INTERVAL" and not numbers:
        return [cast(declared, text=f"replace({cell}, '+', '')")]
    if declared == "BIGINT":
        return [*whole, double]
    if declared == "DOUBLE" and numbers:
        return [double, *whole]
    return numbers or [cast(declared)]


def _from_numbers(cell: str, numbers: Sequence[tuple[str, str, str]]) -> list[tuple[str, str, str]]:
    """Numbers in a column of dates, as SQLite's own functions read them: seconds from 1970, or Julian days."""
    number = f"TRY_CAST({cell} AS DOUBLE)"

    def counted(unit: str, lo: float, hi: float, microseconds: str) -> tuple[str, str, str]:
        value = f"CASE WHEN {number} >= {lo} AND {number} < {hi} THEN make_timestamp(({microseconds})::BIGINT) END"
        return "TIMESTAMP", value, f"Read as timestamps, from {unit}"

    # Each range begins in 1973 or so. It leaves out dates that are written as 20241231.
    return [
        counted("seconds since 1970", 1e8, 1e10, f"{number} * 1e6"),
        counted("milliseconds since 1970", FIRST_EPOCH_MILLISECONDS, 1e13, f"{number} * 1e3"),
        counted("Julian days", 2.4e6, 2.5e6, f"round(({number} - 2440587.5) * 864e5) * 1e3"),
        *numbers,
    ]


def _first_that_fits(
    tx: Transaction, relation: str, cell: str, likely: Sequence[tuple[str, str, str]]
) -> tuple[str, str, str]:
    for type, value, notice in likely:
        if type == cells.TEXT or not tx.sql(f"FROM {relation} WHERE {cell} IS NOT NULL AND {value} IS NULL LIMIT 1"):
            return type, cell if type == cells.TEXT else value, notice
    return cells.TEXT, cell, "Read as text, as not every value is of the declared type"
