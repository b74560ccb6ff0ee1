"""Consistent copies of the database, taken while it is in use."""

import secrets
from pathlib import Path

from miner.model.sql import literal
from service.call import Call
from service.store.database import ALIAS, STORAGE_VERSION, Database
from service.store.transaction import Row
from service.verbs.runs import Snapshot


def snapshot(call: Call, request: Snapshot) -> Row:
    assert call.out
    call.progress("Copying the database", 0)
    write(call.database, call.out)
    return {"out": request.out, "bytes": call.out.stat().st_size}


def write(database: Database, path: Path) -> None:
    """Copy every table, view and sequence as of one moment into a new file, which DuckDB must be able to reach."""
    alias = f"snapshot_{secrets.token_hex(8)}"
    with database.transaction() as tx:
        tx.sql(f"ATTACH {literal(str(path))} AS {alias} (TYPE duckdb, STORAGE_VERSION {literal(STORAGE_VERSION)})")
    try:
        with database.transaction() as tx:
            tx.sql(f"COPY FROM DATABASE {ALIAS} TO {alias}")
        with database.transaction() as tx:
            # Whoever lists tables meanwhile opens a transaction on the copy too. This waits for them.
            tx.sql(f"FORCE CHECKPOINT {alias}")
    finally:
        with database.transaction() as tx:
            tx.sql(f"DETACH {alias}")
