"""Lenarcik and Piasta's two stages, for any criterion: eliminate the cuts of a grid, then merge boxes.

Stage 1 deletes the cut that leaves the highest criterion, until every deletion would lower it. Stage 2 merges the two
boxes whose union is a box and raises the criterion most, while any does. Ties go to the first cut or pair.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from miner.kernels import Array
from miner.progress import Progress, quiet
from miner.workbench.boxes.criteria import TOLERANCE, Criterion
from miner.workbench.boxes.space import Box, BoxSpace


def eliminate_cuts(grid: Array, criterion: Criterion, progress: Progress = quiet) -> list[list[int]]:
    """Stage 1: delete the cut that leaves the highest criterion, until every deletion would lower it.

    `grid` is [bins of each attribute..., classes]. Returns the cuts that are left, cut i lying above bin i.
    """

    def gains_in(part: Array, axes: Sequence[int]) -> Iterator[Array]:
        """For each axis, what deleting each of its cuts adds to the criterion of this part of the grid."""
        terms = criterion(part)
        for axis in axes:
            slices, apart = np.moveaxis(part, axis, 0), np.moveaxis(terms, axis, 0)
            change = criterion(slices[1:] + slices[:-1]) - apart[1:] - apart[:-1]
            yield change.sum(axis=tuple(range(1, change.ndim)))

    def slices(axis: int, first: int, last: int) -> tuple[Array, ...]:
        return np.ix_(*alive[:axis], alive[axis][first : last + 1], *alive[axis + 1 :])

    # Joined bins live on in the first of them, as copying a large grid at every step would take most of the time.
    grid, axes, alive = grid.copy(), range(grid.ndim - 1), [np.arange(size) for size in grid.shape[:-1]]
    cuts, gains = [list(range(size - 1)) for size in grid.shape[:-1]], list(gains_in(grid, axes))
    while (best := max(gain.max(initial=-np.inf) for gain in gains)) >= -TOLERANCE:
        progress("Eliminating cuts", 1 - sum(map(len, alive)) / sum(grid.shape[:-1]))
        a, i = next((a, int(i)) for a in axes for i in np.flatnonzero(gains[a] >= best - TOLERANCE))
        pair = grid[slices(a, i, i + 1)]
        joined = pair.sum(a, keepdims=True)
        # The gains of other attributes change only within the two slices that join.
        others = [b for b in axes if b != a]
        for b, before, after in zip(others, gains_in(pair, others), gains_in(joined, others), strict=True):
            gains[b] += after - before
        grid[slices(a, i, i)], alive[a] = joined, np.delete(alive[a], i + 1)
        first, last = max(i - 1, 0), min(i + 1, len(alive[a]) - 1)
        [beside] = gains_in(grid[slices(a, first, last)], [a])
        gains[a] = np.concatenate([gains[a][:first], beside, gains[a][last + 1 :]])
        del cuts[a][i]
    return cuts


def split_at(space: BoxSpace, box: Box, rows: Array, parts: dict[int, Array]) -> list[tuple[Box, Array]]:
    """The grid within a box, given each bin's part for some attributes."""
    cells = [(box, rows)]
    for attribute, of_bin in parts.items():
        cells = [part for cell in cells for part in space.split(*cell, attribute, of_bin)]
    return cells


def merge_boxes(space: BoxSpace, boxes: Sequence[Box], values: Array, criterion: Criterion) -> dict[Box, list[int]]:
    """Stage 2: merge the two boxes whose union is a box and raises the criterion most, while any does.

    `values` is [boxes, classes]. Returns each final box with the indexes of those that it was made from.
    """
    alive: dict[Box, tuple[Array, float, list[int]]] = {}
    # Boxes that differ in one side alone stand in one line.
    lines: defaultdict[tuple[int, Box], set[Box]] = defaultdict(set)
    offers: list[tuple[float, list[Box], int, Box, Box]] = []

    def lines_of(box: Box) -> Iterator[tuple[int, set[Box]]]:
        return ((a, lines[a, box[:a] + box[a + 1 :]]) for a, side in enumerate(box) if side != space.whole[a])

    def add(box: Box, value: Array, members: list[int]) -> None:
        alive[box] = value, float(criterion(value)), members
        for a, line in lines_of(box):
            for other in (other for other in line if space.joins(a, box[a], other[a])):
                gain = float(criterion(value + alive[other][0])) - alive[box][1] - alive[other][1]
                if gain > TOLERANCE:
                    corners = sorted(tuple(side & -side for side in one) for one in (box, other))
                    heapq.heappush(offers, (-round(gain / TOLERANCE), corners, a, box, other))
            line.add(box)

    for i, box in enumerate(boxes):
        add(box, values[i], [i])
    while offers:
        *_, a, one, other = heapq.heappop(offers)
        if one in alive and other in alive:
            for box in (one, other):
                for _, line in lines_of(box):
                    line.remove(box)
            (value, _, members), (more, _, others) = alive.pop(one), alive.pop(other)
            add((*one[:a], one[a] | other[a], *one[a + 1 :]), value + more, members + others)
    return {box: members for box, (_, _, members) in alive.items()}
