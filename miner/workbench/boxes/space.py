"""The space that boxes part. A box has a *side* for each attribute: a set of its bins, as the bits of an integer."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from miner.cuts.discretise import Bins
from miner.kernels import Array
from miner.model.conditions import Condition
from miner.rules.wording import condition_of
from miner.workbench.exact.bits import as_integer

Box = tuple[int, ...]


@dataclass(frozen=True)
class BoxSpace:
    """Rows by class and shuffled within each. `codes` is [attributes, rows], and the last bin holds missing values.

    Each attribute was chosen among `rivals` attributes of the table.
    """

    bins: tuple[Bins, ...]
    codes: Array
    labels: Array
    n_classes: int
    rivals: float = 1.0

    @cached_property
    def whole(self) -> Box:
        """The box of everything. It leaves out the missing values of an attribute that has none."""
        sizes = (bins.size - (codes.max() < bins.size - 1) for bins, codes in zip(self.bins, self.codes, strict=True))
        return tuple((1 << int(size)) - 1 for size in sizes)

    @cached_property
    def offsets(self) -> Array:
        """Where each attribute starts, with the bins of all numbered in one run."""
        return np.cumsum([0, *(bins.size for bins in self.bins)])

    @cached_property
    def owners(self) -> Array:
        """The attribute of each bin in that run."""
        return np.repeat(np.arange(len(self.bins)), np.diff(self.offsets))

    @cached_property
    def ordered(self) -> Array:
        return np.array([bins.attribute.ordered for bins in self.bins])

    @cached_property
    def penalty(self) -> float:
        """What a box costs in evidence: the log of the number of candidate cuts."""
        return math.log(max(self.rivals * sum(bins.size - 2 for bins in self.bins), 1))

    def flags(self, attribute: int, side: int) -> Array:
        size = self.bins[attribute].size
        packed = np.frombuffer(side.to_bytes(size // 8 + 1, "little"), np.uint8)
        return np.unpackbits(packed, count=size, bitorder="little").view(bool)

    def split(self, box: Box, rows: Array, attribute: int, parts: Array) -> Iterator[tuple[Box, Array]]:
        """The boxes and their rows, where `parts` gives each bin's part but the missing one's, which is its own."""
        parts = np.append(parts, -1)
        inside, of_row = self.flags(attribute, box[attribute]), parts.astype(np.int16)[self.codes[attribute][rows]]
        for part in np.unique(parts[inside]):
            side = as_integer(inside & (parts == part))
            yield (*box[:attribute], side, *box[attribute + 1 :]), rows[of_row == part]

    def joins(self, attribute: int, one: int, other: int) -> bool:
        """Whether the union of two disjoint sides is a side that a condition can name."""
        if one | other == self.whole[attribute]:
            return True
        has_missing = (one | other) >> (self.bins[attribute].size - 1)
        touches = one << 1 & other or other << 1 & one
        return not has_missing and bool(touches or not self.bins[attribute].attribute.ordered)

    def conditions(self, box: Box, *, negation: bool = True) -> tuple[Condition, ...]:
        narrowed = ((a, side) for a, side in enumerate(box) if side != self.whole[a])
        return tuple(condition_of(self.bins[a], self.flags(a, side), negation=negation) for a, side in narrowed)

    def counts(self, rows: Array) -> Array:
        return np.bincount(self.labels[rows], minlength=self.n_classes)
