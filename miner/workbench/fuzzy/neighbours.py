"""The nearest rows, by a k-d tree whose leaves are scanned in vector registers.

With few columns most leaves are ruled out by their bounding boxes. With many, none is, and the search is a fast brute
force that stops at a budget. Distances are those of `miner.workbench.fuzzy.relations`, in single precision.
"""

import numpy as np

from miner.errors import InputError
from miner.kernels import Array, inner, kernel
from miner.rules.bitsets import lowest_bit

SUM, MAX, PRODUCT = range(3)
"""How the columns' distances, each at most 1, combine: the duals of the Lukasiewicz, minimum and product t-norms."""

BUDGET = 32_768
"""A search among more rows than this may stop early, having compared each row with about this many."""

MOST_NEIGHBOURS = 1000

_LEAF = 256
_RUN = 64
_BITS = np.uint64(1) << np.arange(_RUN, dtype=np.uint64)
_FAR = int(np.float32(np.inf).view(np.int32)) << 32


def leaves(points: Array) -> list[Array]:
    """The indexes of the points, in groups that lie close together. All but the last are full."""
    done, todo = [], [np.arange(len(points))]
    while todo:
        rows = todo.pop()
        if len(rows) <= _LEAF:
            done.append(rows)
            continue
        some = points[rows[:: len(rows) // 64]]
        widest = np.minimum(np.abs(some[1:] - some[::-1][1:]), 1).sum(axis=0).argmax()
        rows = rows[np.argsort(points[rows, widest], kind="stable")]
        half = -(-len(rows) // (2 * _LEAF)) * _LEAF
        todo += [rows[half:], rows[:half]]
    return done


def _padded(points: Array) -> Array:
    """In single precision, with zeros up to a multiple of four columns."""
    padded = np.zeros((len(points), -(-points.shape[1] // 4) * 4), np.float32)
    padded[:, : points.shape[1]] = points
    return padded


class Tree:
    """Some `rows` of `points`, laid out as [leaves, columns, rows of the leaf]. It has a `share` of the budget."""

    def __init__(self, points: Array, rows: Array, combine: int, share: float = 1.0) -> None:
        self.combine, self.size, self.budget = combine, len(rows), round(share * BUDGET)
        self.rows = rows[np.concatenate(leaves(points[rows]))]
        filled = np.pad(self.rows, (0, -len(rows) % _LEAF), "edge").reshape(-1, _LEAF)
        self.cells = np.array([_padded(points[leaf]).T for leaf in filled], order="C")
        self.lows, self.highs, self.centres = self.cells.min(axis=2), self.cells.max(axis=2), self.cells.mean(axis=2)

    def nearest(self, queries: Array, k: int) -> tuple[Array, bool]:
        """[queries, k] rows, nearest first, and whether the search ran to its end. Give it one of `leaves`."""
        # A row may be its own nearest, and not count.
        if min(k, self.size) > MOST_NEIGHBOURS + 1:
            raise InputError(f"A search takes at most {MOST_NEIGHBOURS:,} neighbours of each row. Lower --neighbours.")
        queries = _padded(queries)
        gaps = np.clip(np.maximum(self.lows - queries.max(axis=0), queries.min(axis=0) - self.highs), 0, 1)
        gaps = gaps.sum(axis=1) if self.combine == SUM else gaps.max(axis=1)
        order = np.lexsort((np.minimum(np.abs(self.centres - queries.mean(axis=0)), 1).sum(axis=1), gaps))
        keys = np.full((len(queries), min(k, self.size)), _FAR)
        scans = len(queries) * -(-max(self.budget, k) // _LEAF)
        whole = _search(
            queries.T.copy(), self.cells, self.lows, self.highs, self.size, self.combine, order, gaps, scans, keys
        )
        return self.rows[keys & 0xFFFFFFFF], whole


@inner
def _apart(a: float, b: float) -> float:
    distance = abs(a - b)
    return distance if distance < np.float32(1) else np.float32(1)  # type: ignore[return-value]


@inner
def _key(distance: float, place: int) -> int:
    """Sorts by distance, then by the place in the tree, so that ties do not depend on the order of the search."""
    return np.int64(np.float32(distance).view(np.int32)) << 32 | place  # type: ignore[return-value]


@kernel
def _search(
    queries: Array,
    cells: Array,
    lows: Array,
    highs: Array,
    size: int,
    combine: int,
    order: Array,
    gaps: Array,
    scans: int,
    keys: Array,
) -> bool:
    """Fills each query's `keys`, sorted.

    `queries` is [columns, queries]. `gaps` bound the distance of any query to each leaf, and rise along `order`.
    """
    width, n_queries = queries.shape
    last = keys.shape[1] - 1
    total, bounds = np.empty(_LEAF, np.float32), np.empty(n_queries, np.float32)
    bars = np.empty(n_queries, np.float32)
    for q in range(n_queries):
        bars[q] = np.inf
    for leaf in order:
        is_open = False
        for q in range(n_queries):
            bounds[q] = 0
            is_open |= gaps[leaf] <= bars[q]
        if not is_open:
            break
        for c in range(width):
            low, high = lows[leaf, c], highs[leaf, c]
            for q in range(n_queries):
                step = _apart(queries[c, q], min(max(queries[c, q], low), high))
                bounds[q] = bounds[q] + step if combine == SUM else max(bounds[q], step)

        for q in range(n_queries):
            bar = bars[q]
            if _key(bounds[q], leaf * _LEAF) > keys[q, last]:
                continue
            if scans <= 0 and bar < np.inf:
                return False
            scans -= 1
            for i in range(_LEAF):
                total[i] = 0
            for c in range(0, width, 4):
                if combine == SUM:
                    # Four columns a pass spare three loads and stores of the total.
                    s, t, u, v = queries[c, q], queries[c + 1, q], queries[c + 2, q], queries[c + 3, q]
                    for i in range(_LEAF):
                        total[i] += (_apart(s, cells[leaf, c, i]) + _apart(t, cells[leaf, c + 1, i])) + (
                            _apart(u, cells[leaf, c + 2, i]) + _apart(v, cells[leaf, c + 3, i])
                        )
                    continue
                for d in range(c, c + 4):
                    s = queries[d, q]
                    for i in range(_LEAF):
                        step = _apart(s, cells[leaf, d, i])
                        total[i] = max(total[i], step) if combine == MAX else total[i] + step - total[i] * step

            # Few rows are nearer than the bar, so they are found by their bits and not by a branch each.
            for start in range(0, _LEAF, _RUN):
                mask = np.uint64(0)
                for i in range(_RUN):
                    mask = np.uint64(mask | (_BITS[i] if total[np.uint64(start + i)] <= bar else np.uint64(0)))
                if not mask:
                    continue
                while mask:
                    i = start + lowest_bit(mask)
                    mask = np.uint64(mask & (mask - np.uint64(1)))
                    if leaf * _LEAF + i >= size:
                        break
                    key, before = _key(total[i], leaf * _LEAF + i), 0
                    for j in range(keys.shape[1]):
                        here = keys[q, j]
                        least = here if here < key else key
                        keys[q, j], before = before if before > least else least, here
                bar = np.int32(keys[q, last] >> 32).view(np.float32)
            bars[q] = bar
    return True
