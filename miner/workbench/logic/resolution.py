"""OI-resolution: from (L1 or A) and (L2 or B) follows (A or B), if L1 and L2 cannot both reach theta.

A literal reaches theta when enough of a block satisfies it. Two literals that no row satisfies together, and whose
shares add up to more than the block, are complementary. On one atom that says their intervals of t are disjoint; it
also holds for atoms that exclude each other, as two classes do. All else derives from this one test.

Here a clause is the bits of an integer, one for each of its bounds.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from heapq import heapify, heappop, heappush

from miner.workbench.exact.bits import members
from miner.workbench.exact.budget import Budget
from miner.workbench.logic.atoms import Atoms
from miner.workbench.logic.formulas import Clause, Literal, clause_text, negate

_CELLS_IN_A_COMPARISON = 10


@dataclass(frozen=True)
class Bound:
    """At least the share `least` of a block satisfies the literal, operators aside; more than that if `strict`."""

    literal: Literal
    least: Fraction
    strict: bool = False

    @classmethod
    def reaching(cls, literal: Literal, theta: Fraction) -> Bound:
        return cls(literal, literal.needs(theta))

    @classmethod
    def possible(cls, literal: Literal, theta: Fraction) -> Bound:
        """The literal's negation falls short of theta."""
        return cls(literal, literal.needs(1 - theta), strict=True)

    @property
    def opposite(self) -> Bound:
        negation = negate(self.literal)
        assert isinstance(negation, Literal)
        return Bound(negation, 1 - self.least, not self.strict)

    @cached_property
    def needs_rows(self) -> bool:
        return self.least > 0 or (self.least == 0 and self.strict)

    @cached_property
    def is_unreachable(self) -> bool:
        return self.least > 1 or (self.least == 1 and self.strict)


@dataclass(frozen=True)
class Logic:
    """What resolution knows of a table. Atoms on the `crisp` columns hold of a whole block or of none of it."""

    atoms: Atoms
    crisp: Collection[str]
    theta: Fraction

    def complementary(self, one: Bound, other: Bound) -> bool:
        """For two bounds on the same column."""
        first, second = one.literal, other.literal
        if self.atoms.kinds_of(first.atom, first.negated) & self.atoms.kinds_of(second.atom, second.negated):
            return False
        if first.atom.attribute in self.crisp:
            return one.needs_rows and other.needs_rows
        return one.least + other.least > 1 or (one.least + other.least == 1 and (one.strict or other.strict))


@dataclass(frozen=True, eq=False)
class Step:
    """A line of a proof: a premise with its `reason`, or the resolvent of its `parents`."""

    bounds: tuple[Bound, ...]
    reason: str
    parents: tuple[Step, ...] = field(default=(), repr=False)
    depth: int = 0

    @property
    def clause(self) -> Clause:
        return tuple(bound.literal for bound in self.bounds)

    @property
    def text(self) -> str:
        firm, possible = ([b.literal for b in self.bounds if b.strict == strict] for strict in (False, True))
        return clause_text(firm, possible)

    def proof(self) -> list[Step]:
        """The steps that lead to this one, each after its parents."""
        steps, waiting = {self: None}, [self]
        while waiting:
            new = [parent for parent in waiting.pop().parents if parent not in steps]
            steps.update(dict.fromkeys(new))
            waiting += new
        return sorted(steps, key=lambda step: step.depth)


