"""`miner`'s runner and shards for a job: stages are stored, and steps are offered to other workers as parts.

A job never waits for a worker: it runs its own parts from one end while others take them from the other. So one worker
is enough, and each further one helps.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property
from threading import Event, Lock, Thread
from typing import Any

import polars as pl

from miner.errors import InputError
from miner.kernels import each_streamed
from miner.progress import between, quiet
from miner.results import Progress
from miner.work import Done, OnShard, Runner, Shards, Sieve, added_up, find_step, shard_rows, step_name
from service.errors import LostError
from service.jobs import codec, inputs, linked_rows
from service.jobs.lease import Lease
from service.jobs.linked_pins import Plan
from service.jobs.protocol import Described, JobStore, Steps
from service.store.tables import with_durations
from service.system import machine

# Steps are offered once they have kept their job busy for as long as sending them would take.
_OFFER_SECONDS, _CELLS_A_SECOND = 0.1, 30_000_000
# Asking for the machine's memory starts a DuckDB, which a table of fewer bytes than this is spared.
_SURELY_FITS = 10_000_000
# One query sieves so many shards. More would hold too much, where most rows are copies of one that is drawn.
_SIEVED_SHARDS = 3


def as_frame(rows: Any) -> pl.DataFrame:
    return with_durations(codec.as_frame(rows))


def run_step(store: JobStore, job_id: int, steps: Steps, index: int, progress: Progress) -> Any:
    function, item = find_step(steps.step), steps.items[index]
    if steps.columns is None:
        return function(item, steps.shared, progress)
    if steps.plan:
        shards = linked_rows.shards(Plan.from_json(steps.plan), steps.types, *item)
        return added_up(function, each_streamed(lambda shard: function(as_frame(shard), steps.shared), shards))
    return [function(as_frame(store.read(job_id, "source", steps.columns, *item)), steps.shared)]


class Batch:
    def __init__(self, lease: Lease, steps: Steps, cells: int) -> None:
        self._lease, self._steps = lease, steps
        self._left = deque(range(len(steps.items)))
        self._parts: dict[int, int] = {}
        self._lock = Lock()
        self._is_taken = Event()
        if lease.store.is_served and self._left:
            Thread(target=self._offer_in_time, args=[_OFFER_SECONDS + cells / _CELLS_A_SECOND], daemon=True).start()

    def _offer_in_time(self, seconds: float) -> None:
        # While whole jobs wait, no worker is idle.
        while not self._is_taken.wait(seconds) and not self._lease.ended.is_set():
            if not self._lease.backlog:
                return self._offer()

    def _offer(self) -> None:
        store, key = self._lease.store, self._lease.key
        # Whatever stops the offer, the job still has its steps to run by itself.
        with suppress(InputError, LostError):
            batch = store.save_batch(key[0], codec.packed(self._steps))
            with self._lock:
                ids = store.offer(*key, self._steps.step.rpartition(":")[2], batch, list(self._left))
                self._parts = dict(zip(ids, self._left, strict=True))
                self._left.clear()
                self._is_taken.set()

    def results(self, progress: Progress, stage: str) -> Iterator[tuple[int, Any]]:
        """Each item's index and result, as they come."""
        store, key, n, done = self._lease.store, self._lease.key, len(self._steps.items), 0

        def run(index: int) -> tuple[int, Any]:
            progress(stage, done / n)
            return index, run_step(store, key[0], self._steps, index, between(progress, done / n, (done + 1) / n))

        while (index := self._next()) is not None:
            yield run(index)
            done += 1
        ran = None
        while self._parts or ran:
            progress(stage, done / n)
            finished, ran = store.collect(*key, list(self._parts), ran)
            for part in finished:
                yield self._parts.pop(part), codec.decode(store.fetch(key[0], part))
                done += 1
            if ran:
                yield run(self._parts.pop(ran))
                done += 1

    def _next(self) -> int | None:
        with self._lock:
            if len(self._left) <= 1:
                self._is_taken.set()
            return self._left.popleft() if self._left else None


