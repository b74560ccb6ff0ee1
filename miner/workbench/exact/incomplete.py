"""Tables in which a missing value may be `any` value (Kryszkiewicz), or is `lost` (Grzymala-Busse).

In place of its block, a cell x has the characteristic set K(x) of the cells that are related to it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from miner.granules.blocks import Blocks
from miner.kernels import Array
from miner.progress import Progress, between, quiet
from miner.workbench.exact.conflicts import Apart, Conflicts
from miner.workbench.exact.relations import Relation
from miner.workbench.exact.universe import Universe


@dataclass(frozen=True)
class Incomplete:
    """The cells of some blocks, each with its class in `labels`. A cell `is_alone` if its block has no other."""

    relation: Relation
    labels: Array
    is_alone: Array
    n_classes: int
    progress: Progress

    @classmethod
    def of(
        cls, universe: Universe, blocks: Blocks, reading: Literal["any", "lost"], progress: Progress = quiet
    ) -> Incomplete:
        relation = Relation(universe.ranks(blocks), blocks.cell_rows, reading)
        is_alone = blocks.outvoted[blocks.cell_block] == 0
        return cls(relation, blocks.cell_class, is_alone, len(universe.table.decision.classes), progress)

    def _members(self, label: int) -> Array:
        return np.flatnonzero(self.labels == label)

    @cached_property
    def upper(self) -> Array:
        """[classes, cells]: whether K(x) meets the class."""
        meets = self.labels == np.arange(self.n_classes)[:, None]
        for label, flags in enumerate(meets):
            self.progress("Comparing rows", label / self.n_classes)
            others = np.flatnonzero(~flags)
            found = self.relation.among(others, self._members(label), range(len(self.relation.codes)))
            flags[others] = found.example >= 0
        return np.asarray(meets)

    @cached_property
    def positive(self) -> Array:
        """Whether K(x) lies within the class of x."""
        return np.asarray(self.upper.sum(axis=0) == 1)

    def reach(self, label: int) -> Array:
        """Whether each cell is in K(x) for some x of the class."""
        flags = self.labels == label
        attributes = range(len(self.relation.codes))
        flags[self.relation.among(self._members(label), np.flatnonzero(~flags), attributes, "reached").reached] = True
        return np.asarray(flags)

    def conflicts(self, *, upper: bool = False) -> Conflicts:
        """Each cell with the other classes, or for `upper` with those that its K(x) does not meet."""
        sides = [
            Apart(self.relation, np.flatnonzero(~self.upper[c] if upper else self.labels != c), self._members(c))
            for c in range(self.n_classes)
        ]
        return Conflicts(sides, between(self.progress, 1.0, 1.0))

    def discerned(self) -> Conflicts:
        """Skowron's pairs of different classes. As in a complete table, two mixed blocks need not be told apart."""
        sides = [
            Apart(self.relation, np.flatnonzero((self.labels != c) & xs), np.flatnonzero((self.labels == c) & ys))
            for c in range(self.n_classes)
            for xs, ys in ((self.is_alone, True), (~self.is_alone, self.is_alone))
        ]
        return replace(self.conflicts(), sides=sides, by_pairs=True)
