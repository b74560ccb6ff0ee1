"""How a worker reads its rows of a linked table, with no help from the database's owner."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from miner.kernels import threads
from miner.model.sql import literal
from miner.work import shard_rows
from service import config
from service.jobs.linked_pins import CLOCKS, Plan
from service.linked.listing import Listing
from service.linked.locations import Access
from service.store import tables
from service.store.database import scratch_database
from service.store.transaction import DatabaseError, Transaction

# A part is about a second's work, beside which its cost to the server is small. Smaller tables still have some parts.
_PART_CELLS, _FEWEST_PARTS = 100_000_000, 8
# A column of so many rows stays in the processor's cache.
_BATCH_ROWS = 65_536


def access() -> Access:
    """The server has checked where the files lie. The keys for S3 are this machine's own."""
    return Access(config.read())


def parts(files: Listing, n_columns: int, start: int = 0) -> list[tuple[int, int]]:
    """The ranges of rows that workers share out. They are the same for any number of workers."""
    most = min(_PART_CELLS // max(n_columns, 4), (files.n_rows - start) // _FEWEST_PARTS)
    return files.ranges(max(most, shard_rows(n_columns)), start)


def shards(plan: Plan, types: dict[str, str], start: int, stop: int) -> Iterator[Any]:
    """Arrow tables of these columns, as the miner takes them. Use none before the last has come without an error."""
    files, reach, size = plan.files, access(), shard_rows(len(types))
    with files.checked(reach, pieces := files.pieces(start, stop)):
        if plan.is_whole and all(map(tables.is_comparable, types.values())):
            yield from _gathered(files.batches(reach, pieces, list(types), min(size, _BATCH_ROWS)), size)
            return
        query = f"SELECT {', '.join(tables.comparable(types, {}).values())} FROM ({plan.query(files.name)})"
        with querying(plan, start, stop) as (tx, ranges):
            tx.make_room(len(types))
            yield from _gathered((batch for _ in ranges() for batch in streamed(tx, query)), size)


@contextmanager
def querying(plan: Plan, start: int, stop: int) -> Iterator[tuple[Transaction, Callable[[], Iterator[float]]]]:
    """A DuckDB of the worker's own, and a loop in whose turns the files' name stands for one shard after another.

    Arrow would read far ahead in more than a shard. Each turn gives the share that is done.
    """
    files, reach = plan.files, access()
    pa.set_cpu_count(threads())

    def ranges() -> Iterator[float]:
        for first, last in files.ranges(shard_rows(len(files.schema)), start, stop):
            tx.native.register(files.name, files.dataset(reach, files.pieces(first, last)))
            yield (first - start) / (stop - start)

    with scratch_database() as database:
        with database.transaction() as tx:
            tx.sql(f"SET threads = {threads()}")
            for name, type in CLOCKS.items() if plan.moment else ():
                tx.sql(f'CREATE MACRO "{name}"() AS {literal(plan.moment)}::TIMESTAMPTZ::TIMESTAMP::{type}')
        database.seal()
        with database.transaction() as tx:
            tx.native.register(files.name, files.dataset(reach, []))
            yield tx, ranges


def streamed(tx: Transaction, query: str, size: int = _BATCH_ROWS) -> Iterator[Any]:
    try:
        with tx.native.sql(query).to_arrow_reader(size) as batches:
            yield from batches
    except OSError as error:
        # Arrow passes on a failure of the query as its own.
        raise DatabaseError(error) from None


def _gathered(batches: Iterable[Any], size: int) -> Iterator[Any]:
    held: list[Any] = []
    for batch in filter(len, batches):
        held.append(batch)
        if sum(map(len, held)) >= size:
            yield pa.Table.from_batches(held)
            held = []
    if held:
        yield pa.Table.from_batches(held)
