"""Keeping an analysis's `row_id` from ever naming another row than the one that it read.

An analysis records the version of its table. Replacing the table ends that version, which gets a row in
`_table_versions`. It `holds` while the table has the same rows at the same ids, and otherwise the views hide the ids.
"""

from collections.abc import Collection
from dataclasses import replace

import sqlalchemy as sa

from miner.names import fold
from service.store import tables
from service.store.records import Analysis, Pin, TableVersion
from service.store.transaction import Transaction, remembered

_AMONG = "analysis_id IN ?::BIGINT[]"


@remembered
def version(tx: Transaction, table: str) -> int:
    return int(tx.sql("SELECT count(*) FROM mining._table_versions WHERE table_name = ?", fold(table))[0][0])


def end_version(tx: Transaction, table: str) -> None:
    """Call this before replacing a table, and `review` afterwards."""
    ending = TableVersion(table_name=fold(table), version=version(tx, table))
    if ending.version in _in_use(tx, table) and (found := _stored(tx, table)):
        ids = f"SELECT {_row_id(tx, found)} AS id FROM {tables.qualified(found)}"
        [(last,)] = tx.sql(f"SELECT coalesce(max(id), 0) FROM ({ids})")
        ending = replace(ending, last_row_id=last, digest=_digests(tx, found, [last])[last])
    ending.insert(tx)
    tx.new_tables.add(fold(table))


def review(tx: Transaction, table: str) -> None:
    """Find out which of the table's earlier versions it begins with."""
    of_table, is_in_use = TableVersion.of_table(table), TableVersion.c.version.in_(_in_use(tx, table))
    earlier, found = TableVersion.select(tx, of_table, is_in_use), _stored(tx, table)
    lasts = {each.last_row_id for each in earlier if each.last_row_id is not None}
    digests = _digests(tx, found, lasts) if lasts and found else {}
    holding = [each.version for each in earlier if (each.last_row_id, each.digest) in digests.items()]
    TableVersion.update(tx, of_table, holds=TableVersion.c.version.in_(holding))


def keep_gaps(tx: Transaction) -> None:
    """Stop checkpoints from closing the gaps that deleted rows have left, which would move the rows after them."""
    tx.sql("SET GLOBAL max_vacuum_tasks = 0")


def with_gaps(tx: Transaction) -> list[str]:
    """The tables that have gaps among their rowids, and that an analysis or a job has read."""
    read = tx.sql("SELECT table_name FROM mining._analyses UNION SELECT table_name FROM mining._inputs")
    found = filter(None, {_stored(tx, name) for (name,) in read})
    return [table for table in found if not _hides_rowid(tx, table) and has_gaps(tx, table)]


def first_rowid(tx: Transaction, table: str) -> int:
    """The rowid that stands for the id 0. A new table has no gaps, but it starts at 0 only once it is committed."""
    if fold(table) not in tx.new_tables:
        return 0
    return int(tx.sql(f"SELECT coalesce(min(rowid), 0) FROM {tables.qualified(table)}")[0][0])


@remembered
def has_gaps(tx: Transaction, table: str) -> bool:
    query = f"SELECT max(rowid) - {first_rowid(tx, table)} >= count(*) FROM {tables.qualified(table)}"
    return bool(tx.sql(query)[0][0])


def follow_copy(tx: Transaction, copy: str) -> None:
    """A copy of the database has no gaps, so give its analyses the ids that their rows have there."""
    for table in with_gaps(tx):
        current = version(tx, table)
        sound = [current, *(each.version for each in TableVersion.select(tx, table_name=fold(table), holds=True))]
        ids = [
            each.analysis_id
            for each in Analysis.select(tx, Analysis.of_table(table), Analysis.c.table_version.in_(sound))
        ]
        places = f"SELECT rowid AS old, row_number() OVER (ORDER BY rowid) - 1 AS new FROM {tables.qualified(table)}"
        for kept in tx.tables_with("row_id"):
            # A row that has been deleted since gets an id that no row has.
            place = f"coalesce((SELECT new FROM ({places}) WHERE old = row_id), -1)"
            tx.sql(f"UPDATE {copy}.{kept} SET row_id = {place} WHERE {_AMONG}", ids)
        # A job that is under way has the old ids.
        tx.sql(f"INSERT INTO {copy}.mining._table_versions VALUES (?, ?, NULL, NULL, false)", fold(table), current)
        tx.sql(f"UPDATE {copy}.mining._analyses SET table_version = {current + 1} WHERE {_AMONG}", ids)


def _in_use(tx: Transaction, table: str) -> set[int]:
    versions = (sa.select(kind.c.table_version).where(kind.of_table(table)) for kind in (Analysis, Pin))
    return {found["table_version"] for found in tx.execute(sa.union(*versions))}


def _stored(tx: Transaction, name: str) -> str | None:
    """The table's own spelling of its name. None for a view."""
    found = tables.find(tx, name)
    return found if found and tables.oid(tx, found) is not None else None


def _hides_rowid(tx: Transaction, table: str) -> bool:
    """A column called rowid hides DuckDB's own."""
    return "rowid" in map(fold, tables.columns(tx, table))


def _row_id(tx: Transaction, table: str) -> str:
    return "row_number() OVER () - 1" if _hides_rowid(tx, table) else f"rowid - {first_rowid(tx, table)}"


def _digests(tx: Transaction, table: str, lasts: Collection[int]) -> dict[int, str]:
    """For each id, a digest of the rows up to it, with their ids."""
    row_id = _row_id(tx, table)
    hashes = f"SELECT {row_id} AS id, hash({row_id}, *COLUMNS(*), 0) AS hashed FROM {tables.qualified(table)}"
    sums = ", ".join(f"sum(CASE WHEN id <= {last} THEN hashed ELSE 0 END)" for last in lasts)
    return dict(zip(lasts, map(str, tx.sql(f"SELECT {sums} FROM ({hashes})")[0]), strict=True))
