"""One transaction, with the few ways in which statements run in it."""

import time
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from datetime import datetime
from functools import cached_property, wraps
from threading import current_thread, main_thread
from typing import Any, Concatenate

import duckdb
import sqlalchemy as sa
lazy import polars as pl

from miner.errors import InputError
from miner.model.sql import identifier
from miner.names import fold
from service.errors import FaultError
from service.linked.locations import Access
from service.store.catalog import Answers, Catalog
from service.store.memory_limit import WIDE_COLUMNS, MemoryLimit
from service.store.symptoms import Symptom

# Under its own name, a file called mining.duckdb would make `mining.rules` ambiguous.
ALIAS = "roughmine"

Row = dict[str, Any]
Fingerprints = dict[str, tuple[object, tuple[int, int | None]]]


class DatabaseError(InputError):
    """DuckDB refused a statement. `detail` is its whole message, and `kind` the class of its exception."""

    def __init__(self, error: BaseException) -> None:
        self.detail, self.kind = str(error), type(error)
        lines = self.detail.removeprefix("Invalid Input Error: ").partition("\n\n")[0].splitlines()
        super().__init__("\n".join(lines[:2]))

    @property
    def is_of_data(self) -> bool:
        """Whether what the statement read is to blame: a line, a value, or a file's compression."""
        return self.kind in (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.IOException)


