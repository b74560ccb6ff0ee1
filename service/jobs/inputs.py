"""The one version of its table that a job reads.

Appending leaves a table's first rows as they are, so a job pins just their number. Rows that cannot be pinned so are
copied: those of a view, a filter or a collation before the job runs, and those of a table just before it is
replaced. Of a linked table a job pins the files.
"""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import duckdb
import sqlalchemy as sa

from miner.errors import InputError
from miner.model.sql import identifier
from miner.names import fold
from service.jobs.linked_pins import Plan, require_row_by_row
from service.store import fingerprints, links, row_ids, tables
from service.store.database import Database
from service.store.memory_guard import guarded
from service.store.query import SERVER_SECONDS, require_expression
from service.store.records import UNFINISHED, FileTable, Job, Link, Load, Pin
from service.store.transaction import ALIAS, DatabaseError, Transaction, remembered

ROW_ID, COMPUTED = "roughmine_row_id", "roughmine_sql_"
_PLACE = "roughmine_place"
_TEMPORARY, _LASTING = "temp.main", f"{ALIAS}.mining"
# Small batches reuse memory, which halves the time of a scan.
_BATCH_ROWS = 16_384
_IS_NEEDED = Pin.c.job_id.in_(sa.select(Job.c.job_id).where(Job.c.state.in_(UNFINISHED)))
_REMEDY = "Store those rows with `load`, and use that table."


@dataclass(frozen=True)
class Selection:
    """The rows that a job asks of a table or view. `query` gives them, with their ids and places.

    With `is_whole` they are just what it holds, and with `has_row_ids` it is a table whose rows can be told by id.
    A linked table has its `link`, and the SQL of its further columns in `computed`.
    """

    table: str
    where: str | None
    query: str
    is_whole: bool
    has_row_ids: bool
    link: Link | None = None
    computed: str = ""

    @property
    def may_be_slow(self) -> bool:
        return not (self.is_whole and self.has_row_ids)


def select(tx: Transaction, table: str, where: str | None = None, expressions: Sequence[str] = ()) -> Selection:
    """Check all that can be checked without reading a row. The `expressions` become further columns."""
    relation, link = tables.qualified(table), links.find(tx, table)
    with _copying(table):
        names, spellings = [fold(name) for name in tables.columns(tx, table)], _spellings(tx, table)
    if taken := [name for name in names if name in (ROW_ID, _PLACE) or name.startswith(COMPUTED)]:
        raise InputError(f"roughmine needs the column name {taken[0]!r} for itself. Rename that column.")
    for expression, flag in ((where, "--where"), *((expression, "An option") for expression in expressions)):
        if expression:
            require_expression(tx, expression, flag)
        if expression and link:
            require_row_by_row(tx, expression, flag)
    has_row_ids = tables.oid(tx, table) is not None and "rowid" not in names
    computed = "".join(f"({expression}) AS {COMPUTED}{i}, " for i, expression in enumerate(expressions))
    row_id = f"rowid - {row_ids.first_rowid(tx, table)}" if has_row_ids else "NULL::BIGINT"
    query = _numbered(f"SELECT *, {computed}{row_id} AS {ROW_ID} FROM {relation} WHERE ({where or 'true'})")
    if where or expressions:
        with _copying(table):
            tx.columns(f"({query})")
    if spellings:
        spelt = ", ".join(f"{value} AS {identifier(name)}" for name, value in spellings.items())
        query = f"SELECT * REPLACE ({spelt}) FROM ({query}) ORDER BY {_PLACE}"
    return Selection(table, where, query, not (where or expressions or spellings), has_row_ids, link, computed)


@remembered
def _spellings(tx: Transaction, table: str) -> dict[str, str]:
    """Shards must agree on the spelling of a collated value."""
    return tables.spellings(tx, tables.qualified(table), tables.columns(tx, table))


def digest(tx: Transaction, selection: Selection, *, limited: bool) -> str:
    """The digest that pinning the rows would give, without copying them."""
    if selection.link:
        return _plan(tx, selection, selection.link).digest
    with _selecting(tx, selection.table, limited=limited):
        if selection.is_whole:
            return fingerprints.of_table(tx, selection.table)
        return _digest(tx, f"({selection.query})")


