"""Linked tables. Each is a record with its pattern, and a view that has its columns and refuses to give rows.

So a linked table is found and described like any other, and whoever wants its rows asks `rows` for them.
"""

from miner.model.sql import identifier, literal
from service.store import tables
from service.store.records import Link
from service.store.transaction import Transaction, remembered
lazy from service.linked.listing import Listing, Stream


@remembered
def find(tx: Transaction, table: str) -> Link | None:
    """Another program may have put a table of its own in the view's place."""
    found = Link.select(tx, Link.of_table(table)) if tx.has_store else []
    return next((link for link in found if tables.oid(tx, link.table_name) is None), None)


def listing(tx: Transaction, link: Link) -> Listing:
    """The table's files as they are now."""
    return Listing.of(tx.access(), link.pattern, link.columns)


def rows(tx: Transaction, table: str, *, streamed: bool = False) -> str:
    """A FROM clause with the rows of any table or view."""
    link = find(tx, table)
    return opened(tx, listing(tx, link), streamed=streamed) if link else tables.qualified(table)


def opened(tx: Transaction, files: Listing, name: str | None = None, *, streamed: bool = False) -> str:
    """A name under which this transaction reads the files. It fails in the end if one has changed meanwhile.

    Rows that are `streamed` are read whole, and in little memory however slowly a query takes them.
    """
    access, name = tx.access(), name or files.name
    tx.reading.enter_context(files.checked(access))
    tx.native.register(name, Stream(files, access) if streamed else files.dataset(access))
    return identifier(name)


def described(tx: Transaction, files: Listing) -> str:
    """A name that has the files' columns and no rows."""
    tx.native.register(name := f"{files.name}_columns", files.schema.empty_table())
    return identifier(name)


def store(tx: Transaction, table: str, pattern: str, files: Listing) -> None:
    types = tx.columns(described(tx, files))
    columns = ", ".join(f"NULL::{type} AS {identifier(name)}" for name, type in types.items())
    refusal = f"Table {table!r} is linked, so no view or condition can read it. Name the table itself, in roughmine."
    query = f"SELECT {columns} FROM range(1) WHERE error({literal(refusal)})"
    tx.sql(f"CREATE OR REPLACE VIEW {tables.qualified(table)} AS {query}")
    Link.delete(tx, Link.of_table(table))
    Link(table_name=table, pattern=pattern, columns=files.columns, created_at=tx.now()).insert(tx)
