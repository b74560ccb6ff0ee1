"""Drawing a pool inside DuckDB, so that only the drawn rows and some counts leave it."""

from collections.abc import Sequence
from typing import Any

lazy import numpy as np
lazy import pyarrow as pa

from miner.model.sql import identifier, literal
from service.store import fingerprints, tables
from service.store.memory_limit import MANY_COLUMNS
from service.store.transaction import Transaction
lazy from miner.work import Sieve

# DuckDB and Polars make the very same doubles of these, and of numbers that are no decimals.
_MOMENTS = ("DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE")
# The drawn rows count against DuckDB's memory, and cannot spill. A pool with this much text a row takes 200 MB.
_MOST_TEXT_BYTES, _PROBED_ROWS = 400, 2048


def sieved(tx: Transaction, relation: str, columns: Sequence[str], sieve: Sieve) -> tuple[Any, Any] | None:
    """The drawn rows as an Arrow table, and the rows of each bucket. None if DuckDB cannot draw them."""
    held = tx.columns(relation)
    comparable = tables.comparable({name: held[name] for name in columns}, {})
    rows = f"(SELECT {', '.join(comparable.values())} FROM {relation})"
    types = tx.columns(rows)
    values = [_hashed(identifier(name), type) for name, type in types.items()]
    if None in values or len(types) > MANY_COLUMNS or not fingerprints.is_hash_known(tx):
        return None
    if texts := ", ".join(identifier(name) for name, type in types.items() if type == "VARCHAR"):
        [(size,)] = tx.sql(f"SELECT coalesce(avg(strlen(concat({texts}))), 0) FROM (FROM {rows} LIMIT {_PROBED_ROWS})")
        if size > _MOST_TEXT_BYTES:
            return None
    target, type = identifier(sieve.target), types[sieve.target]
    arms = [f"WHEN {target} = CAST({literal(value)} AS {type}) THEN {label}" for value, label in sieve.labels]
    is_decided = f"{target} IS NOT NULL" + f" AND NOT isnan({target})" * (type in ("FLOAT", "DOUBLE"))
    label = f"CASE {' '.join(arms or [f'WHEN {is_decided} THEN 0'])} END"

    def by_label(numbers: Any) -> str:
        return f"CASE label {' '.join(f'WHEN {i} THEN {n}::UBIGINT' for i, n in enumerate(numbers))} END"

    key = f"hash({literal(sieve.seed)}::DOUBLE, {', '.join(map(str, values))}, 0)"
    whole = f"struct_pack({', '.join(map(identifier, types))})"
    keyed = f"SELECT {key} AS key, {label} AS label, {whole} AS whole FROM {rows}"
    # Grouping the rows by their buckets would take half as long again as the whole scan.
    query = f"""
        SELECT list((label * {sieve.n_buckets} + (key & {sieve.n_buckets - 1})::INT)::USMALLINT) AS buckets,
            list(whole) FILTER (key >> 32 < {by_label(sieve.limits)}) AS drawn
        FROM ({keyed})"""
    found = tx.interruptibly(lambda: tx.native.sql(query).to_arrow_table())
    buckets, drawn = (column.combine_chunks().flatten() for column in found.columns)
    counts = np.bincount(buckets.drop_null().to_numpy(), minlength=len(sieve.limits) * sieve.n_buckets)
    return pa.table(drawn.flatten(), list(types)), counts.reshape(-1, sieve.n_buckets)


def _hashed(column: str, type: str) -> str | None:
    """A column as `miner.tables.keys` takes it."""
    if type == "VARCHAR":
        return column
    if type in _MOMENTS:
        return f"coalesce(epoch_us({column})::DOUBLE, 'nan')"
    is_plain = tables.is_comparable(type) and not type.startswith("DECIMAL")
    return f"coalesce({column}::DOUBLE, 'nan')" if is_plain else None
