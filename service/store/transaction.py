"""One transaction, with the few ways in which statements run in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import duckdb
import sqlalchemy as sa

from miner.errors import InputError
from miner.sql import identifier

if TYPE_CHECKING:
    import polars as pl

Row = dict[str, Any]


class DatabaseError(InputError):
    """DuckDB refused a statement. `detail` is its whole message."""

    def __init__(self, detail: str) -> None:
        lines = detail.partition("\n\n")[0].splitlines()
        super().__init__("\n".join(lines[:2]))
        self.detail = detail


@contextmanager
def plain_errors() -> Iterator[None]:
    """Raise DuckDB's errors without SQLAlchemy's wrapping, and Ctrl-C in a query as Ctrl-C."""
    try:
        yield
    except sa.exc.DBAPIError as error:
        raise DatabaseError(str(error.orig)) from error
    except duckdb.Error as error:
        raise DatabaseError(str(error)) from error
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from error
        raise


class Transaction:
    """SQLAlchemy statements serve the store's own tables, and SQL text serves users' tables and files."""

    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self.native: duckdb.DuckDBPyConnection = connection.connection.native
        connection.begin()

    def execute(self, statement: sa.Executable) -> list[Row]:
        with plain_errors():
            return [dict(row) for row in self.connection.execute(statement).mappings()]

    def sql(self, text: str, *parameters: Any) -> list[tuple[Any, ...]]:
        with plain_errors():
            return self.native.execute(text, parameters).fetchall()

    def columns(self, relation: str) -> dict[str, str]:
        """The name and type of each column of a table, view or table function."""
        return {name: type for name, type, *_ in self.sql(f"DESCRIBE FROM {relation}")}

    def frame(self, query: str) -> "pl.DataFrame":
        with plain_errors():
            frame: pl.DataFrame = self.native.sql(query).pl()
        return frame

    def insert(self, table: sa.Table, frame: "pl.DataFrame") -> None:
        """Insert many rows at once. DuckDB takes Arrow far faster than bound values."""
        self.native.register("roughmine_rows", frame)
        self.sql(f"INSERT INTO {table.schema}.{identifier(table.name)} BY NAME FROM roughmine_rows")
        self.native.unregister("roughmine_rows")

    def restart(self) -> None:
        """Undo everything so far. DuckDB has no savepoints, so this is the only way past a failure."""
        self.connection.rollback()
        self.connection.begin()
