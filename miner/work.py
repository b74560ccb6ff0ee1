"""How a job is cut into steps that other processes may run.

`Runner` and `Shards` do all the work here and now. The service's subclasses send steps to workers, stream a table that
is not in memory, and store what stages give. A step's result depends on its arguments alone, so all give the same.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import polars as pl

from miner.errors import InputError
from miner.progress import Progress, between

type OnShard[Shared, Result] = Callable[[pl.DataFrame, Shared], Result]
type Done = Callable[[float], None]
"""Hears what share of the rows has been read."""

_SHARD_CELLS = 10_000_000
_STEPS: dict[str, Callable[..., Any]] = {}
_ADDERS: dict[Callable[..., Any], Callable[[Iterable[Any]], Any]] = {}


def step[Function: Callable[..., Any]](function: Function) -> Function:
    """Let workers run a function. It takes and gives plain values, arrays, frames and `miner`'s dataclasses."""
    _STEPS[step_name(function)] = function
    return function


def adds_up[Function: Callable[..., Any]](of: Callable[..., Any]) -> Callable[[Function], Function]:
    """Declare the function that makes one result of a step's results for many shards."""

    def declare(function: Function) -> Function:
        _ADDERS[of] = function
        return function

    return declare


def added_up[Result](function: Callable[..., Result], results: Iterable[Result]) -> list[Result]:
    """A step's results as one, if they add up. A worker then sends far less."""
    results = iter(results)
    if function not in _ADDERS or not (first := list(islice(results, 1))):
        return list(results)
    return [_ADDERS[function](chain(first, results))]


def step_name(function: Callable[..., Any]) -> str:
    return f"{function.__module__}:{function.__name__}"


def find_step(name: str) -> Callable[..., Any]:
    if name not in _STEPS:
        raise InputError(f"There is no step {name!r}.")
    return _STEPS[name]


def shard_rows(n_columns: int) -> int:
    return max(1, _SHARD_CELLS // max(n_columns, 4))


class Runner:
    """Whoever runs a job's steps."""

    def stage[Result](self, name: str, depends: dict[str, Any], compute: Callable[[], Result]) -> Result:
        """The output of a stage, which follows from the table and the options in `depends`."""
        return compute()

    def spread[Shared, Item, Result](
        self, function: Callable[[Item, Shared, Progress], Result], items: Sequence[Item], shared: Shared, cells: int
    ) -> Callable[[Progress], list[Result]]:
        """Start a step for each item, and return what waits for their results. `cells` is the size of one step."""
        n = len(items)
        return lambda progress: [
            function(item, shared, between(progress, i / n, (i + 1) / n)) for i, item in enumerate(items)
        ]


ALONE = Runner()


@dataclass(frozen=True)
class Sieve:
    """A pool's draw, in terms that a database can follow.

    `labels` has each value of the `target` with its label. Without any, all rows that have a value get the label 0.
    A row is drawn if the high half of its key is below its label's limit. The low bits name its bucket.
    `miner.tables.keys` defines the key, which starts from `seed`.
    """

    target: str
    labels: Sequence[tuple[Any, int]]
    limits: Sequence[int]
    seed: float
    n_buckets: int


class Shards:
    """A table that can be read a shard of rows at a time."""

    runner: Runner = ALONE

    @property
    def schema(self) -> pl.Schema:
        raise NotImplementedError

    @property
    def n_rows(self) -> int:
        raise NotImplementedError

    def frame(self) -> pl.DataFrame:
        """All the rows."""
        raise NotImplementedError

    def scan[Shared, Result](
        self, function: OnShard[Shared, Result], columns: Sequence[str], shared: Shared, progress: Done
    ) -> Iterable[Result]:
        """A step's result for each shard of these columns, in no particular order."""
        raise NotImplementedError

    def sieve(self, columns: Sequence[str], sieve: Sieve, progress: Done) -> tuple[pl.DataFrame, Any] | None:
        """The drawn rows and the [label, bucket] counts of all, if the table can find them without being scanned."""
        return None
