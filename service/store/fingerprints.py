"""Telling whether a table has changed."""

import hashlib

from miner.names import fold
from service.store import links
from service.store.tables import columns, count, oid, qualified
from service.store.transaction import Transaction, remembered
lazy from service.store import row_hashes

Sums = tuple[int, int | None]
"""The number of some rows, and the sum of their hashes."""
Known = dict[str, tuple[dict[str, str], Sums]]
"""The types and the sums of each table."""

# A value for each way in which DuckDB hashes. While their hashes add up to this sum, its `hash` is `row_hashes`'.
_SAMPLES = (
    *("NULL::INT", "true", "-3::TINYINT", "-3::SMALLINT", "-3::INT", "-3::BIGINT", "-3::HUGEINT", "0.3::FLOAT"),
    *("0.3::DOUBLE", "0.3", "'short'", "'longer than twelve bytes'", "DATE '2001-02-03'", "TIMESTAMP '2001-02-03'"),
    *("INTERVAL 1000 HOURS", "'b'::ENUM('a', 'b')", "[1, 2]", "{'a': 1, 'b': 2}"),
)
_PROBE = "SELECT " + " + ".join(f"hash({sample}, 0)::HUGEINT" for sample in _SAMPLES)
_PROBE_SUM = 168_862_087_643_090_327_822


@remembered
def hasher(tx: Transaction) -> str:
    """Differs whenever DuckDB's `hash` does."""
    return str(tx.sql(_PROBE)[0][0])


def is_hash_known(tx: Transaction) -> bool:
    """Whether DuckDB's `hash` is still the one that roughmine can work out itself."""
    return hasher(tx) == str(_PROBE_SUM)


def digest(tx: Transaction, relation: str) -> str:
    """A digest of a relation's columns, types and rows, whatever the order of the rows."""
    return _digest(tx.columns(relation), _sums(tx, relation))


def of_table(tx: Transaction, name: str) -> str:
    """Its `digest`. A table's rows are hashed only once, but a view can change by itself. A link has its files'."""
    if oid(tx, name) is not None:
        return _digest(columns(tx, name), _table_sums(tx, name))
    link = links.find(tx, name)
    return links.listing(tx, link).fingerprint if link else digest(tx, qualified(name))


def of_first(tx: Transaction, name: str, n_rows: int) -> str | None:
    """The fingerprint that a table had with its first rows alone. Only the later ones are read for it."""
    n_now, total = _table_sums(tx, name)
    later = _last_sum(tx, name, n_now - n_rows) if n_rows <= n_now else None
    return None if later is None else _digest(columns(tx, name), (n_rows, (total or 0) - later))


def known(tx: Transaction) -> Known:
    """What is known of the tables as they are now, in a form that outlasts this connection."""
    types = {name: columns(tx, name) for name in tx.fingerprints if oid(tx, name) is not None}
    return {
        name: (types[name], sums)
        for name, (version, sums) in tx.fingerprints.items()
        if version == (oid(tx, name), types.get(name)) and sums[0] == count(tx, name)
    }


def recall(tx: Transaction, earlier: Known) -> None:
    """Take up what was `known` of a file that nothing has touched since."""
    tx.fingerprints.update({name: ((oid(tx, name), types), sums) for name, (types, sums) in earlier.items()})


def _digest(types: dict[str, str], sums: Sums) -> str:
    return hashlib.sha256(repr((types, [sums])).encode()).hexdigest()[:32]


def _sums(tx: Transaction, relation: str) -> Sums:
    if not is_hash_known(tx):
        return row_hashes.count_and_sum(tx, relation)
    # The constant comes last so that the last column's hash is mixed like the others.
    [(n_rows, total)] = tx.sql(f"SELECT count(*), sum(hash(*COLUMNS(*), 0)) FROM {relation}")
    return n_rows, total


@remembered
def _table_sums(tx: Transaction, name: str) -> Sums:
    # Replacing a table gives it a new oid, and the only other change that roughmine makes is to append.
    version, n_rows = (oid(tx, name), columns(tx, name)), count(tx, name)
    known, (n_known, total) = tx.fingerprints.get(name, (None, (0, None)))
    later = _last_sum(tx, name, n_rows - n_known) if known == version and 0 < n_known <= n_rows else None
    sums = _sums(tx, qualified(name)) if later is None else (n_rows, (total or 0) + later)
    tx.fingerprints[name] = version, sums
    return sums


def _last_sum(tx: Transaction, name: str, n_rows: int) -> int | None:
    """The sum of the hashes of a table's last rows, unless its rowids cannot tell those."""
    relation = qualified(name)
    if not n_rows:
        return 0
    if "rowid" in map(fold, columns(tx, name)):
        return None
    [(last,)] = tx.sql(f"SELECT max(rowid) FROM {relation}")
    n_found, total = _sums(tx, f"(FROM {relation} WHERE rowid > {last - n_rows})")
    return total if n_found == n_rows else None
