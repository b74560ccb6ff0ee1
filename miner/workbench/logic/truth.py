"""The truth of formulas at each block: an atom's is the share of the block's rows that satisfy it."""

import math
from fractions import Fraction
from functools import lru_cache, reduce

import numpy as np

from miner.granules.blocks import Blocks, admissible
from miner.kernels import Array
from miner.model.conditions import Condition
from miner.workbench.logic.atoms import Atoms
from miner.workbench.logic.formulas import Formula, Junction, Literal, negate

_CACHED_COUNTS = 100_000_000


def theta_of(interval: tuple[Fraction, Fraction]) -> Fraction:
    return max(interval[1], 1 - interval[0])


class Truth:
    def __init__(self, atoms: Atoms, blocks: Blocks) -> None:
        self.atoms, self.blocks = atoms, blocks
        kept = lru_cache(max(8, _CACHED_COUNTS // len(blocks)))
        self._of_atom, self._rows_needed = kept(self._count_atom), lru_cache(8)(self._count_needed)

    def members(self, rows: Array) -> Array:
        """How many of some packed rows each block has."""
        return np.bincount(self.blocks.of_row[self.atoms.flags(rows)], minlength=len(self.blocks)).astype(np.int32)

    def _count_atom(self, atom: Condition) -> Array:
        return self.members(self.atoms.rows[atom])

    def _count_needed(self, share: Fraction) -> Array:
        """The fewest rows that make this share of each block. Blocks have few sizes, so fractions can be exact."""
        needed = np.bincount(self.blocks.rows)
        for size in np.flatnonzero(needed).tolist():
            needed[size] = min(max(math.ceil(share * size), 0), size + 1)
        return needed.take(self.blocks.rows)

    def interval(self, rows: Array, beta: float) -> tuple[Fraction, Fraction]:
        """The lower and upper quality of a set of packed rows."""
        inside, sizes = self.members(rows), self.blocks.rows
        lower, upper = sizes @ admissible(sizes - inside, sizes, beta), sizes @ ~admissible(inside, sizes, beta)
        return Fraction(int(lower), self.atoms.n_rows), Fraction(int(upper), self.atoms.n_rows)

    def of(self, formula: Formula) -> Array:
        """t at each block, in floats, for people to read."""
        if isinstance(formula, Literal):
            at_0, at_1 = formula.truth(Fraction(0)), formula.truth(Fraction(1))
            return np.asarray(self._of_atom(formula.atom) / self.blocks.rows * float(at_1 - at_0) + float(at_0))
        combine = np.minimum if formula.every else np.maximum
        if isinstance(formula, Junction):
            return reduce(combine, map(self.of, formula.parts), np.full(len(self.blocks), float(formula.every)))
        return np.full(len(self.blocks), combine.reduce(self.of(formula.body)))

    def reaches(self, formula: Formula, theta: Fraction) -> Array:
        """Whether t >= theta at each block, exactly."""
        if isinstance(formula, Literal):
            inside = self._of_atom(formula.atom)
            inside = self.blocks.rows - inside if formula.negated else inside
            return np.asarray(inside >= self._rows_needed(formula.needs(theta)))
        combine = np.logical_and if formula.every else np.logical_or
        if isinstance(formula, Junction):
            parts = (self.reaches(part, theta) for part in formula.parts)
            return reduce(combine, parts, np.full(len(self.blocks), formula.every))
        return np.full(len(self.blocks), combine.reduce(self.reaches(formula.body, theta)))

    def verdict(self, formula: Formula, theta: Fraction) -> str:
        if self.reaches(formula, theta).all():
            return "valid"
        return "inconsistent" if self.reaches(negate(formula), theta).all() else "undetermined"
