"""Stored rows as `miner`'s shards, for measuring a run's rules on them."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import polars as pl

from miner.work import Done, OnShard, Shards, shard_rows
from service.store import tables
from service.store.transaction import Transaction


class StoredShards(Shards):
    """The rows of a FROM clause. Only one shard is in memory at a time."""

    def __init__(self, tx: Transaction, relation: str) -> None:
        self._tx, self._relation = tx, relation

    @cached_property
    def schema(self) -> pl.Schema:
        return tables.frame(self._tx, f"(FROM {self._relation} LIMIT 0)").schema

    @cached_property
    def n_rows(self) -> int:
        return int(self._tx.sql(f"SELECT count(*) FROM {self._relation}")[0][0])

    def scan[Shared, Result](
        self, function: OnShard[Shared, Result], columns: Sequence[str], shared: Shared, progress: Done
    ) -> Iterable[Result]:
        held = self._tx.columns(self._relation)
        types = {name: held[name] for name in columns}
        values = tables.comparable(types, tables.spellings(self._tx, self._relation, types)).values()

        def results() -> list[Result]:
            rows = self._tx.native.sql(f"SELECT {', '.join(values)} FROM {self._relation}")
            with rows.to_arrow_reader(shard_rows(len(columns))) as batches:
                found = [function(tables.with_durations(pl.DataFrame(batch)), shared) for batch in batches]
            return found or [function(pl.DataFrame(schema={name: self.schema[name] for name in columns}), shared)]

        return self._tx.interruptibly(results)
