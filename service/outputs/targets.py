"""The databases that take a publication. Each table bears a mark, and one without it is never touched."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from miner.errors import InputError
from miner.model.sql import identifier, literal
from service.files.connections import Link
from service.store import tables

Batches = Iterable[Sequence[tuple[Any, ...]]]

_MARK = "Published by roughmine, which replaces these rows."


class Target(ABC):
    """One transaction. It begins by waiting for any other publisher, so that the later rows prevail."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._native: Any = link.connection.connection.driver_connection
        self._begin()

    def prepare(self, view: str, types: Mapping[str, str]) -> bool:
        """Give a view's table these columns, and say whether it had just those already.

        The table itself stays where it can, and with it the grants, indexes and views that others have put on it.
        """
        name, wanted = self.name(view), {column: self.type(type) for column, type in types.items()}
        is_ours, held = self._describe(name)
        if held and not is_ours:
            raise InputError(f"It has a table or view {name} that roughmine did not make. Rename that.")
        declared = {column: f"{identifier(column)} {type}" for column, type in wanted.items()}
        if held and held.items() <= wanted.items():
            for column in (column for column in wanted if column not in held):
                self._run(f"ALTER TABLE {name} ADD {declared[column]}")
        else:
            self._run(f"DROP TABLE IF EXISTS {name}")
            self._create(name, ", ".join(declared.values()))
        return held == wanted

    def select(self, view: str, values: str) -> list[Any]:
        return self._run(f"SELECT {values} FROM {self.name(view)}")

    def replace(self, view: str, columns: Iterable[str], batches: Batches, condition: str = "true") -> None:
        """Put the batches in the place of the rows that satisfy the condition."""
        self._run(f"DELETE FROM {self.name(view)} WHERE {condition}")
        self._fill(self.name(view), list(map(identifier, columns)), batches)

    def _run(self, statement: str, *parameters: object) -> list[Any]:
        self._link.heard()
        cursor = self._native.execute(statement, parameters)
        return list(cursor.fetchall()) if cursor.description else []

    @abstractmethod
    def name(self, view: str) -> str: ...

    @abstractmethod
    def type(self, type: str) -> str:
        """The target's type for one of DuckDB's."""

    @abstractmethod
    def value(self, column: str, type: str) -> str:
        """DuckDB's SQL for a column as the target takes it."""

    @abstractmethod
    def _begin(self) -> None: ...

    @abstractmethod
    def _describe(self, name: str) -> tuple[bool, dict[str, str]]:
        """Whether the table bears the mark, and its columns' types, of which there are none if it does not exist."""

    @abstractmethod
    def _create(self, name: str, columns: str) -> None: ...

    @abstractmethod
    def _fill(self, name: str, columns: list[str], batches: Batches) -> None: ...


def _is_whole(type: str) -> bool:
    return bool(re.fullmatch(r"\w*INT(EGER)?", type))


class PostgreSQL(Target):
    """Readers are not held up, and see the earlier rows until the commit."""

    def name(self, view: str) -> str:
        return f"mining.{view}"

    def type(self, type: str) -> str:
        if type.endswith("[]"):
            return f"{self.type(type[:-2])}[]"
        if tables.family(type) == "number":
            return "bigint" if _is_whole(type) else "double precision"
        return {"BOOLEAN": "boolean", "JSON": "jsonb", "TIMESTAMP WITH TIME ZONE": type.lower()}.get(type, "text")

    def value(self, column: str, type: str) -> str:
        # PostgreSQL's text cannot hold the character NUL.
        if type == "VARCHAR[]":
            return f"[{self.value('each', 'VARCHAR')} FOR each IN {column}]"
        if type == "JSON":
            return rf"regexp_replace({column}::VARCHAR, '((^|[^\\])(\\\\)*)\\u0000', '\1\\ufffd', 'g')"
        return f"replace({column}::VARCHAR, chr(0), chr(65533))" if self.type(type) == "text" else column

    def _begin(self) -> None:
        self._run("SELECT pg_advisory_xact_lock(hashtext(%s))", _MARK)
        # IF NOT EXISTS would still ask for the right to create one.
        if not self._run("SELECT 1 FROM pg_namespace WHERE nspname = 'mining'"):
            self._run("CREATE SCHEMA mining")

    def _describe(self, name: str) -> tuple[bool, dict[str, str]]:
        query = """
            SELECT attname, format_type(atttypid, NULL), obj_description(attrelid, 'pg_class') FROM pg_attribute
            WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped"""
        found = self._run(query, name)
        return any(_MARK in (comment or "") for *_, comment in found), {column: type for column, type, _ in found}

    def _create(self, name: str, columns: str) -> None:
        self._run(f"CREATE TABLE {name} ({columns})")
        self._run(f"COMMENT ON TABLE {name} IS {literal(_MARK)}")

    def _fill(self, name: str, columns: list[str], batches: Batches) -> None:
        with self._native.cursor().copy(f"COPY {name} ({', '.join(columns)}) FROM STDIN") as copy:
            for rows in batches:
                self._link.heard()
                for row in rows:
                    copy.write_row(row)


class SQLite(Target):
    """Lists are JSON, and times are text in UTC."""

    def name(self, view: str) -> str:
        return f"mining_{view}"

    def type(self, type: str) -> str:
        if type == "BOOLEAN" or _is_whole(type):
            return "INTEGER"
        return "REAL" if tables.family(type) == "number" else "TEXT"

    def value(self, column: str, type: str) -> str:
        if type.endswith("[]"):
            return f"to_json({column})::VARCHAR"
        if tables.family(type) == "timestamp":
            return f"{column}::TIMESTAMP::VARCHAR"
        return f"{column}::{ {'INTEGER': 'BIGINT', 'REAL': 'DOUBLE', 'TEXT': 'VARCHAR'}[self.type(type)] }"

    def _begin(self) -> None:
        self._link.connection.exec_driver_sql("BEGIN IMMEDIATE")

    def _describe(self, name: str) -> tuple[bool, dict[str, str]]:
        marked = self._run(
            "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = ? AND instr(sql, ?)", name, _MARK
        )
        return bool(marked), dict(self._run("SELECT name, type FROM pragma_table_info(?)", name))

    def _create(self, name: str, columns: str) -> None:
        self._run(f"CREATE TABLE {name} (/* {_MARK} */ {columns})")

    def _fill(self, name: str, columns: list[str], batches: Batches) -> None:
        statement = f"INSERT INTO {name} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        for rows in batches:
            self._link.heard()
            self._native.executemany(statement, rows)