class JobRunner(Runner):
    def __init__(self, lease: Lease) -> None:
        self._lease = lease

    def stage[Result](self, name: str, depends: dict[str, Any], compute: Callable[[], Result]) -> Result:
        store, key = self._lease.store, self._lease.key
        (stage_key, stored), began = store.begin_stage(*key, name, depends), time.monotonic()
        output: Result = compute() if stored is None else codec.decode(stored)
        if stored is None:
            store.end_stage(*key, name, stage_key, time.monotonic() - began, codec.packed(output))
        return output

    def spread[Shared, Item, Result](
        self, function: Callable[[Item, Shared, Progress], Result], items: Sequence[Item], shared: Shared, cells: int
    ) -> Callable[[Progress], list[Result]]:
        batch = Batch(self._lease, Steps(step_name(function), items, shared), cells)

        def wait(progress: Progress) -> list[Result]:
            # Even steps that report no progress must hear of a cancellation.
            results = dict(batch.results(self._lease.check if progress is quiet else progress, "Working in parts"))
            return [results[index] for index in range(len(items))]

        return wait


class JobShards(Shards):
    """One of a job's tables. `computed` has the texts of the SQL options whose values it holds as further columns."""

    _first = 0

    def __init__(self, lease: Lease, field: str, described: Described, computed: Sequence[str] = ()) -> None:
        self.runner = JobRunner(lease)
        self.described = described
        self._lease, self._field = lease, field
        self._names = {f"{inputs.COMPUTED}{i}": text for i, text in enumerate(computed)}

    @cached_property
    def schema(self) -> pl.Schema:
        return as_frame(self.described.empty).rename(self._names).schema

    @property
    def n_rows(self) -> int:
        return self.described.n_rows - self._first

    def after(self, n_rows: int) -> JobShards:
        """The rows that follow the first ones."""
        later = copy(self)
        later._first = n_rows
        return later

    def frame(self) -> pl.DataFrame:
        needed = 16 * self.n_rows * len(self.schema)
        if needed > _SURELY_FITS and needed > (memory := machine.memory()):
            raise InputError(
                f"This method holds all {self.n_rows:,} rows at once, in about {needed / 1e9:.0f} GB, and the machine "
                f"has {memory / 1e9:.0f} GB. Narrow the table with --where or a view."
            )
        return self._read(None).rename(self._names)

    @cached_property
    def row_ids(self) -> pl.Series:
        return self._read([inputs.ROW_ID]).to_series()

    def _read(self, columns: list[str] | None) -> pl.DataFrame:
        # A server holds each reply in memory.
        ranges = (
            self._ranges(len(columns or self.schema))
            if self._lease.store.is_served
            else [(self._first, self.described.n_rows)]
        )
        return pl.concat([self._shard(columns, rows) for rows in ranges], rechunk=True)

    def _shard(self, columns: Sequence[str] | None, rows: tuple[int, int]) -> pl.DataFrame:
        return as_frame(self._lease.store.read(self._lease.key[0], self._field, columns, *rows))

    def _ranges(self, n_columns: int) -> list[tuple[int, int]]:
        size = shard_rows(n_columns)
        return [(start, start + size) for start in range(self._first, max(self.described.n_rows, 1), size)]

    def sieve(self, columns: Sequence[str], sieve: Sieve, progress: Done) -> tuple[pl.DataFrame, Any] | None:
        if self.described.plan:
            return None
        frames, counts, size = [], 0, _SIEVED_SHARDS * shard_rows(len(columns))
        for start in range(self._first, self.described.n_rows, size):
            progress((start - self._first) / self.n_rows)
            if not (found := self._lease.store.sieve(self._lease.key[0], columns, sieve, start, start + size)):
                return None
            frames.append(as_frame(found[0]))
            counts += found[1]
        return pl.concat(frames), counts

    def scan[Shared, Result](
        self, function: OnShard[Shared, Result], columns: Sequence[str], shared: Shared, progress: Done
    ) -> Iterable[Result]:
        if not self._lease.store.is_served:
            # Threads take the place of other workers.
            return each_streamed(lambda shard: function(shard, shared), self._frames(columns, progress))
        batch = Batch(self._lease, self._steps(step_name(function), columns, shared), 0)
        return (result for _, part in batch.results(lambda _, done: progress(done), "") for result in part)

    def _frames(self, columns: Sequence[str], progress: Done) -> Iterator[pl.DataFrame]:
        ranges = self._ranges(len(columns))
        for done, rows in enumerate(ranges):
            progress(done / len(ranges))
            yield self._shard(columns, rows)

    def _steps(self, step: str, columns: Sequence[str], shared: Any) -> Steps:
        return Steps(step, self._ranges(len(columns)), shared, columns)
