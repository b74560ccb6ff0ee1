"""The blocks of a table under some attributes: each row's block, their class counts, and their labels at beta."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from miner.dependency import admissible
from miner.kernels import Array

NO_LABEL = -1


@dataclass(frozen=True)
class Blocks:
    """Equivalence classes, numbered in the order of their codes, so never by the order of the rows.

    A *cell* is the rows of one class in one block. Cells stand by block, then by class, and none is empty.
    `cell_example` is one row of each, which stands for the rest.
    """

    cell_of_row: Array
    cell_block: Array
    cell_class: Array
    cell_rows: Array
    cell_example: Array

    def __len__(self) -> int:
        return int(self.cell_block[-1]) + 1

    @cached_property
    def of_row(self) -> Array:
        return self.cell_block.take(self.cell_of_row)

    @cached_property
    def starts(self) -> Array:
        """Each block's first cell."""
        return np.flatnonzero(_changes(self.cell_block))

    @cached_property
    def example(self) -> Array:
        """One row of each block."""
        return self.cell_example.take(self.starts)

    @cached_property
    def rows(self) -> Array:
        return self._over_cells(np.add)

    @cached_property
    def most(self) -> Array:
        """The rows of each block's majority class."""
        return self._over_cells(np.maximum)

    def _over_cells(self, combine: np.ufunc) -> Array:
        totals = np.zeros(len(self), np.int64)
        combine.at(totals, self.cell_block, self.cell_rows)
        return totals

    @cached_property
    def majority(self) -> Array:
        """Each block's commonest class, the first of them on a tie."""
        best = np.flatnonzero(self.cell_rows == self.most.take(self.cell_block))
        return self.cell_class.take(best[_changes(self.cell_block.take(best))])

    def rows_of(self, label: int) -> Array:
        """The rows of one class in each block."""
        counts, cells = np.zeros(len(self), np.int64), self.cell_class == label
        counts[self.cell_block[cells]] = self.cell_rows[cells]
        return counts

    def labels(self, beta: float) -> Array:
        """The class whose lower approximation holds each block, or NO_LABEL."""
        return np.where(admissible(self.rows - self.most, self.rows, beta), self.majority, NO_LABEL)

    def unlabelled(self, beta: float) -> int:
        """The rows in no class's lower approximation."""
        return int(self.rows @ ~admissible(self.rows - self.most, self.rows, beta))

    def in_lower(self, beta: float) -> Array:
        """For each cell, whether its class has at least 1 - beta of the block."""
        rows = self.rows.take(self.cell_block)
        return admissible(rows - self.cell_rows, rows, beta)

    def in_upper(self, beta: float) -> Array:
        """For each cell, whether its class has more than beta of the block."""
        return ~admissible(self.cell_rows, self.rows.take(self.cell_block), beta)


def find_blocks(
    codes: Sequence[Array] | Array, sizes: Sequence[int] | Array, labels: Array, weights: Array | None = None
) -> Blocks:
    """The blocks of one row or more. Codes are unsigned and below their `sizes`; no attributes give one block.

    With `weights`, each row stands for that many.

    >>> blocks = find_blocks([np.array([1, 0, 1, 1], np.uint8)], [2], np.array([0, 1, 0, 1]))
    >>> blocks.of_row.tolist(), blocks.labels(0).tolist(), blocks.labels(1 / 3).tolist()
    ([1, 0, 1, 1], [1, -1], [1, 0])
    """
    n_classes = int(labels.max()) + 1
    keys, span = np.zeros(len(labels), np.uint64), 1
    for column, size in zip((*codes, labels.astype(np.uint32)), (*map(int, sizes), n_classes), strict=True):
        if span * size >= 2**64:
            distinct, ranks, _ = _rank(keys, span)
            keys, span = ranks.astype(np.uint64), len(distinct)
        keys *= np.uint64(size)
        keys += column
        span *= size
    distinct, cell_of_row, example = _rank(keys, span)
    block = np.cumsum(_changes(distinct // np.uint64(n_classes)), dtype=np.int32) - 1
    cell_rows = np.bincount(cell_of_row, weights).astype(np.int64, copy=False)
    return Blocks(cell_of_row, block, labels.take(example), cell_rows, example)


def _rank(keys: Array, span: int) -> tuple[Array, Array, Array]:
    """The distinct keys in order, each row's rank among them, and a row that has each.

    Unlike a group-by this numbers every row, and in a third of its time.
    """
    places = np.arange(len(keys), dtype=np.int32)
    if span <= 4 * len(keys):
        row_of = np.full(span, -1, np.int32)
        row_of[keys.view(np.int64)] = places
        seen = row_of >= 0
        ranks = (np.cumsum(seen, dtype=np.int32) - 1).take(keys.view(np.int64))
        return np.flatnonzero(seen).view(np.uint64), ranks, row_of[seen]
    order = np.argsort(keys)
    keys = keys.take(order)
    firsts = _changes(keys)
    places[order] = np.cumsum(firsts, dtype=np.int32) - 1
    return keys[firsts], places, order[firsts]


def _changes(ordered: Array) -> Array:
    """Which values differ from the one before."""
    firsts = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=firsts[1:])
    return firsts
