"""Users' own SQL, which may read the database and do nothing else."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from miner.errors import InputError
from service.names import distinct_names
from service.store.database import Database
from service.store.transaction import DatabaseError, Row, Transaction

# Other table functions read files, change state or run SQL of their own, even in a read-only transaction.
TABLE_FUNCTIONS = frozenset(
    {"generate_series", "json_each", "json_tree", "range", "repeat", "unnest"}
    | {
        "duckdb_columns",
        "duckdb_functions",
        "duckdb_schemas",
        "duckdb_tables",
        "duckdb_types",
        "duckdb_views",
    }
)


def select(database: Database, query: str, *, limit: int, timeout: float) -> list[Row]:
    """The first `limit` rows of one SELECT statement. This seals the database."""
    database.seal()
    with database.transaction() as tx:
        _require_read_only(tx, query)
        tx.sql(f"SET max_execution_time = {max(1, round(timeout * 1000))}")
        try:
            names, rows = tx.interruptibly(partial(_fetch, tx, query, limit))
        except DatabaseError as error:
            if "maximum execution time" in error.detail:
                raise InputError(f"The query ran for over {timeout:g} seconds. Raise --timeout.") from error
            raise
        tx.restart()
    return [dict(zip(names, row, strict=True)) for row in rows]


def _fetch(tx: Transaction, query: str, limit: int) -> tuple[list[str], list[tuple[Any, ...]]]:
    result = tx.native.execute(query)
    return distinct_names([column[0] for column in result.description]), result.fetchmany(limit)


def _require_read_only(tx: Transaction, query: str) -> None:
    [(serialised,)] = tx.sql("SELECT json_serialize_sql(?, skip_null := true, skip_empty := true)", query)
    parsed = json.loads(serialised)
    if parsed.get("error_type") == "parser":
        raise InputError(f"The query is not valid SQL: {parsed['error_message']}")
    nodes = list(_nodes(parsed))
    # INSERT_QUERY_NODE and its kin can stand inside a WITH clause.
    writes = any(str(node.get("type")).endswith("_QUERY_NODE") for node in nodes)
    if writes or len(parsed.get("statements", ())) != 1:
        raise InputError("`sql` is read-only and runs one SELECT statement. For more, open the file in DuckDB.")
    for node in nodes:
        if node.get("type") == "TABLE_FUNCTION":
            name = node["function"].get("function_name", "")
            if name.lower() not in TABLE_FUNCTIONS:
                raise InputError(f"`sql` reads only the database, so it does not run {name}(). `load` reads files.")


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            pending.extend(node.values())
        elif isinstance(node, list):
            pending.extend(node)
