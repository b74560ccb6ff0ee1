"""Users' own SQL, which may read the database and do nothing else."""

import json
from collections.abc import Iterator
from typing import Any

from miner.errors import InputError
from miner.names import fold
from service.store.transaction import Transaction

SERVER_SECONDS = 300

# Other table functions read files, change state or run SQL of their own, even in a read-only transaction.
TABLE_FUNCTIONS = frozenset(
    {"generate_series", "json_each", "json_tree", "range", "repeat", "unnest"}
    | {f"duckdb_{part}" for part in ("columns", "functions", "schemas", "tables", "types", "views")}
)
# In turn, these open the files that a text of SQL names, write, and outlast the time limit.
_REFUSED_FUNCTIONS = frozenset({"json_serialize_plan", "write_log", "sleep_ms"})


def require_expression(tx: Transaction, expression: str, flag: str) -> None:
    """Refuse all but one read-only expression, which is safe to put in brackets in any statement."""
    try:
        require_read_only(tx, expression, within="SELECT {}")
        require_read_only(tx, expression, within="SELECT CASE WHEN true THEN {} END")
    except InputError as error:
        raise InputError(f"{flag} must be one SQL expression, and {expression!r} is not.\n{error}") from error


def require_read_only(tx: Transaction, text: str, *, start: int = 0, within: str = "{}") -> set[str]:
    """Refuse the text from `start` on, unless in the place of the braces it makes one SELECT that only reads.

    Gives the folded names of its tables.
    """
    query = within.format(text[start:])
    parsed = _parsed(tx, query)
    if parsed.get("error_type") == "parser":
        place = ""
        if "position" in parsed:
            # DuckDB counts bytes.
            before = query.encode()[: int(parsed["position"])].decode(errors="ignore")
            lines = text[: start + max(len(before) - within.index("{}"), 0)].split("\n")
            place = f" at line {len(lines)}, column {len(lines[-1]) + 1}"
        raise InputError(f"The query is not valid SQL{place}: {parsed['error_message']}")
    nodes = list(_nodes(parsed))
    # INSERT_QUERY_NODE and its kin can stand inside a WITH clause.
    writes = any(str(node.get("type")).endswith("_QUERY_NODE") for node in nodes)
    if writes or len(parsed.get("statements", ())) != 1:
        raise InputError("`sql` is read-only and runs one SELECT statement. For more, open a `snapshot` in DuckDB.")
    for node in nodes:
        name = str((node["function"] if node.get("type") == "TABLE_FUNCTION" else node).get("function_name", ""))
        if name.lower() in _REFUSED_FUNCTIONS or (
            node.get("type") == "TABLE_FUNCTION" and name.lower() not in TABLE_FUNCTIONS
        ):
            raise InputError(f"`sql` reads only the database, so it does not run {name}(). `load` reads files.")
        if "table_name" in node:
            _refuse_path(tx, node["qualified_name"]["path"])
    if named := {fold(node["table_name"]) for node in nodes if "table_name" in node}:
        tx.make_room_for_tables(named)
    return named


def nodes_of(tx: Transaction, query: str) -> list[dict[str, Any]]:
    """The nodes of a query's syntax tree."""
    return list(_nodes(_parsed(tx, query)))


def _parsed(tx: Transaction, query: str) -> Any:
    [(serialised,)] = tx.sql("SELECT json_serialize_sql(?, skip_null := true, skip_empty := true)", query)
    try:
        return json.loads(serialised)
    except RecursionError as error:
        raise InputError("The query is nested too deeply.") from error


def _refuse_path(tx: Transaction, path: list[str]) -> None:
    """DuckDB takes an unknown table's name for a file's, and even a sealed server can reach the files in its spool."""
    *qualifiers, name = path
    if {"/", "\\"} & set("".join(path)):
        known = "FROM information_schema.tables WHERE table_name = ? AND table_schema = 'main'"
        if not ({*qualifiers} <= {"main"} and tx.sql(known, name)):
            raise InputError(f"`sql` reads only the database, which has no table {name!r}. `load` reads files.")


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            pending.extend(node.values())
        elif isinstance(node, list):
            pending.extend(node)
