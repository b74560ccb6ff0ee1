"""Telling whether a table has changed."""

import hashlib

from service.store.tables import count, oid, qualified
from service.store.transaction import Transaction

# A value for each way in which DuckDB hashes. While their hashes add up to this sum, its `hash` is `row_hashes`'.
_SAMPLES = (
    *("NULL::INT", "true", "-3::TINYINT", "-3::SMALLINT", "-3::INT", "-3::BIGINT", "-3::HUGEINT", "0.3::FLOAT"),
    *("0.3::DOUBLE", "0.3", "'short'", "'longer than twelve bytes'", "DATE '2001-02-03'", "TIMESTAMP '2001-02-03'"),
    *("INTERVAL 1000 HOURS", "'b'::ENUM('a', 'b')", "[1, 2]", "{'a': 1, 'b': 2}"),
)
_PROBE = "SELECT " + " + ".join(f"hash({sample}, 0)::HUGEINT" for sample in _SAMPLES)
_PROBE_SUM = 168_862_087_643_090_327_822


def hasher(tx: Transaction) -> str:
    """Differs whenever DuckDB's `hash` does."""
    return str(tx.sql(_PROBE)[0][0])


def digest(tx: Transaction, relation: str) -> str:
    """A digest of a relation's columns, types and rows, whatever the order of the rows."""
    if hasher(tx) == str(_PROBE_SUM):
        # The constant comes last so that the last column's hash is mixed like the others.
        sums = tx.sql(f"SELECT count(*), sum(hash(*COLUMNS(*), 0)) FROM {relation}")
    else:
        # This imports NumPy, which `predict` is otherwise spared.
        from service.store import row_hashes

        sums = [row_hashes.count_and_sum(tx, relation)]
    return hashlib.sha256(repr((tx.columns(relation), sums)).encode()).hexdigest()[:32]


def of_table(tx: Transaction, name: str) -> str:
    """Its `digest`, counted only once for each version of a table. A view can change by itself."""
    relation = qualified(name)
    if (found := oid(tx, name)) is None:
        return digest(tx, relation)
    # Replacing a table gives it a new oid, and the only other change that roughmine makes is to append.
    version = (found, tx.columns(relation), count(tx, name))
    known = tx.fingerprints.get(name)
    if not known or known[0] != version:
        known = tx.fingerprints[name] = version, digest(tx, relation)
    return known[1]
