"""What follows from formulas and rules: the consequences worth listing, and the proof of a goal."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from miner.errors import InputError
from miner.workbench.exact.budget import Budget
from miner.workbench.logic.atoms import Atoms, count
from miner.workbench.logic.formulas import MAX_CLAUSES, Junction, Literal, clauses, negate, sides
from miner.workbench.logic.resolution import Bound, Logic, Step, saturate
from miner.workbench.logic.statements import Statement

_MOST_PREMISES = 5000
_NO_CLAUSES = f"has a quantifier inside, or more than {MAX_CLAUSES:,} clauses in conjunctive normal form"


@dataclass(frozen=True)
class Derived:
    """`refutation` derives FALSE from the goal's denial. `cut_short` has a notice for each limit that was met."""

    consequences: list[Step]
    contradictory: bool
    proved: bool | None
    refutation: Step | None
    cut_short: list[str]


def derive(stated: Sequence[Statement], goal: Statement | None, logic: Logic, most: int, budget: Budget) -> Derived:
    """Prove the goal if there is one. Otherwise find the consequences, and list the `most` best."""
    premises, cut_short = _domains(logic), []
    n_domains = len(premises)
    for number, statement in enumerate(stated, 1):
        name = f"rule {statement.rule_id}" if statement.rule_id else f"formula {number}"
        found = clauses(statement.formula)
        if found is None or len(premises) + len(found) > _MOST_PREMISES:
            cause = _NO_CLAUSES if found is None else f"would make more than {_MOST_PREMISES:,} premises"
            cut_short.append(f"Nothing was derived from {name}: it {cause}.")
        else:
            premises += [Step(tuple(Bound.reaching(x, logic.theta) for x in clause), name) for clause in found]

    refutation, consequences = None, []
    if goal:
        if (denial := clauses(negate(goal.formula))) is None:
            raise InputError(f"--prove cannot take this formula: its denial {_NO_CLAUSES}. Prove its parts one by one.")
        denied = [Step(tuple(Bound.possible(x, logic.theta) for x in clause), "the goal, denied") for clause in denial]
        refutation = _falsum(saturate(denied, logic, budget, settled=premises))
    # Premises that contradict each other prove anything, in a way that the search from the goal does not meet.
    if not refutation:
        consequences = [step for step in saturate(premises, logic, budget) if step.parents]
    falsum = _falsum(consequences)
    if goal:
        refutation, consequences = refutation or falsum, [falsum] if falsum else []
    if budget.ran_out and not falsum and not refutation:
        lost = "the goal may still follow" if goal else "there may be more consequences"
        cut_short.append(f"Resolution used up its {budget.steps:,} steps, so {lost}. Raise --budget.")
    concluded = {x.atom.attribute for step in premises[n_domains:] for x in sides(step.clause)[1]}
    telling = [step for step in consequences if not _is_trivial(step, logic.atoms)]
    telling.sort(key=lambda step: _rank(step, logic.atoms, concluded))
    if len(telling) > max(most, 1):
        cut_short.append(f"Of {len(telling):,} consequences, the best {most:,} are listed. Raise --max-consequences.")
    proved = None if goal is None else refutation is not None
    return Derived([falsum] if falsum else telling[:most], falsum is not None, proved, refutation, cut_short)


def _domains(logic: Logic) -> list[Step]:
    """That an attribute has one of its values. A block may mix those of any other column, which no clause can say."""
    return [
        Step(tuple(Bound.reaching(Literal(atom), logic.theta) for atom in cover), f"the values of {column}")
        for column in logic.atoms.by_column
        if column in logic.crisp
        for cover in logic.atoms.covers(column)
    ]


def _falsum(steps: Sequence[Step]) -> Step | None:
    return next((step for step in steps if not step.bounds), None)


def _is_trivial(step: Step, atoms: Atoms) -> bool:
    """Whether it only says that a column has some value, as in "... -> class = yes OR class = no"."""
    kinds: dict[str, int] = defaultdict(int)
    for literal in step.clause:
        if not literal.operators:
            kinds[literal.atom.attribute] |= atoms.kinds_of(literal.atom, literal.negated)
    return any(found == atoms.all_kinds[column] for column, found in kinds.items())


def _rank(step: Step, atoms: Atoms, concluded: set[str]) -> tuple[int, int, int, str]:
    """First rules about the `concluded` columns, by support less violations. Last what no row matches."""
    premise, conclusion = sides(step.clause)
    strength = count(atoms.matching(premise))
    if strength and conclusion and all(literal.atom.attribute in concluded for literal in conclusion):
        violations = atoms.n_rows - count(atoms.satisfying(Junction(False, step.clause)))
        return len(conclusion) > 1, 2 * violations - strength, len(step.clause), step.text
    return 2 + bool(conclusion) if strength else 4, -strength, len(step.clause), step.text