def pin(tx: Transaction, job_id: int, field: str, selection: Selection, *, temporary: bool) -> Pin:
    """Copies are `temporary` if the job runs in this very transaction."""
    if selection.link:
        return pin_files(tx, job_id, field, _plan(tx, selection, selection.link))
    table = selection.table
    pinned = partial(Pin, job_id=job_id, field=field, table_name=table, table_version=row_ids.version(tx, table))
    # A checkpoint closes the gaps that deleted rows leave, which would move the others.
    if selection.has_row_ids and row_ids.has_gaps(tx, table):
        row_ids.keep_gaps(tx)
    elif not selection.may_be_slow and (n_rows := remembered(tables.count)(tx, table)):
        known = fingerprints.of_table(tx, table)
        return pinned(first_row=row_ids.first_rowid(tx, table), n_rows=n_rows, fingerprint=known, digest=known)
    with _selecting(tx, table, limited=not temporary):
        name, n_rows = copy(tx, selection.query, temporary=temporary)
        if selection.where and not n_rows:
            raise InputError(f"No row of {table!r} satisfies --where {selection.where}.")
        copied = _digest(tx, name)
        fingerprint = copied if selection.is_whole else fingerprints.of_table(tx, table)
    return pinned(copy=name, n_rows=n_rows, fingerprint=fingerprint, digest=copied)


def pin_files(tx: Transaction, job_id: int, field: str, plan: Plan) -> Pin:
    files, version = plan.files, row_ids.version(tx, plan.table)
    told: Any = {"n_rows": files.n_rows, "fingerprint": files.fingerprint, "digest": plan.digest}
    return Pin(job_id=job_id, field=field, table_name=plan.table, table_version=version, plan=plan.as_json(), **told)


def _plan(tx: Transaction, selection: Selection, link: Link) -> Plan:
    return Plan.of(links.listing(tx, link), selection.table, selection.where, selection.computed, tx.now())


def save(tx: Transaction, pins: Sequence[Pin]) -> None:
    """Store a job's pins, in place of any that it had."""
    Pin.delete(tx, job_id=pins[0].job_id)
    for each in pins:
        each.insert(tx)


def _digest(tx: Transaction, numbered: str) -> str:
    return fingerprints.digest(tx, f"(SELECT * EXCLUDE ({ROW_ID}, {_PLACE}) FROM {numbered})")


@contextmanager
def _selecting(tx: Transaction, table: str, *, limited: bool) -> Iterator[None]:
    """On a server the time is `limited`, as a query without end would stop its schedule for good."""
    too_slow = f"Finding the rows of {table!r} took over {SERVER_SECONDS} seconds. {_REMEDY}"
    time_limit = tx.time_limit(SERVER_SECONDS, too_slow) if limited else nullcontext()
    with _copying(table), time_limit, guarded(tx, is_served=limited):
        yield


@contextmanager
def _copying(table: str) -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        if error.kind is duckdb.PermissionException:
            raise InputError(f"{table!r} reads a file, which a server never does. {_REMEDY}") from error
        raise


def _numbered(query: str) -> str:
    return f"SELECT *, row_number() OVER () - 1 AS {_PLACE} FROM ({query})"


def copy(tx: Transaction, query: str, *, temporary: bool = False) -> tuple[str, int]:
    """A new table of the store with the query's rows, and their number. `release` drops it once nothing names it."""
    name = f"{_TEMPORARY if temporary else _LASTING}._input_{secrets.token_hex(8)}"
    [(n_rows,)] = tx.sql(f"CREATE {'TEMP ' * temporary}TABLE {name} AS {query}")
    return name, n_rows


def copy_first_rows(tx: Transaction, table: str, n_rows: int) -> str:
    """A copy of the rows that were pinned by their number."""
    return copy(tx, _numbered(f"SELECT *, rowid AS {ROW_ID} FROM {tables.qualified(table)} WHERE rowid < {n_rows}"))[0]


def preserve(tx: Transaction, table: str) -> None:
    """Call this before replacing or altering a table, so that the jobs that have pinned it keep their rows."""
    in_table = Pin.c.copy.is_(None) & Pin.c.plan.is_(None) & Pin.of_table(table) & _IS_NEEDED
    for n_rows in {pinned.n_rows for pinned in Pin.select(tx, in_table)}:
        Pin.update(tx, in_table, Pin.c.n_rows == n_rows, copy=copy_first_rows(tx, table, n_rows))
    # A job that fails must not take back what is stored after it.
    FileTable.delete(tx, FileTable.of_table(table))


def replace_table(tx: Transaction, table: str, query: str) -> int:
    """Give a user's table the query's rows, and return their number. Once they are final, call `row_ids.review`."""
    if links.find(tx, table):
        raise InputError(f"Table {table!r} is linked, and its rows are those of its files. Drop it, or name another.")
    preserve(tx, table)
    row_ids.end_version(tx, table)
    Load.update(tx, Load.of_table(table), taken=None, fetched=None)
    return int(tx.sql(f"CREATE OR REPLACE TABLE {tables.qualified(table)} AS {query}")[0][0])


