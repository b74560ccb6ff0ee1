"""Minimal sets of attributes that discern all cells of different classes. Any superset of one does so too.

They are the minimal hitting sets of the discernibility matrix, whose entry for two cells is the attributes on which
they differ. The matrix is never built. The search hits the entries that it knows of, and where the table refutes a
set, the cells that refute it give new entries. The order of the search is Murakami and Uno's MMCS, which needs no
restart when entries are added, as it meets every set after its subsets.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from miner.kernels import Array
from miner.progress import Progress, quiet
from miner.reducts.cells import Cells, Partition, Trail
from miner.workbench.exact.bits import as_integer, members
from miner.workbench.exact.budget import Budget

PAIRS_TRIED = 200
_ENTRIES_KEPT = 8
_ENTRIES_COMPARED = 16

Refuter = Callable[[Sequence[int]], Array]
"""Takes attributes beside the core. Gives [pairs, attributes]: what parts each of some pairs that those do not."""


def one_reduct(cells: Cells, progress: Progress = quiet) -> list[int]:
    """Johnson's greedy choice, less the attributes that later ones made redundant. In the order taken."""
    taken: list[int] = []
    partition = cells.whole
    while not partition.is_pure:
        progress("Searching for a reduct", 1 - len(partition.cells) / len(cells.labels))
        taken.append(cells.most_discerning(partition, cells.attributes))
        partition = cells.split(partition, taken[-1:])
    while 0 in (left := cells.without_each(taken, _size, cells.whole)):
        progress("Dropping redundant attributes", 1.0)
        del taken[left.index(0)]
    return taken


def core_of(cells: Cells, reduct: Sequence[int]) -> list[int]:
    """The attributes that all others cannot replace. Any reduct has them all."""
    others = cells.by([a for a in cells.attributes if a not in reduct])
    return sorted(a for a, left in zip(reduct, cells.without_each(reduct, _size, others), strict=True) if left)


def _size(partition: Partition) -> int:
    return len(partition.cells)


def refuter(cells: Cells, core: Sequence[int], budget: Budget) -> Refuter:
    trail = Trail(cells, cells.by(core))

    def refute(taken: Sequence[int]) -> Array:
        (mixed, starts), passed = trail.walk(taken)
        places = np.arange(0, len(mixed), len(mixed) // PAIRS_TRIED + 1)
        block = starts.searchsorted(places, side="right") - 1
        # A mixed block begins and ends with different classes, so one of its ends differs from any of its cells.
        some, first, last = mixed[places], mixed[starts[block]], mixed[starts[block + 1] - 1]
        others = np.where(cells.labels[some] == cells.labels[first], last, first)
        budget.charge(passed)
        return np.asarray(cells.codes[:, some] != cells.codes[:, others]).T

    return refute


class ReductEnumeration:
    """The reducts of at most `longest` attributes. The limit may be lowered on the way.

    Sets are the bits of integers: `entries` are sets of attributes, and `hits[a]` is the set of entries that have a.
    """

    def __init__(self, refute: Refuter, n_attributes: int, core: Sequence[int], budget: Budget) -> None:
        self.refute, self.core, self.budget = refute, tuple(core), budget
        self.longest = n_attributes
        self.entries: list[int] = []
        self.hits = [0] * n_attributes

    def __iter__(self) -> Iterator[tuple[int, ...]]:
        # Each node is the attributes taken beside the core, and those that may still be taken.
        nodes: list[tuple[tuple[int, ...], int]] = [((), (1 << len(self.hits)) - 1)]
        while nodes and self.budget.allows():
            taken, free = nodes.pop()
            room = self.longest - len(self.core) - len(taken)
            hit = twice = 0
            for a in taken:
                twice |= hit & self.hits[a]
                hit |= self.hits[a]
            if room < 0 or any(self.hits[a] | twice == twice for a in taken):
                continue
            if hit.bit_count() == len(self.entries):
                if not len(differing := self.refute(taken)):
                    yield tuple(sorted(self.core + taken))
                    continue
                self._learn(differing)
            choices = self._choices(hit ^ ((1 << len(self.entries)) - 1), free, room)
            for a in reversed(choices):
                free ^= 1 << a
                nodes.append(((*taken, a), free))

    def _choices(self, missed: int, free: int, room: int) -> list[int]:
        """The free attributes of a missed entry that has few, the most useful first. None if `room` is too little."""
        entries = sorted(
            (self.entries[e] & free for e in islice(members(missed), _ENTRIES_COMPARED)), key=int.bit_count
        )
        choices, used, disjoint = entries[0], 0, 0
        for entry in entries:
            if not entry & used:
                used, disjoint = used | entry, disjoint + 1
            if room == 1:
                choices &= entry
        if disjoint > room:
            return []
        return sorted(members(choices), key=lambda a: -(self.hits[a] & missed).bit_count())

    def _learn(self, differing: Array) -> None:
        """Add the smallest entries among those of some pairs of cells."""
        smallest = differing[np.argsort(differing.sum(axis=1), kind="stable")[:_ENTRIES_KEPT]]
        known = len(self.entries)
        for entry in map(as_integer, smallest):
            if all(smaller & ~entry for smaller in self.entries[known:]):
                for a in members(entry):
                    self.hits[a] |= 1 << len(self.entries)
                self.entries.append(entry)
        self.budget.charge(4 * differing.size)
