"""Folds that follow a column: the latest rows by time, or groups that stay whole."""

from typing import NamedTuple

import numpy as np
import polars as pl

from miner import tuning
from miner.errors import InputError
from miner.kernels import Array
from miner.options import MineOptions
from miner.tables.columns import on_number_line, plain_series, type_of
from miner.tables.conversion import convert
from miner.tables.sampling import row_hashes
from miner.tables.table import DecisionTable
from miner.values import MOMENTS, NUMBERS, from_number


class Folds(NamedTuple):
    """Each row's fold. The first `n` are tested on. `method` says so for people."""

    of_row: Array
    n: int
    method: str


def folds_by_column(table: DecisionTable, options: MineOptions, n: int) -> Folds | None:
    if options.time is not None:
        return _latest(table, options, options.time)
    return None if options.group is None else _groups(table, options.group, n, options.seed)


def _latest(table: DecisionTable, options: MineOptions, name: str) -> Folds:
    """The border lies between two times, as near as can be to the share of one fold. Rows without a time are mined."""
    read = convert(table.frame.get_column(name), options)
    if (type := type_of(read.column.dtype) or "") not in NUMBERS + MOMENTS:
        raise InputError(f"--time needs numbers, dates or times, but column {name!r} has none. Give it an --order.")
    times = on_number_line(read.column).to_numpy()
    distinct, counts = np.unique(times[times == times], return_counts=True)
    if len(distinct) < 2:
        raise InputError(f"--time needs earlier and later rows, but column {name!r} has fewer than two values.")
    later = np.cumsum(counts[::-1])[::-1][1:]
    first = distinct[1 + np.abs(later - counts.sum() / tuning.FOLDS).argmin()]
    shown = read.conversion.reading.text_of(from_number(float(first), type))
    since = f"{name} = {shown}" if first == distinct[-1] else f"{name} from {shown}"
    return Folds((~(times >= first)).astype(np.int64), 1, f"mining the earlier rows, and testing on those with {since}")


def _groups(table: DecisionTable, name: str, n: int, seed: int) -> Folds:
    """Groups are dealt out in turn, like ones next to each other. A row without a group is one of its own."""
    column = table.frame.get_column(name)
    if type_of(column.dtype) is None:
        raise InputError(f"--group needs values that can be compared, but column {name!r} holds {column.dtype}.")
    keys, is_alone = row_hashes(pl.DataFrame({"group": plain_series(column)}), seed), plain_series(column).is_null()
    if is_alone.any():
        own = pl.DataFrame({str(i): attribute.data for i, attribute in enumerate(table.attributes)})
        keys = np.where(is_alone.to_numpy(), row_hashes(own, seed), keys) if own.width else keys
    _, groups, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise InputError(f"--group needs two groups or more, but column {name!r} has one value.")
    n = min(n, len(sizes))
    turns = np.empty(len(sizes), np.int64)
    turns[np.lexsort((np.bincount(groups, table.labels) / sizes, -sizes))] = np.arange(len(sizes))
    # Every other round goes backwards, or the first fold would always get the largest group.
    folds = np.where(turns // n % 2, n - 1 - turns % n, turns % n)
    return Folds(folds[groups], n, f"{n}-fold cross-validation that keeps each {name} in one fold")
