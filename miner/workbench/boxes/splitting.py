"""Stage 1 for large tables: split boxes while the evidence rises, from class histograms and without a grid.

Categories are split into two sets, which pay for being chosen among many, and missing values get a box of their own.
Where no single cut pays, as in XOR, pairs of columns are scored on small grids, and stage 1 runs on the best pair.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from miner.kernels import Array, each_span, kernel
from miner.progress import Progress
from miner.rules.bitsets import pack
from miner.tables.roles import MAX_VALUES
from miner.workbench.boxes.criteria import evidence
from miner.workbench.boxes.space import Box, BoxSpace
from miner.workbench.boxes.stages import eliminate_cuts, split_at

MOST_BINS = 256
_SORTING_CLASSES = 4
_PAIR_ROWS, _PAIR_ATTRIBUTES = 4000, 100
_LOG_FACTORIALS = np.cumsum(np.log(np.arange(MAX_VALUES + 3).clip(1)))

Cells = list[tuple[Box, Array]]


def split_boxes(space: BoxSpace, max_length: float, min_strength: int, progress: Progress) -> Cells:
    """Boxes with their rows, none of which gains by a cut, or by cuts in a pair of attributes."""
    n_rows, done, finished = len(space.labels), 0, []
    waiting: Cells = [(space.whole, np.arange(n_rows, dtype=np.int32))]
    while waiting:
        progress("Splitting boxes", done / n_rows)
        node = _Node(space, *waiting.pop(), max_length, min_strength)
        cells = (node.by_one() or node.by_pair()) if len(node.classes) > 1 and space.bins else []
        waiting += cells
        if not cells:
            finished.append((node.box, node.rows))
            done += len(node.rows)
    return finished


@kernel
def _histogram(codes: Array, offsets: Array, rows: Array, labels: Array, counts: Array) -> None:
    for a in range(len(codes)):
        for i in range(len(rows)):
            counts[offsets[a] + codes[a, rows[i]], labels[i]] += 1


@dataclass(frozen=True)
class _Node:
    space: BoxSpace
    box: Box
    rows: Array
    max_length: float
    min_strength: int

    @cached_property
    def classes(self) -> Array:
        """The classes that the box holds, the commonest first."""
        counts = self.space.counts(self.rows)
        return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]

    @cached_property
    def labels(self) -> Array:
        """Each row's place in `classes`."""
        places = np.zeros(self.space.n_classes, np.int16)
        places[self.classes] = np.arange(len(self.classes))
        return np.asarray(places[self.space.labels[self.rows]])

    @cached_property
    def counts(self) -> Array:
        """[bins of all attributes, classes]."""
        codes, offsets, rows, labels = self.space.codes, self.space.offsets, self.rows, self.labels
        counts = np.zeros((offsets[-1], len(self.classes)), np.int32)
        each_span(lambda a: _histogram(codes[a], offsets[a], rows, labels, counts), len(codes), len(codes) * len(rows))
        return counts

    def bin_rows(self, attribute: int) -> Array:
        """The rows in each of an attribute's bins, the missing one apart."""
        return np.asarray(
            self.counts[self.space.offsets[attribute] : self.space.offsets[attribute + 1] - 1].sum(axis=1)
        )

    def length(self, box: Box) -> int:
        return sum(condition.length for condition in self.space.conditions(box))

    def free(self) -> Array:
        """Which attributes may be cut within the limit on length."""
        free = np.ones(len(self.box), bool)
        if self.max_length < math.inf and self.length(self.box) >= self.max_length:
            lengths = {c.attribute: c.length + (c.lo is None and c.hi is None) for c in self.space.conditions(self.box)}
            free[:] = [lengths.get(bins.attribute.name) == 2 for bins in self.space.bins]
        return free

    def by_one(self) -> Cells:
        """The best cut. Categories are cut in the order of their share of a common class; missing values go apart."""
        space, score = self.space, evidence(self.space.n_classes, self.space.penalty)
        missing, rows = self.counts[space.offsets[1:] - 1], self.counts.sum(axis=1)
        present = np.bincount(self.labels) - missing
        rows[space.offsets[1:] - 1] = 0
        held = np.flatnonzero(rows * self.free()[space.owners])
        owners, nominal = space.owners[held], ~space.ordered[space.owners[held]]
        firsts, ends = np.searchsorted(owners, owners), np.searchsorted(owners, owners, "right")
        # Among many categories some set always fits by chance, so choosing one costs evidence.
        n, k = ends - firsts, np.arange(1, len(held) + 1) - firsts
        choice = nominal * (
            _LOG_FACTORIALS[(n - 1) * nominal] - _LOG_FACTORIALS[k * nominal] - _LOG_FACTORIALS[(n - k) * nominal]
        ).clip(0)
        has_missing = np.array([side >> (bins.size - 1) for side, bins in zip(self.box, space.bins, strict=True)])
        fixed = (has_missing * score(missing))[owners] - choice - score(np.bincount(self.labels))

        best, chosen = 1e-9, None
        for label in range(min(len(self.classes) - 1, _SORTING_CLASSES) if nominal.any() else min(len(held), 1)):
            order = held[np.lexsort((nominal * self.counts[held, label] / rows[held], owners))]
            running = np.cumsum(self.counts[order], axis=0)
            low = running - (running - self.counts[order])[firsts]
            high = present[owners] - low
            # The last cut of an attribute parts only its missing values from the rest.
            gains = fixed + score(low) + (k < n) * score(high)
            gains[np.minimum(low.sum(axis=1), np.where(k < n, high.sum(axis=1), np.inf)) < self.min_strength] = 0
            if gains.max() > best:
                best, i = gains.max(), int(gains.argmax())
                chosen = int(owners[i]), order[firsts[i] : i + 1], order[i + 1 : ends[i]]
        return self._cut(*chosen) if chosen else []

    def _cut(self, attribute: int, low: Array, high: Array) -> Cells:
        """Bins without rows go to the nearer part, or if they are categories to the larger."""
        rows, start = self.bin_rows(attribute), self.space.offsets[attribute]
        low, high = low - start, high - start
        if self.space.ordered[attribute] and len(high):
            parts = np.arange(len(rows)) > (low[-1] + high[0] - 1) // 2
        else:
            parts = np.full(len(rows), rows[high].sum() > rows[low].sum())
            parts[low], parts[high] = False, True
        return split_at(self.space, self.box, self.rows, {attribute: parts})

    def _groups(self, attribute: int, n: int) -> Array:
        """Each bin's place among at most n runs of bins with about equally many rows."""
        rows = self.bin_rows(attribute)
        places = (np.cumsum(rows) - rows / 2) * n // (rows.sum() + 0.5)
        held = np.flatnonzero(np.bincount(places.astype(int), rows))
        return np.asarray(held[:-1].searchsorted(places))

    def _likely_pair(self) -> list[int]:
        """The two attributes whose 4 x 4 grid best tells the commonest class from the rest, if it does at all."""
        attributes = np.flatnonzero(self.free())[:_PAIR_ATTRIBUTES].tolist()
        if len(attributes) < 2:
            return []
        some = slice(None, None, len(self.rows) // _PAIR_ROWS + 1)
        rows, common = self.rows[some], pack(self.labels[some] == 0)
        quarters = (np.append(self._groups(a, 4), -1)[self.space.codes[a][rows]] for a in attributes)
        inside = np.array([[pack(of_row == quarter) for quarter in range(4)] for of_row in quarters])
        one, other = np.triu_indices(len(attributes), 1)
        cells = inside[one, :, None] & inside[other, None]
        grids = np.stack([np.bitwise_count(cells & part).sum(axis=-1) for part in (common, ~common)], axis=-1)
        gains = evidence(2)(grids).sum(axis=(1, 2)) - evidence(2)(grids.sum(axis=(1, 2)))
        best = gains.argmax()
        return [attributes[one[best]], attributes[other[best]]] if gains[best] > self.space.penalty else []

    def by_pair(self) -> Cells:
        """Cuts that pay only together, as in XOR: those that stage 1 leaves of the likeliest pair's grid."""
        if not (pair := self._likely_pair()):
            return []
        space, score = self.space, evidence(self.space.n_classes, self.space.penalty)
        # On a finer grid, the price of its many boxes would outweigh even the true cuts.
        side = int(np.clip(min(len(self.rows) / 50, math.sqrt(len(self.rows) / len(self.classes))), 4, MOST_BINS))
        groups = [self._groups(a, side) for a in pair]
        places = [np.append(of_bin, -1)[space.codes[a][self.rows]] for a, of_bin in zip(pair, groups, strict=True)]
        grid = np.zeros((groups[0].max() + 2, groups[1].max() + 2, len(self.classes)))
        np.add.at(grid, (*places, self.labels), 1)
        cuts = eliminate_cuts(grid[:-1, :-1], score)
        parts = {a: np.searchsorted(at, of_bin) for a, at, of_bin in zip(pair, cuts, groups, strict=True) if at}
        cells = split_at(space, self.box, self.rows, parts)
        gain = sum(score(space.counts(rows)) for _, rows in cells) - score(space.counts(self.rows))
        fits = all(self.length(box) <= self.max_length and not 0 < len(rows) < self.min_strength for box, rows in cells)
        return cells if gain > 1e-9 and fits else []
