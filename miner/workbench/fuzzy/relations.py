"""Fuzzy relations between rows: the similarity of points, or pairs that the user supplies.

Neither is ever held as a matrix. Each gives R(y, x) for a batch of *queries* x, to all rows y or to the nearest.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np

from miner.kernels import Array, each, kernel, threads
from miner.progress import Progress
from miner.workbench.fuzzy.neighbours import MAX, PRODUCT, SUM, Tree, leaves


class Nearest(NamedTuple):
    """[queries, k] `rows` and their `degrees`, nearest first. Unless `is_exact`, the search stopped at its budget."""

    rows: Array
    degrees: Array
    is_exact: bool


Search = Callable[[Array, int], Nearest]


class Relation(Protocol):
    @property
    def queries(self) -> Array:
        """What stands for each row as a query."""

    def batches(self, queries: Array) -> list[Array]:
        """The indexes of the queries, in groups that are best searched together."""

    def to_all(self, queries: Array) -> Array:
        """[queries, rows] degrees."""

    def among(self, rows: Array, share: float = 1.0) -> Search:
        """The search for queries' k nearest among these rows, or for all of them if they are fewer.

        A search that has a budget gets this `share` of it.
        """


@dataclass(frozen=True)
class Similarity:
    """The mean, or a t-norm, of the columns' similarities. `queries` are the rows' points."""

    queries: Array
    combination: str = "mean"

    @property
    def _combine(self) -> int:
        return {"min": MAX, "product": PRODUCT}.get(self.combination, SUM)

    def batches(self, queries: Array) -> list[Array]:
        return leaves(queries)

    def to_all(self, queries: Array) -> Array:
        return self._degrees(queries, np.tile(np.arange(len(self.queries)), (len(queries), 1)))

    def among(self, rows: Array, share: float = 1.0) -> Search:
        return partial(self._nearest, Tree(self.queries, rows, self._combine, share))

    def _nearest(self, tree: Tree, queries: Array, k: int) -> Nearest:
        rows, is_exact = tree.nearest(queries, k)
        return Nearest(rows, self._degrees(queries, rows), is_exact)

    def _degrees(self, queries: Array, rows: Array) -> Array:
        distances = np.empty(rows.shape)
        _distances(queries, self.queries, rows, self._combine, distances)
        return np.maximum(1 - distances / (queries.shape[1] if self.combination == "mean" else 1), 0)


@kernel
def _distances(queries: Array, points: Array, rows: Array, combine: int, out: Array) -> None:
    for q in range(rows.shape[0]):
        for j in range(rows.shape[1]):
            total, row = 0.0, np.uint64(rows[q, j])
            for c in range(queries.shape[1]):
                step = min(abs(queries[q, c] - points[row, c]), 1.0)
                total = (
                    total + step
                    if combine == SUM
                    else max(total, step)
                    if combine == MAX
                    else total + step - total * step
                )
            out[q, j] = total


@dataclass(frozen=True)
class Pairs:
    """R(y, x) for the listed pairs, and 0 for all others. They stand by x, then by falling degree, then by y."""

    size: int
    x: Array
    y: Array
    degrees: Array

    @classmethod
    def of(cls, size: int, x: Array, y: Array, degrees: Array) -> Pairs:
        order = np.lexsort((y, -degrees, x))
        return cls(size, x[order], y[order], degrees[order])

    @property
    def queries(self) -> Array:
        return np.arange(self.size)

    def batches(self, queries: Array) -> list[Array]:
        return np.array_split(np.arange(len(queries)), len(queries) // 4096 + 1)

    def to_all(self, queries: Array) -> Array:
        matrix = np.zeros((len(queries), self.size))
        query, _, pair = self._first(queries, self.size)
        matrix[query, self.y[pair]] = self.degrees[pair]
        return matrix

    def among(self, rows: Array, share: float = 1.0) -> Search:
        kept = np.isin(self.y, rows)
        return partial(Pairs(self.size, self.x[kept], self.y[kept], self.degrees[kept])._nearest, rows)

    def _nearest(self, among: Array, queries: Array, k: int) -> Nearest:
        """Places that no pair fills go to an unrelated row, whose membership does not matter."""
        shape = len(queries), min(k, len(among))
        rows, degrees = np.full(shape, among[0]), np.zeros(shape)
        query, place, pair = self._first(queries, k)
        rows[query, place], degrees[query, place] = self.y[pair], self.degrees[pair]
        return Nearest(rows, degrees, True)

    def _first(self, queries: Array, most: int) -> tuple[Array, Array, Array]:
        """The first pairs of each query: the query's index, the pair's place among them, and the pair."""
        starts = np.searchsorted(self.x, queries)
        counts = np.minimum(np.searchsorted(self.x, queries, "right") - starts, most)
        query = np.repeat(np.arange(len(queries)), counts)
        place = np.arange(len(query)) - (np.cumsum(counts) - counts)[query]
        return query, place, starts[query] + place


def in_batches[Result](
    work: Callable[[Array], Result], batches: Sequence[Array], stage: str, progress: Progress
) -> list[Result]:
    """`work` on every batch of rows, on all threads, reporting between rounds."""
    done: list[Result] = []
    while len(done) < len(batches):
        progress(stage, len(done) / len(batches))
        done += each(work, batches[len(done) : len(done) + 8 * threads()], 100 * sum(map(len, batches[:16])))
    return done
