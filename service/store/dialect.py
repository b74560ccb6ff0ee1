"""A SQLAlchemy dialect for DuckDB 2, for which no released dialect works. It covers Core, not reflection."""

from types import ModuleType
from typing import Any

import duckdb
import sqlalchemy as sa
from sqlalchemy.dialects import registry
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.sql import compiler

from service.store.symptoms import Symptom

URL = "duckdb+roughmine://"
_PARSED: dict[str, duckdb.Statement] = {}
_MOST_PARSED = 1000


class _Preparer(compiler.IdentifierPreparer):
    def quote(self, ident: str, force: Any = None) -> str:
        """Quote every name, as asking DuckDB for its keywords would hold up each command."""
        return self.quote_identifier(ident)


class _Compiler(compiler.SQLCompiler):
    def visit_sequence(self, sequence: sa.Sequence, **kw: Any) -> str:
        return f"nextval('{self.preparer.format_sequence(sequence)}')"


class _TypeCompiler(compiler.GenericTypeCompiler):
    def visit_ARRAY(self, type_: sa.ARRAY[Any], **kw: Any) -> str:
        return f"{self.process(type_.item_type)}[]"

    def visit_JSON(self, type_: sa.JSON, **kw: Any) -> str:
        return "JSON"

    def visit_large_binary(self, type_: sa.LargeBinary, **kw: Any) -> str:
        return "BLOB"

    def visit_datetime(self, type_: sa.DateTime, **kw: Any) -> str:
        return "TIMESTAMP WITH TIME ZONE" if type_.timezone else "TIMESTAMP"


class _Blob(sa.LargeBinary):
    def bind_processor(self, dialect: sa.Dialect) -> None:
        """DuckDB takes bytes as they are."""


class DuckDBDialect(DefaultDialect):
    name = "duckdb"
    driver = "roughmine"
    preparer: type[compiler.IdentifierPreparer] = _Preparer
    statement_compiler = _Compiler
    type_compiler_cls = _TypeCompiler
    colspecs = {sa.LargeBinary: _Blob}  # noqa: RUF012
    supports_statement_cache = True
    supports_native_boolean = True
    supports_native_decimal = True
    supports_sequences = True
    supports_multivalues_insert = True
    supports_sane_rowcount = False
    supports_sane_multi_rowcount = False
    insert_returning = True
    postfetch_lastrowid = False
    _json_serializer = None
    _json_deserializer = None

    @classmethod
    def import_dbapi(cls) -> ModuleType:
        return duckdb

    def do_begin(self, dbapi_connection: Any) -> None:
        dbapi_connection.begin()

    def do_execute(self, cursor: Any, statement: str, parameters: Any, context: Any = None) -> None:
        """The store runs the same few statements again and again, and parsing is a quarter of their time."""
        if not parameters:
            cursor.execute(statement, parameters)
            return
        if not (parsed := _PARSED.get(statement)):
            if len(_PARSED) > _MOST_PARSED:
                _PARSED.clear()
            [parsed] = cursor.extract_statements(statement)
            _PARSED[statement] = parsed
        cursor.execute(parsed, parameters)

    def has_table(self, connection: sa.Connection, table_name: str, schema: str | None = None, **kw: Any) -> bool:
        query = (
            "SELECT 1 FROM duckdb_tables() "
            "WHERE database_name = current_database() AND schema_name = ? AND table_name = ?"
        )
        return bool(connection.exec_driver_sql(query, (schema or "main", table_name)).all())


class Connection:
    """A DuckDB connection as the DB-API has it.

    DuckDB's own cursors are separate connections with separate transactions, so these share one instead.
    """

    def __init__(self, native: duckdb.DuckDBPyConnection) -> None:
        self.native = native
        self.read_only = False
        self._in_transaction = False

    def cursor(self) -> _Cursor:
        return _Cursor(self.native)

    def begin(self) -> None:
        self.native.execute("BEGIN READ ONLY" if self.read_only else "BEGIN")
        self._in_transaction = True

    def commit(self) -> None:
        try:
            self._end("COMMIT")
        except duckdb.Error as error:
            # Only the checkpoint after it failed. To report that would have the user append the same rows again.
            if not Symptom.ONLY_CHECKPOINT_FAILED.shows_in(error):
                raise

    def rollback(self) -> None:
        self._end("ROLLBACK")

    def close(self) -> None:
        self.native.close()

    def _end(self, statement: str) -> None:
        if self._in_transaction:
            self._in_transaction = False
            self.native.execute(statement)


class _Cursor:
    def __init__(self, native: duckdb.DuckDBPyConnection) -> None:
        self._native = native

    def __getattr__(self, name: str) -> Any:
        return getattr(self._native, name)

    def close(self) -> None:
        """The connection outlives its cursors."""


registry.register("duckdb.roughmine", __name__, DuckDBDialect.__name__)