def _plain(error: BaseException, *, is_commit: bool = False) -> InputError:
    """The disk or the memory may be to blame, and not the statement."""
    first = str(error).partition("\n")[0]
    if isinstance(error, duckdb.OutOfMemoryException):
        return FaultError(f"{first}\nGive DuckDB more with ROUGHMINE_MEMORY, as in 8GB, or free some disk space.")
    if is_commit or isinstance(error, duckdb.FatalException) or Symptom.CANNOT_WRITE.shows_in(error):
        return FaultError(f"{first}\nNothing was stored. If the disk is full, free some space and try again.")
    return DatabaseError(error)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Raise DuckDB's errors without SQLAlchemy's wrapping, and Ctrl-C in a query as Ctrl-C."""
    try:
        yield
    except sa.exc.DBAPIError as error:
        raise _plain(error.orig or error) from error
    except duckdb.Error as error:
        raise _plain(error) from error
    except OverflowError as error:
        raise InputError(f"A value is out of range: {error}.") from error
    except RuntimeError as error:
        if Symptom.CTRL_C.shows_in(error):
            raise KeyboardInterrupt from error
        raise


class Transaction:
    """SQLAlchemy statements serve the store's own tables, and SQL text serves users' tables and files.

    `fingerprints` are those that its database remembers.
    `has_store` is false in a user's own file that roughmine has only ever read. `new_tables` has the folded
    names of users' tables that the transaction has made or replaced.
    `access` gives the way to linked files, and `reading` checks those that were read, just before the commit.
    """

    def __init__(
        self,
        connection: sa.Connection,
        fingerprints: Fingerprints,
        catalog: Catalog,
        memory: MemoryLimit,
        access: Callable[[], Access],
        *,
        has_store: bool,
    ) -> None:
        self.access, self.reading = access, ExitStack()
        self.connection = connection
        self.fingerprints = fingerprints
        self.memory = memory
        self.has_store = has_store
        self.new_tables: set[str] = set()
        self.native: duckdb.DuckDBPyConnection = connection.connection.native
        self._catalog, self._answers = catalog, catalog.answers
        connection.begin()

    @cached_property
    def answers(self) -> Answers | None:
        """What is `remembered` of the tables as this transaction sees them."""
        if self._answers is not None:
            # DuckDB settles what a transaction sees only when it first reads.
            self.sql("FROM mining._promotions LIMIT 0")
        return self._answers if self._catalog.answers is self._answers else None

    def execute(self, statement: sa.Executable) -> list[Row]:
        with plain_errors():
            return [dict(row) for row in self.connection.execute(statement).mappings()]

    def sql(self, text: str, *parameters: Any) -> list[tuple[Any, ...]]:
        return self.interruptibly(lambda: self.native.execute(text, parameters).fetchall())

    def now(self) -> datetime:
        """When the transaction began."""
        now: datetime = self.sql("SELECT now()")[0][0]
        return now

    def next_id(self, ids: sa.Sequence) -> int:
        return int(self.execute(sa.select(ids.next_value().label("id")))[0]["id"])

    def columns(self, relation: str) -> dict[str, str]:
        """The name and type of each column of a table, view or table function. This makes room for them."""
        types = {name: type for name, type, *_ in self.sql(f"DESCRIBE FROM {relation}")}
        self.make_room(len(types))
        return types

    def make_room(self, columns: int) -> None:
        """Allow the memory that rows of this width take, until the transaction ends."""
        self.memory.make_room(self, columns)

    def make_room_for_tables(self, names: Collection[str] | None = None) -> None:
        """As `make_room`, for the widest of the tables with these folded names, or of all."""
        wide = self.sql("SELECT table_name, column_count FROM duckdb_tables() WHERE column_count > ?", WIDE_COLUMNS)
        self.make_room(max((width for name, width in wide if names is None or fold(name) in names), default=0))

    def frame(self, query: str) -> pl.DataFrame:
        frame: pl.DataFrame = self.interruptibly(lambda: self.native.sql(query).pl())
        return frame

    @contextmanager
    def time_limit(self, seconds: float, complaint: str) -> Iterator[None]:
        """Stop a statement of the block that takes longer, and raise the complaint."""
        milliseconds, began = max(1, round(seconds * 1000)), time.monotonic()
        self.sql(f"SET max_execution_time = {milliseconds}")
        try:
            yield
        except DatabaseError as error:
            if time.monotonic() - began >= milliseconds / 1000:
                raise InputError(complaint) from error
            raise
        self.sql("RESET max_execution_time")

    def interruptibly[Result](self, query: Callable[[], Result]) -> Result:
        """Run a query in a thread. While DuckDB waits for one of its own threads, it does not hear Ctrl-C."""
        if current_thread() is not main_thread():
            with plain_errors():
                return query()
        with plain_errors(), ThreadPoolExecutor(1) as pool:
            # Start the thread first, so that Ctrl-C cannot catch it half started with the query in hand.
            pool.submit(bool).result()
            try:
                running = pool.submit(query)
                while not wait([running], timeout=0.1).done:
                    pass
            except KeyboardInterrupt:
                idle = pool.submit(bool)
                while not wait([idle], timeout=0.01).done:
                    self.native.interrupt()
                raise
            return running.result()

    def insert(self, table: str, frame: pl.DataFrame) -> None:
        """Insert many rows into one of the store's tables. DuckDB takes Arrow far faster than bound values."""
        self.native.register("roughmine_rows", frame)
        self.sql(f"INSERT INTO mining.{identifier(table)} BY NAME FROM roughmine_rows")

    def tables_with(self, column: str) -> list[str]:
        """The store's tables that have this column, and a view."""
        query = """
            SELECT table_name FROM duckdb_columns() SEMI JOIN duckdb_tables() USING (table_oid)
            WHERE database_name = current_database() AND schema_name = 'mining' AND column_name = ?
                AND table_name IN (SELECT '_' || view_name FROM duckdb_views() WHERE schema_name = 'mining')"""
        return [f"mining.{identifier(table)}" for (table,) in self.sql(query, column)]

    def interrupt(self) -> None:
        with suppress(duckdb.Error):
            self.native.interrupt()

    def commit(self) -> None:
        try:
            self.connection.commit()
        except sa.exc.DBAPIError as error:
            raise _plain(error.orig or error, is_commit=isinstance(error.orig, duckdb.TransactionException)) from error

    def restart(self) -> None:
        """Undo everything so far. DuckDB has no savepoints, so this is the only way past a failure."""
        self.new_tables.clear()
        vars(self).pop("answers", None)
        self.connection.rollback()
        self.connection.begin()


def remembered[**Arguments, Answer](
    ask: Callable[Concatenate[Transaction, Arguments], Answer],
) -> Callable[Concatenate[Transaction, Arguments], Answer]:
    """For a question whose answer changes only in `Database.changing_tables`. A view's rows may change at any time."""

    @wraps(ask)
    def answer(tx: Transaction, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Answer:
        known, question = {} if tx.answers is None else tx.answers, (ask, *arguments, *keywords.items())
        if question not in known:
            known[question] = ask(tx, *arguments, **keywords)
        found: Answer = known[question]
        return copy(found)

    return answer
