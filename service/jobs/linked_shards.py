"""A job's linked table as `miner`'s shards. Workers read the files, and only what steps give passes the server."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import Any, Self

import polars as pl

from miner.errors import InputError
from miner.work import step
from service.jobs import linked_rows
from service.jobs.lease import Lease
from service.jobs.linked_pins import Plan
from service.jobs.protocol import Described, Steps
from service.jobs.runner import JobShards, as_frame


class LinkedShards(JobShards):
    def __init__(self, lease: Lease, field: str, described: Described, computed: Sequence[str] = ()) -> None:
        super().__init__(lease, field, described, computed)
        self.plan = Plan.from_json(described.plan or {})

    def following(self, plan: Plan) -> Self:
        """Other rows of the same columns."""
        other = copy(self)
        other.plan = plan
        vars(other).pop("_n_selected", None)
        return other

    @property
    def n_rows(self) -> int:
        return self._n_selected if self.plan.where else self.plan.files.n_rows - self._first

    @cached_property
    def _n_selected(self) -> int:
        return sum(self.scan(count_rows, self.schema.names()[:1], None, lambda done: self._lease.check("", 0)))

    def require_rows(self) -> None:
        if self.plan.where and not self.n_rows:
            raise InputError(f"No row of {self.plan.table!r} satisfies --where {self.plan.where}.")

    @cached_property
    def row_ids(self) -> pl.Series:
        return pl.int_range(self.n_rows, eager=True)

    def _read(self, columns: list[str] | None) -> pl.DataFrame:
        frames = list(self._frames(columns or list(self.described.types), lambda done: self._lease.check("", 0)))
        return pl.concat(frames or [as_frame(self.described.empty)], rechunk=True)

    def _frames(self, columns: Sequence[str], progress: Callable[[float], None]) -> Iterator[pl.DataFrame]:
        types, end = {name: self.described.types[name] for name in columns}, self.plan.files.n_rows
        for start, stop in linked_rows.parts(self.plan.files, len(columns), self._first):
            for shard in linked_rows.shards(self.plan, types, start, stop):
                progress((start - self._first) / (end - self._first))
                yield as_frame(shard)

    def _steps(self, step: str, columns: Sequence[str], shared: Any) -> Steps:
        ranges = linked_rows.parts(self.plan.files, len(columns), self._first)
        types = {name: self.described.types[name] for name in columns}
        return Steps(step, ranges, shared, columns, self.plan.as_json(), types)


@step
def count_rows(shard: pl.DataFrame, _: None) -> int:
    return shard.height


def shards_of(lease: Lease, field: str, computed: Sequence[str] = ()) -> JobShards:
    """One of a job's tables, whether it is stored or linked."""
    described = lease.store.describe(lease.key[0], field)
    if not described.plan:
        return JobShards(lease, field, described, computed)
    shards = LinkedShards(lease, field, described, computed)
    shards.require_rows()
    return shards
