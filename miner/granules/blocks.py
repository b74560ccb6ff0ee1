"""The blocks of a table under some attributes: each row's block, their class counts, and their labels at beta."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache

import numpy as np

from miner.kernels import Array, each, kernel, sorted_with_order

NO_LABEL = -1
_CHUNK = 1 << 16
_FINEST_SHARE = 10**9


@lru_cache
def as_written(number: float) -> Fraction:
    """The fraction that a float stands for: 0.2 is 1/5, and 1 / 3 a third."""
    return Fraction(str(number)).limit_denominator(10**9)


def admissible(wrong: Array, rows: Array, beta: float) -> Array:
    """Whether wrong / rows <= beta, exactly, taking beta as it is written: in floats (1 - 0.8) * 5 < 1."""
    share = as_written(beta)
    if not share:
        return np.asarray(wrong <= 0)
    return np.asarray(wrong * np.int64(share.denominator) <= rows * np.int64(share.numerator))


def whole_rows(weights: Array) -> Array:
    """Whole numbers in the weights' proportions, as blocks are judged in those and gamma is only a share."""
    is_whole = (weights == np.floor(weights)).all()
    return np.asarray(weights if is_whole else np.ceil(weights * (_FINEST_SHARE / weights.sum())), np.int64)


@dataclass(frozen=True)
class Blocks:
    """Equivalence classes, numbered in the order of their codes, so never by the order of the rows.

    A *cell* is the rows of one class in one block. Cells stand by block, then by class, and none is empty.
    `cell_example` is the first row of each, which stands for the rest. A block `starts` at a cell. Its `majority` is
    its commonest class, the first of them on a tie, and its other rows are `outvoted`.
    """

    cell_of_row: Array
    cell_block: Array
    cell_class: Array
    cell_rows: Array
    cell_example: Array
    starts: Array
    rows: Array
    outvoted: Array
    majority: Array

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def of_row(self) -> Array:
        return self.cell_block[self.cell_of_row]

    @cached_property
    def example(self) -> Array:
        """One row of each block."""
        return self.cell_example[self.starts]

    @cached_property
    def most(self) -> Array:
        """The rows of each block's majority class."""
        return np.asarray(self.rows - self.outvoted)

    @cached_property
    def rows_by_cell(self) -> Array:
        """The rows of each cell's block."""
        return self.rows[self.cell_block]

    def rows_of(self, label: int) -> Array:
        """The rows of one class in each block."""
        counts, cells = np.zeros_like(self.rows), self.cell_class == label
        counts[self.cell_block[cells]] = self.cell_rows[cells]
        return counts

    def labels(self, beta: float) -> Array:
        """The class whose lower approximation holds each block, or NO_LABEL."""
        return np.where(admissible(self.outvoted, self.rows, beta), self.majority, NO_LABEL)

    def unlabelled(self, beta: float) -> int:
        """The rows in no class's lower approximation."""
        return int(self.rows.sum(where=~admissible(self.outvoted, self.rows, beta)))

    def in_lower(self, beta: float) -> Array:
        """For each cell, whether its class has at least 1 - beta of the block."""
        return admissible(self.rows_by_cell - self.cell_rows, self.rows_by_cell, beta)

    def in_upper(self, beta: float) -> Array:
        """For each cell, whether its class has more than beta of the block."""
        return ~admissible(self.cell_rows, self.rows_by_cell, beta)


def find_blocks(
    codes: Sequence[Array] | Array, sizes: Sequence[int] | Array, labels: Array, weights: Array | None = None
) -> Blocks:
    """The blocks of some rows. Codes are unsigned and below their `sizes`; no attributes give one block.

    With `weights`, each row stands for that many. Counts are floats if the weights are.

    >>> blocks = find_blocks([np.array([1, 0, 1, 1], np.uint8)], [2], np.array([0, 1, 0, 1]))
    >>> blocks.of_row.tolist(), blocks.labels(0).tolist(), blocks.labels(1 / 3).tolist()
    ([1, 0, 1, 1], [1, -1], [1, 0])
    """
    n_classes = int(labels.max(initial=0)) + 1
    digits: list[tuple[Array, int]] = []
    span = 1
    for column, size in zip((*codes, labels), (*map(int, sizes), n_classes), strict=True):
        if span * size >= 2**63:
            distinct, ranks = _rank(_keys(digits), span)
            digits, span = [(ranks, len(distinct))], len(distinct)
        digits.append((column, size))
        span *= size
    distinct, cell_of_row = _rank(_keys(digits), span)
    weights = np.empty(0, np.int64) if weights is None else weights.astype(np.result_type(weights, np.int64))
    places, counts = np.empty((5, len(distinct)), np.int32), np.zeros((3, len(distinct)), weights.dtype)
    n = _count(distinct, cell_of_row, weights, n_classes, places, counts)
    (cell_block, cell_class, example, starts, majority), (cell_rows, rows, outvoted) = places, counts
    cells = cell_of_row, cell_block, cell_class.astype(labels.dtype), cell_rows, example
    return Blocks(*cells, starts[:n], rows[:n], outvoted[:n], majority[:n].astype(labels.dtype))


@kernel
def _count(keys: Array, cell_of_row: Array, weights: Array, n_classes: int, places: Array, counts: Array) -> int:
    """Fill in the `places` and `counts` of `Blocks`, and return the number of blocks. A key ends in its class."""
    cell_block, cell_class, example, starts, majority = places[0], places[1], places[2], places[3], places[4]
    cell_rows, rows, outvoted = counts[0], counts[1], counts[2]
    for row in range(len(cell_of_row) - 1, -1, -1):
        cell_rows[cell_of_row[row]] += weights[row] if len(weights) else 1
        example[cell_of_row[row]] = row
    block, first_key, most = -1, -n_classes, 0
    for cell, key in enumerate(keys):
        if key >= first_key + n_classes:
            block, first_key, most = block + 1, key - key % n_classes, -1
            starts[block] = cell
        cell_block[cell], cell_class[cell] = block, key - first_key
        if cell_rows[cell] > most:
            most, majority[block] = cell_rows[cell], key - first_key
        rows[block] += cell_rows[cell]
        outvoted[block] = rows[block] - most
    return block + 1


def _keys(digits: Sequence[tuple[Array, int]]) -> Array:
    """Each row's codes as the digits of one number. A few rows at a time stay in the cache."""
    keys = np.zeros(len(digits[0][0]), np.int64)

    def pack(start: int) -> None:
        part = keys[start : start + _CHUNK]
        for column, size in digits:
            part *= size
            np.add(part, column[start : start + _CHUNK], out=part, dtype=np.int64, casting="unsafe")

    each(pack, range(0, len(keys), _CHUNK), len(keys) * len(digits))
    return keys


def _rank(keys: Array, span: int) -> tuple[Array, Array]:
    """The distinct keys in order, and each row's rank among them: by a table if they are small, or else by sorting."""
    if span <= 4 * len(keys):
        seen = np.zeros(span, bool)
        seen[keys] = True
        return np.flatnonzero(seen), (np.cumsum(seen, dtype=np.int32) - 1).take(keys)
    keys, order = sorted_with_order(keys, span.bit_length())
    places = np.empty(len(keys), np.int32)
    firsts = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=firsts[1:])
    places[order] = np.cumsum(firsts, dtype=np.int32) - 1
    return keys[firsts], places
