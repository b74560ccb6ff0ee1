"""Copying a whole database into a new file, as of one moment."""

import secrets
from graphlib import TopologicalSorter
from itertools import pairwise
from pathlib import Path

import duckdb

from miner.model.sql import identifier, literal
from miner.names import fold
from service.store import own_name, row_ids
from service.store.database import STORAGE_VERSION, Database
from service.store.transaction import ALIAS, Transaction, plain_errors

_OWN = "WHERE database_name = current_database()"


def snapshot(database: Database, path: Path) -> None:
    """A copy for users, in the oldest format that holds it, and whose views work under any name."""
    assert database.path
    name = own_name.of(database.path)
    with database.traffic.using():
        with database.transaction() as tx:
            version = storage_version(tx) if _needs_own_version(tx) else STORAGE_VERSION
            is_named = bool(own_name.views_using(tx.native, ALIAS, name))
        write(database, path, version)
    if is_named:
        own_name.drop_from_views(path, name)


def write(database: Database, path: Path, storage_version: str) -> None:
    """Copy to a path that DuckDB can reach."""
    alias = f"copy_{secrets.token_hex(8)}"
    # Whoever lists tables meanwhile would otherwise open a transaction on the copy, and hold up its checkpoint.
    options = f"TYPE duckdb, HIDDEN true, STORAGE_VERSION {literal(storage_version)}"
    with database.transaction() as tx:
        tx.sql(f"ATTACH {literal(str(path))} AS {alias} ({options})")
    try:
        with database.transaction() as tx:
            _copy(tx, alias)
        with database.transaction() as tx:
            tx.sql(f"CHECKPOINT {alias}")
    finally:
        with database.transaction() as tx:
            tx.sql(f"DETACH {alias}")


def storage_version(tx: Transaction) -> str:
    return str(tx.sql(f"SELECT tags['storage_version'] FROM duckdb_databases() {_OWN}")[0][0]).rstrip("+")


def _needs_own_version(tx: Transaction) -> bool:
    """Whether the database has what the format of DuckDB 1.5 lacks."""
    nested = f"SELECT 1 FROM duckdb_schemas() {_OWN} AND parent_schema IS NOT NULL"
    return bool(tx.sql(f"SELECT 1 FROM duckdb_triggers() {_OWN} UNION ALL {nested}"))


def _copy(tx: Transaction, alias: str) -> None:
    [(source,)] = tx.sql("SELECT current_database()")
    tx.make_room_for_tables()
    triggers = tx.sql(f"SELECT schema_name, sql FROM duckdb_triggers() {_OWN}")
    if tx.sql(f"FROM duckdb_constraints() {_OWN} AND constraint_type = 'FOREIGN KEY'"):
        tx.sql(f"COPY FROM DATABASE {source} TO {alias} (SCHEMA)")
        _copy_parents_first(tx, source, alias)
    else:
        tx.sql(f"COPY FROM DATABASE {source} TO {alias}")
    if tx.has_store:
        row_ids.follow_copy(tx, alias)
    # COPY leaves these out. They come last, so that the copied rows fire none.
    for schema, sql in triggers:
        tx.sql(f"USE {alias}.{identifier(schema)}")
        tx.sql(sql)


def _copy_parents_first(tx: Transaction, source: str, alias: str) -> None:
    """DuckDB checks a foreign key against earlier statements only, and cannot add one to a table that has rows."""
    listing = f"SELECT table_oid, schema_oid, table_name FROM duckdb_tables() {_OWN}"
    tables = {(schema, fold(name)): (oid, name) for oid, schema, name in tx.sql(listing)}
    schemas = _schema_paths(tx)
    order = TopologicalSorter[tuple[int, str]](dict.fromkeys(tables, ()))
    own_keys: dict[tuple[int, str], list[str]] = {table: [] for table in tables}
    keys = f"""
        SELECT schema_oid, table_name, referenced_table, constraint_column_names, referenced_column_names
        FROM duckdb_constraints() {_OWN} AND constraint_type = 'FOREIGN KEY'"""
    for schema, child, parent, columns, referenced in tx.sql(keys):
        if fold(child) == fold(parent):
            pairs = zip(map(identifier, columns), map(identifier, referenced), strict=True)
            own_keys[schema, fold(child)].append(" AND ".join(f"child.{own} = parent.{other}" for own, other in pairs))
        else:
            order.add((schema, fold(child)), (schema, fold(parent)))
    for table in order.static_order():
        oid, name = tables[table]
        relation = f"{schemas[table[0]]}.{identifier(name)}"
        stored = f"SELECT column_name FROM duckdb_columns() {_OWN} AND table_oid = ? AND NOT is_generated"
        listed = ", ".join(identifier(column) for (column,) in tx.sql(stored, oid))
        for condition in _batches(tx, f"{source}.{relation}", own_keys[table]):
            tx.sql(f"INSERT INTO {alias}.{relation} BY NAME SELECT {listed} FROM {source}.{relation} WHERE {condition}")


def _schema_paths(tx: Transaction) -> dict[int, str]:
    found = tx.sql(f"SELECT oid, schema_name, parent_schema_oid FROM duckdb_schemas() {_OWN}")
    schemas = {oid: (identifier(name), parent) for oid, name, parent in found}

    def path(oid: int) -> str:
        name, parent = schemas[oid]
        return f"{path(parent)}.{name}" if parent in schemas else name

    return {oid: path(oid) for oid in schemas}


def _batches(tx: Transaction, relation: str, joins: list[str]) -> list[str]:
    """Conditions that cut a table, in its order, into batches in which no row references another.

    A row lies after those that it references, as they had to be there when it was written.
    """
    if not joins:
        return ["true"]
    pairs = (f"SELECT child.rowid, parent.rowid FROM {relation} child JOIN {relation} parent ON {on}" for on in joins)
    starts = [0]
    for child, parent in tx.sql(f"{' UNION ALL '.join(pairs)} ORDER BY 1"):
        if starts[-1] <= parent < child:
            starts.append(child)
    return [*(f"rowid >= {start} AND rowid < {stop}" for start, stop in pairwise(starts)), f"rowid >= {starts[-1]}"]


def is_alike(tx: Transaction, copy: Path) -> bool:
    """Whether the copy defines all that the database does."""
    with plain_errors(), duckdb.connect(config={"autoinstall_known_extensions": False}) as other:
        other.execute(f"ATTACH {literal(str(copy))} AS copied (TYPE duckdb, READ_ONLY); USE copied")
        return _definitions(other) == _definitions(tx.native)


def _definitions(connection: duckdb.DuckDBPyConnection) -> list[tuple[str, ...]]:
    shown = {
        **dict.fromkeys(("tables", "indexes", "sequences", "triggers"), "sql"),
        "schemas": "schema_name",
        # A view's text gets other brackets once it has been through an older format.
        "views": "view_name",
        "columns": "table_name, column_name",
        "types": "type_name",
        "functions": "function_name, macro_definition",
    }
    parts = (
        f"SELECT CAST(row(schema_name, {columns}, comment) AS VARCHAR) FROM duckdb_{kind}() {_OWN}"
        for kind, columns in shown.items()
    )
    return connection.execute(f"{' UNION ALL '.join(parts)} ORDER BY 1").fetchall()
