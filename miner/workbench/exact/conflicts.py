"""Consistency under a relation, and the attributes that it needs. Fewer attributes never relate fewer cells."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from miner.kernels import Array
from miner.progress import Progress, quiet
from miner.workbench.exact.budget import CELLS_IN_A_STEP, Budget
from miner.workbench.exact.discernibility import PAIRS_TRIED
from miner.workbench.exact.relations import TILE, Related, Relation, Wanted

_STEPS_A_SCAN = 4
"""What setting up a scan costs, however few its cells."""


class Apart(NamedTuple):
    """A cell of `xs` is inconsistent if any of the `ys` is related to it."""

    relation: Relation
    xs: Array
    ys: Array


@dataclass(frozen=True)
class Conflicts:
    """All that can make the cells of a table inconsistent. `tick` is called between scans, so that a job can stop.

    `by_pairs` asks of a reduct that it parts each pair of the `sides` that all attributes part, not that it parts all.
    """

    sides: Sequence[Apart]
    tick: Progress = quiet
    by_pairs: bool = False

    @property
    def rows(self) -> Array:
        return self.sides[0].relation.rows

    @property
    def attributes(self) -> range:
        return range(len(self.sides[0].relation.codes))

    def _scans(self, attributes: Sequence[int], wanted: Wanted = "example") -> Iterator[tuple[Apart, Related]]:
        for side in self.sides:
            self.tick("Comparing rows", 0.0)
            yield side, side.relation.among(side.xs, side.ys, attributes, wanted)

    def consistent(self, attributes: Sequence[int]) -> Array:
        flags = np.ones(len(self.rows), bool)
        for side, found in self._scans(attributes):
            flags[side.xs[found.example >= 0]] = False
        return flags

    def share(self, cells: Array) -> float:
        return int(self.rows.sum(where=cells)) / int(self.rows.sum())

    def keeping(self, cells: Array) -> Conflicts:
        """Those that concern the flagged cells, which a reduct must keep consistent."""
        return replace(self, sides=[side._replace(xs=side.xs[cells[side.xs]]) for side in self.sides])

    def losses(self, attributes: Sequence[int]) -> list[float]:
        """The share of rows that turn inconsistent without each of some attributes, with all of which none is."""
        lost = np.zeros((len(self.rows), len(attributes)), bool)
        for side, found in self._scans(attributes, "near"):
            lost[side.xs] |= found.near
        return [self.share(cells) for cells in lost.T]

    def refuting(self, attributes: Sequence[int], budget: Budget | None = None) -> Array:
        """[pairs, attributes]: what would part each of some pairs that these attributes leave in conflict."""
        for side, found in self._scans(attributes, "merged" if self.by_pairs else "example"):
            if budget:
                cells = len(side.ys) + len(side.xs) * (1 + len(side.ys) // TILE)
                budget.charge(cells * len(attributes) + _STEPS_A_SCAN * CELLS_IN_A_STEP)
            if len(some := np.flatnonzero(found.example >= 0)):
                some = some[:: len(some) // PAIRS_TRIED + 1]
                return side.relation.failing(side.xs[some], found.example[some])
        return np.zeros((0, len(self.attributes)), bool)

    def one_reduct(self, core: Sequence[int]) -> list[int]:
        """The core, and greedily what parts most of the pairs that are left, less what that made redundant."""
        taken = list(core)
        while len(pairs := self.refuting(taken)):
            while len(pairs):
                taken.append(int(pairs.sum(axis=0).argmax()))
                pairs = pairs[~pairs[:, taken[-1]]]
        while len(taken) > len(core) and 0 in (losses := self.losses(taken)):
            del taken[losses.index(0)]
        return taken