def release(tx: Transaction) -> None:
    """Forget what finished jobs have pinned, and drop the copies that nothing needs."""
    Pin.delete(tx, ~_IS_NEEDED)
    unneeded = """
        SELECT concat_ws('.', database_name, schema_name, table_name) FROM duckdb_tables()
        WHERE database_name || '.' || schema_name IN (?, ?) AND table_name SIMILAR TO '_input_[0-9a-f]{16}'
        EXCEPT SELECT copy FROM mining._inputs EXCEPT SELECT earlier_copy FROM mining._file_tables"""
    for (name,) in tx.sql(unneeded, _TEMPORARY, _LASTING):
        tx.sql(f"DROP TABLE {name}")


def rows(pinned: Pin, start: int = 0, stop: int | None = None) -> str:
    """A FROM clause with the pinned rows from one place to another, in order, and the column ROW_ID."""
    first, stop = pinned.first_row, pinned.n_rows if stop is None else min(stop, pinned.n_rows)
    relation = pinned.copy or tables.qualified(pinned.table_name)
    if pinned.copy:
        columns, place = f"* EXCLUDE ({_PLACE}) REPLACE (coalesce({ROW_ID}, {_PLACE}) AS {ROW_ID})", _PLACE
    else:
        columns, place = f"*, rowid - {first} AS {ROW_ID}", "rowid"
    return f"(SELECT {columns} FROM {relation} WHERE {place} >= {first + start} AND {place} < {first + stop})"


def linked_rows(plan: Plan, files: str) -> str:
    """As `rows`, for an owner that reads a linked table itself. A row's id is its place in the files."""
    return f"({plan.query(f'(SELECT *, row_number() OVER () - 1 AS {ROW_ID} FROM {files})')})"


def linked_columns(tx: Transaction, plan: Plan) -> tuple[dict[str, str], Any]:
    """The types of a plan's columns, and an empty Arrow table of them. No file is read for it."""
    rows = f"({plan.query(links.described(tx, plan.files))})"
    types = tx.columns(rows)
    return types, tx.native.sql(
        f"SELECT {', '.join(tables.comparable(types, {}).values())} FROM {rows}"
    ).to_arrow_table()


def read(tx: Transaction, pinned: Pin, columns: Sequence[str] | None, start: int, stop: int) -> Any:
    """Rows as the miner takes them, in an Arrow table. Without `columns`, all but ROW_ID."""
    query = _query(tx, pinned, columns, start, stop)
    return tx.interruptibly(lambda: tx.native.sql(query).to_arrow_table(_BATCH_ROWS))


def stream(tx: Transaction, pinned: Pin, columns: Sequence[str] | None, start: int, stop: int) -> Iterator[Any]:
    """What `read` gives, as the messages of an Arrow stream. Only a batch is in memory at a time."""
    with tx.native.sql(_query(tx, pinned, columns, start, stop)).to_arrow_reader(_BATCH_ROWS) as batches:
        yield batches.schema.serialize()
        yield from (batch.serialize() for batch in batches)


def _query(tx: Transaction, pinned: Pin, columns: Sequence[str] | None, start: int, stop: int) -> str:
    shard = rows(pinned, start, stop)
    types = tx.columns(shard) if pinned.copy else tables.columns(tx, pinned.table_name) | {ROW_ID: "BIGINT"}
    # Pinning has settled the spellings.
    comparable = tables.comparable(types, {})
    wanted = [name for name in comparable if name != ROW_ID] if columns is None else columns
    return f"SELECT {', '.join(comparable[name] for name in wanted)} FROM {shard}"


def changed_meanwhile(database: Database) -> list[int]:
    """The unfinished jobs whose pinned rows another program has changed, while no server owned the database."""
    with database.transaction() as tx:
        pins = Pin.select(tx, _IS_NEEDED, Pin.c.plan.is_(None), copy=None)
    digests: dict[str, str | None] = {}
    for relation in {rows(pinned) for pinned in pins}:
        try:
            with database.transaction() as tx:
                digests[relation] = fingerprints.digest(tx, f"(SELECT * EXCLUDE ({ROW_ID}) FROM {relation})")
        except DatabaseError:
            digests[relation] = None
    return sorted({pinned.job_id for pinned in pins if digests[rows(pinned)] != pinned.digest})
