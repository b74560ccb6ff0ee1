"""A frame in memory as `Shards`."""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from miner.kernels import each
from miner.tables.frames import as_frame
from miner.work import Done, OnShard, Shards, shard_rows


class InMemory(Shards):
    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame

    @property
    def schema(self) -> pl.Schema:
        return self._frame.schema

    @property
    def n_rows(self) -> int:
        return self._frame.height

    def frame(self) -> pl.DataFrame:
        return self._frame

    def scan[Shared, Result](
        self, function: OnShard[Shared, Result], columns: Sequence[str], shared: Shared, progress: Done
    ) -> Iterable[Result]:
        narrow = pl.DataFrame([self._frame.get_column(name) for name in columns])
        return each(lambda shard: function(shard, shared), narrow.iter_slices(shard_rows(len(columns))), self.n_rows)


def as_shards(table: Any) -> Shards:
    return table if isinstance(table, Shards) else InMemory(as_frame(table))
