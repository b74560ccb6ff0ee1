"""A table reduced to its cells, and the partitions that searches over attributes refine.

A partition holds only the blocks that still mix classes: a pure block stays pure, and labelled, however it is split.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from miner.granules.blocks import Blocks, admissible
from miner.kernels import Array, each, each_span, kernel
from miner.reducts.chance import refine

_PACKED_SIZE = 1 << 16


class Partition(NamedTuple):
    """Mixed block b is cells[starts[b]:starts[b + 1]], in order of class."""

    cells: Array
    starts: Array

    @property
    def is_pure(self) -> bool:
        return not len(self.cells)


@dataclass(frozen=True)
class Cells:
    """`codes` is [attributes, cells]. Each cell has a class in `labels`, and stands for `rows` rows."""

    codes: Array
    sizes: tuple[int, ...]
    labels: Array
    rows: Array

    @classmethod
    def of(cls, codes: Sequence[Array], sizes: Sequence[int], blocks: Blocks) -> Cells:
        """The cells of `blocks`, which were found from these `codes`."""
        example = blocks.cell_example.astype(np.intp)
        taken = np.empty((len(codes), len(example)), np.min_scalar_type(max(sizes, default=0)))

        def gather(attribute: int) -> None:
            codes[attribute].astype(taken.dtype, copy=False).take(example, out=taken[attribute], mode="clip")

        each(gather, range(len(codes)), taken.size)
        return cls(taken, tuple(sizes), blocks.cell_class, blocks.cell_rows)

    @property
    def attributes(self) -> range:
        return range(len(self.sizes))

    @cached_property
    def n_rows(self) -> int:
        return int(self.rows.sum())

    @cached_property
    def whole(self) -> Partition:
        """The partition by no attributes."""
        cells = np.argsort(self.labels, kind="stable").astype(np.uint32)
        is_mixed = self.labels[cells[0]] != self.labels[cells[-1]]
        return Partition(cells, np.array([0, len(cells)])) if is_mixed else Partition(cells[:0], np.array([0]))

    def split(self, partition: Partition, attributes: Sequence[int]) -> Partition:
        place = 0
        while place < len(attributes) and not partition.is_pure:
            codes, size = self.codes[attributes[place]], self.sizes[attributes[place]]
            place += 1
            # Packing passes over all cells, but in order, which beats a further pass over many in no order.
            room = min(_PACKED_SIZE, len(partition.cells)) if 16 * len(partition.cells) > len(codes) else 0
            while place < len(attributes) and size * (more := self.sizes[attributes[place]]) < room:
                codes, size = codes * np.uint16(more) + self.codes[attributes[place]], size * more
                place += 1
            cells, starts = np.empty_like(partition.cells), np.empty(len(partition.cells) // 2 + 1, np.int64)
            n_blocks = refine(partition.cells, partition.starts, codes, size, self.labels, cells, starts)
            partition = Partition(cells[: starts[n_blocks]], starts[: n_blocks + 1])
        return partition

    def by(self, attributes: Sequence[int]) -> Partition:
        return self.split(self.whole, attributes)

    def counts(self, partition: Partition) -> tuple[Array, Array]:
        """The rows of each mixed block, and the most of them in one class."""
        rows, most = np.empty((2, len(partition.starts) - 1), np.int64)
        _count_classes(partition.cells, partition.starts, self.labels, self.rows, rows, most)
        return rows, most

    def unlabelled(self, partition: Partition, beta: float) -> int:
        """The rows in no class's lower approximation."""
        rows, most = self.counts(partition)
        return int(rows @ ~admissible(rows - most, rows, beta))

    def gamma(self, partition: Partition, beta: float) -> float:
        return (self.n_rows - self.unlabelled(partition, beta)) / self.n_rows

    def outvoted(self, partition: Partition) -> int:
        """The rows outside the majority class of their block."""
        rows, most = self.counts(partition)
        return int(rows.sum() - most.sum())

    def without_each(
        self, attributes: Sequence[int], measure: Callable[[Partition], int], given: Partition
    ) -> list[int]:
        """For each attribute, the `measure` of `given` split by all the others. Halving shares most of the splits."""
        if len(attributes) < 2 or given.is_pure:
            return [measure(given)] * len(attributes)
        left, right = attributes[: len(attributes) // 2], attributes[len(attributes) // 2 :]
        halves = each(
            lambda pair: self.without_each(pair[0], measure, self.split(given, pair[1])),
            [(left, right), (right, left)],
            len(given.cells),
        )
        return halves[0] + halves[1]

    def most_discerning(self, partition: Partition, candidates: Sequence[int]) -> int:
        """The candidate that leaves the fewest pairs of rows together in a block but apart in class."""
        pairs = np.zeros(len(candidates), np.int64)
        chosen = np.array(candidates, np.int64)

        def count(span: slice) -> None:
            _count_pairs(*partition, self.codes, max(self.sizes), self.labels, self.rows, chosen[span], pairs[span])

        each_span(count, len(chosen), len(chosen) * len(partition.cells))
        return candidates[int(pairs.argmin())]


class Trail:
    """Partitions by sequences of attributes, each of which reuses the start that it shares with the one before."""

    def __init__(self, cells: Cells, start: Partition) -> None:
        self.cells, self.partitions = cells, [start]
        self.attributes: Sequence[int] = ()

    def walk(self, attributes: Sequence[int]) -> tuple[Partition, int]:
        """The partition, and how many cells were passed over to reach it."""
        shared = 0
        for old, new in zip(self.attributes, attributes, strict=False):
            if old != new:
                break
            shared += 1
        del self.partitions[shared + 1 :]
        self.attributes, passed = attributes, 0
        for attribute in attributes[shared:]:
            passed += len(self.partitions[-1].cells)
            self.partitions.append(self.cells.split(self.partitions[-1], (attribute,)))
        return self.partitions[-1], passed


@kernel
def _count_classes(cells: Array, starts: Array, labels: Array, weights: Array, rows: Array, most: Array) -> None:
    """Each block's `rows`, and the `most` of them in one class."""
    for block in range(len(rows)):
        total = best = run = 0
        label = -1
        for cell in cells[starts[block] : starts[block + 1]]:
            run = weights[cell] + (run if labels[cell] == label else 0)
            total, best, label = total + weights[cell], max(best, run), labels[cell]
        rows[block], most[block] = total, best


@kernel
def _count_pairs(
    cells: Array, starts: Array, codes: Array, size: int, labels: Array, weights: Array, candidates: Array, pairs: Array
) -> None:
    """For each candidate, the pairs of rows that share a block and a code but not a class."""
    # By code: the block and class last seen, and the rows so far in that block, of earlier classes and of that one.
    seen, label_of = np.zeros(size, np.int64), np.zeros(size, np.int64)
    earlier, alike = np.zeros(size, np.int64), np.zeros(size, np.int64)
    visit = 0
    for k in range(len(candidates)):
        column = codes[candidates[k]]
        for block in range(len(starts) - 1):
            visit += 1
            for cell in cells[starts[block] : starts[block + 1]]:
                code = column[cell]
                if seen[code] != visit:
                    seen[code], earlier[code], alike[code] = visit, 0, 0
                elif label_of[code] != labels[cell]:
                    earlier[code], alike[code] = earlier[code] + alike[code], 0
                label_of[code] = labels[cell]
                alike[code] += weights[cell]
                pairs[k] += earlier[code] * weights[cell]
