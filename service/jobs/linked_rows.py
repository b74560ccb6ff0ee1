"""How a worker reads its rows of a linked table, with no help from the database's owner."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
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
    """Arrow tables of these columns, as the miner takes them. They hold only if the last comes without an error."""
    files, reach, size = plan.files, access(), shard_rows(len(types))
    query = f"SELECT {', '.join(tables.comparable(types, {}).values())} FROM ({plan.query(files.name)})"
    with files.checked(reach, files.pieces(start, stop)):
        if plan.is_whole and all(map(tables.is_comparable, types.values())):
            yield from as_held(files, list(types), start, stop)
            return
        # A condition may read any column. Arrow would read far ahead in more than a shard.
        ranges = files.ranges(shard_rows(len(files.schema)), start, stop)
        selected = (files.dataset(reach, files.pieces(*rows)) for rows in ranges)
        with querying(plan) as tx:
            tx.make_room(len(types))

            def converted(source: Any) -> Iterator[Any]:
                tx.native.register(files.name, source)
                return streamed(tx, query)

            sources = as_held(files, list(types), start, stop) if plan.is_whole else selected
            yield from _gathered(chain.from_iterable(map(converted, sources)), size)


def as_held(files: Listing, columns: list[str], start: int, stop: int) -> Iterator[Any]:
    """Shards of these columns, as the files hold them."""
    size = shard_rows(len(columns))
    return _gathered(files.batches(access(), files.pieces(start, stop), columns, min(size, _BATCH_ROWS)), size)


@contextmanager
def querying(plan: Plan) -> Iterator[Transaction]:
    """A DuckDB of the worker's own. The files' name stands for no rows, until others are registered under it."""
    pa.set_cpu_count(threads())
    with scratch_database() as database:
        with database.transaction() as tx:
            tx.sql(f"SET threads = {threads()}")
            for name, type in CLOCKS.items() if plan.moment else ():
                tx.sql(f'CREATE MACRO "{name}"() AS {literal(plan.moment)}::TIMESTAMPTZ::TIMESTAMP::{type}')
        database.seal()
        with database.transaction() as tx:
            tx.native.register(plan.files.name, plan.files.schema.empty_table())
            yield tx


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