def saturate(premises: Sequence[Step], logic: Logic, budget: Budget, settled: Sequence[Step] = ()) -> list[Step]:
    """The premises and their resolvents that no other subsumes, or just the empty clause if that follows.

    `settled` premises are not resolved with each other, which loses no refutation unless they contradict themselves.
    """
    algebra = _Algebra((bound for step in (*premises, *settled) for bound in step.bounds), logic)
    steps: dict[int, Step] = {}
    kept: dict[int, int] = {}
    having: dict[int, list[int]] = defaultdict(list)

    def keep(clause: int) -> None:
        kept[clause] = algebra.implying(clause)
        for bound in members(clause):
            having[bound].append(clause)

    for step in (*settled, *premises):
        if (clause := algebra.clause(step.bounds)) is not None and clause not in steps:
            steps[clause] = step if clause else Step((), "no literal can reach theta", (step,), 1)
    if 0 in steps:
        return [steps[0]]
    is_settled = set(settled)
    waiting = [(clause.bit_count(), 0, clause) for clause, step in steps.items() if step not in is_settled]
    for clause in (clause for clause, step in steps.items() if step in is_settled):
        keep(clause)
    heapify(waiting)

    while waiting and budget.allows():
        clause = heappop(waiting)[-1]
        budget.charge(2 * _CELLS_IN_A_COMPARISON * len(kept))
        outside = ~algebra.implying(clause)
        if any(not other & outside for other in kept):
            continue
        for other in [other for other, implying in kept.items() if not clause & ~implying]:
            del kept[other]
        keep(clause)
        for bound in members(clause):
            for opposed in members(algebra.opposed[bound]):
                for other in having[opposed]:
                    if other not in kept or not budget.allows():
                        continue
                    resolvent = algebra.simplified(clause & ~(1 << bound) | other & ~(1 << opposed))
                    if resolvent is None or resolvent in steps:
                        continue
                    parents = steps[other], steps[clause]
                    reason = f"resolved on {algebra.bounds[bound].literal.atom.attribute}"
                    depth = 1 + max(parent.depth for parent in parents)
                    steps[resolvent] = Step(
                        tuple(algebra.bounds[b] for b in members(resolvent)), reason, parents, depth
                    )
                    if not resolvent:
                        return [steps[0]]
                    heappush(waiting, (resolvent.bit_count(), depth, resolvent))
    return [steps[clause] for clause in kept]


class _Algebra:
    """For each bound, the sets of those that it is `opposed` to, that imply it, and that complete it to a certainty."""

    def __init__(self, bounds: Iterable[Bound], logic: Logic) -> None:
        self.bounds = [bound for bound in dict.fromkeys(bounds) if not bound.is_unreachable]
        self.index = {bound: i for i, bound in enumerate(self.bounds)}
        self.opposed, self.stronger, self.completing, self.weaker = ([0] * len(self.bounds) for _ in range(4))
        by_column = defaultdict(list)
        for i, bound in enumerate(self.bounds):
            atom, negated = bound.literal.atom, bound.literal.negated
            by_column[atom.attribute].append((i, bound, bound.opposite, logic.atoms.kinds_of(atom, negated)))
        for name, column in by_column.items():
            everything = logic.atoms.all_kinds[name]
            for i, bound, opposite, kinds in column:
                self.stronger[i] |= 1 << i
                self.completing[i] |= (not bound.needs_rows) << i
                # Most pairs are settled by their kinds of values alone, which is far quicker.
                for j, other, other_opposite, other_kinds in column:
                    if not kinds & other_kinds and logic.complementary(bound, other):
                        self.opposed[i] |= 1 << j
                    if kinds | other_kinds == everything and logic.complementary(opposite, other_opposite):
                        self.completing[i] |= 1 << j
                    if i != j and kinds | other_kinds == kinds and logic.complementary(other, opposite):
                        self.stronger[i] |= 1 << j
                        self.weaker[j] |= 1 << i

    def clause(self, bounds: Iterable[Bound]) -> int | None:
        return self.simplified(sum({1 << self.index[bound] for bound in bounds if bound in self.index}))

    def simplified(self, clause: int) -> int | None:
        """None if it always holds. Of similar literals only the weakest stays, as the others add nothing to an or."""
        for bound in members(clause):
            if clause & self.completing[bound]:
                return None
            if clause & self.weaker[bound]:
                clause ^= 1 << bound
        return clause

    def implying(self, clause: int) -> int:
        """A clause of only these bounds subsumes it."""
        found = 0
        for bound in members(clause):
            found |= self.stronger[bound]
        return found
