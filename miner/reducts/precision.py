"""Variable-precision reducts: attributes that keep the gamma of all at a given beta, and of which none can be dropped.

Gamma is counted on every row that is held, so the promise is one that users can check. Among the many such sets of a
noisy table, the search prefers the attributes that beat chance by most.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import chain, combinations
from typing import Self

import numpy as np

from miner import tuning
from miner.cuts.discretise import Bins
from miner.granules.blocks import admissible, as_written, whole_rows
from miner.kernels import Array, each
from miner.reducts.cells import Cells, Partition
from miner.reducts.search import AttributeSet
from miner.tables.table import DecisionTable


@dataclass(frozen=True)
class PrecisionSearch:
    """Searches on the granules of a table, at one `beta`."""

    cells: Cells
    beta: float

    @classmethod
    def of(cls, table: DecisionTable, bins: Sequence[Bins], beta: float) -> Self:
        sizes = tuple(own.n_groups for own in bins)
        codes = np.empty((len(bins), table.n_rows), np.min_scalar_type(max(sizes, default=0)))

        def code(a: int) -> None:
            codes[a] = bins[a].group_codes(table.attributes[a].numbers(slice(None)))

        each(code, range(len(bins)), codes.size)
        weights = np.ones(table.n_rows) if table.row_weights is None else table.row_weights
        return cls(Cells(codes, sizes, table.labels, whole_rows(weights)), beta)

    @cached_property
    def _finest(self) -> Partition:
        return self.cells.by(self.cells.attributes)

    def _labelled(self, partition: Partition) -> int:
        return self.cells.n_rows - self.cells.unlabelled(partition, self.beta)

    @cached_property
    def _is_lax(self) -> bool:
        """Whether the largest class alone is within beta, so that no attributes at all have a gamma of 1."""
        return not self.cells.unlabelled(self.cells.whole, self.beta)

    @cached_property
    def _minor(self) -> Array:
        """Each cell's rows, unless they are of the largest class."""
        cells = self.cells
        return np.asarray(cells.rows * (cells.labels != np.bincount(cells.labels, cells.rows).argmax()))

    def _minor_found(self, partition: Partition) -> int:
        """The rows of the smaller classes that lie in their own class's lower approximation."""
        rows, most = self.cells.counts(partition)
        minor = np.diff(np.append(0, np.cumsum(self._minor[partition.cells]))[partition.starts])
        is_theirs = admissible(rows - most, rows, self.beta) & (most > rows - minor)
        return int(self._minor.sum() - minor.sum() + most @ is_theirs)

    @cached_property
    def _needed(self) -> tuple[Fraction, Fraction]:
        labelled = (1 - as_written(tuning.GAMMA_TOLERANCE)) * self._labelled(self._finest)
        return labelled, (1 - as_written(self.beta)) * self._minor_found(self._finest) * self._is_lax

    def keeps(self, partition: Partition) -> bool:
        labelled, minor = self._needed
        return self._labelled(partition) >= labelled and (not minor or self._minor_found(partition) >= minor)

    def _pruned(self, given: Partition, doubtful: list[int], later: list[int]) -> list[int]:
        """Those of the `doubtful` that `given` and `later` still need. With all of them, they keep gamma.

        Halves are dropped whole where they can be, and the second first (Junker's QuickXplain).
        """
        if not doubtful or self.keeps(self.cells.split(given, later)):
            return []
        if len(doubtful) == 1:
            return doubtful
        first, second = doubtful[: len(doubtful) // 2], doubtful[len(doubtful) // 2 :]
        second = self._pruned(self.cells.split(given, first), second, later)
        return self._pruned(given, first, second + later) + second

    def reduct(self, attributes: Sequence[int]) -> tuple[int, ...]:
        """A reduct among `attributes` that keep gamma together. It leans to the first of them."""
        taken = list(attributes)
        # Gamma is not monotone, so an attribute that was needed may no longer be once others have gone.
        while (fewer := self._pruned(self.cells.whole, taken, [])) != taken:
            taken = fewer
        return tuple(taken)

    def _around(self, wanted: int, others: Sequence[int]) -> tuple[int, ...]:
        """A reduct that is likely to need the `wanted` attribute, or none: others join only while they fall short."""
        taken, partition = [wanted], self.cells.whole
        for attribute in others:
            if not self.keeps(finer := self.cells.split(partition, [attribute])):
                taken, partition = [*taken, attribute], finer
                if self.keeps(self.cells.split(partition, [wanted])):
                    return self.reduct(taken)
        return ()

    def _with_first(self, order: list[int]) -> tuple[int, ...]:
        """A reduct that leans to the first attributes, and has the very first if one is found that does."""
        if order[0] in (plain := self.reduct(order)):
            return plain
        # Enough noise makes any column needless, though rules would miss it.
        others, rng = order[1:], np.random.default_rng(0)
        for _ in range(tuning.PRECISION_ORDERS):
            if order[0] in (reduct := self._around(order[0], others)):
                return reduct
            others = rng.permutation(others).tolist()
        return plain

    def reducts(self, preferred: Sequence[int]) -> tuple[AttributeSet, ...]:
        """The best reduct, and others for those of the `preferred` attributes that none before has."""
        order = list(dict.fromkeys((*preferred, *self.cells.attributes)))
        found = [self.reduct(order)]
        left = [a for a in preferred if found[0] and a not in found[0]]
        for _ in range(tuning.PRECISION_TRIES):
            if not left:
                break
            reduct = self._with_first(list(dict.fromkeys((*left, *order))))
            if not any(set(known) <= set(reduct) for known in found):
                found.append(reduct)
            left = [a for a in left[1:] if a not in reduct]
        return tuple(AttributeSet(reduct, self._stopped, is_precise=True) for reduct in found)

    @property
    def _stopped(self) -> str:
        if not (gamma := self.cells.gamma(self._finest, self.beta)) or (self._is_lax and not self._needed[1]):
            return f"no granule{' of a smaller class' * self._is_lax} is within beta, even with all attributes"
        kept = f"it keeps at least {1 - tuning.GAMMA_TOLERANCE:.0%} of the gamma of all attributes, {gamma:.3f}"
        minor = f", and {1 - self.beta:.0%} of the rows that they find of the smaller classes" * self._is_lax
        return f"{kept}{minor}, and none can be dropped"

    def core(self, found: Sequence[AttributeSet]) -> list[int] | None:
        """The attributes without which no set keeps gamma, or None if there are too many sets to try."""
        cells, core = self.cells, []
        for attribute in (a for a in found[0].attributes if all(a in reduct.attributes for reduct in found)):
            rest = [a for a in cells.attributes if a != attribute]
            if self.keeps(cells.by(rest)):
                continue
            # Above beta 0, fewer attributes may have more gamma.
            if self.beta and 2 ** len(rest) * len(cells.rows) > tuning.CORE_CELLS:
                return None
            subsets = chain.from_iterable(combinations(rest, n) for n in range(len(rest) if self.beta else 0))
            if not any(self.keeps(cells.by(subset)) for subset in subsets):
                core.append(attribute)
        return core
