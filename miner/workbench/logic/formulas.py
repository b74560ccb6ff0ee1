"""Formulas of operator rough logic, with negations and operators pushed in to the atoms.

    t(not W) = 1 - t(W)        t(xi W) = (xi + t(W)) / 2        and, forall: min        or, exists: max

So not (xi W) = (1 - xi)(not W), and as an operator is increasing, it distributes over all the others.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import chain, product
from math import prod

from miner.model.conditions import Condition
from miner.model.predicates import predicate

MAX_CLAUSES = 1000


@dataclass(frozen=True)
class Literal:
    """An atom or its negation, behind `operators`, the outermost first."""

    atom: Condition
    negated: bool = False
    operators: tuple[Fraction, ...] = ()

    def truth(self, share: Fraction) -> Fraction:
        """t where this share of the block satisfies the atom."""
        value = 1 - share if self.negated else share
        for operator in reversed(self.operators):
            value = (operator + value) / 2
        return value

    def needs(self, truth: Fraction) -> Fraction:
        """The share of the block that must satisfy the literal, operators aside, to give this truth."""
        for operator in self.operators:
            truth = 2 * truth - operator
        return truth

    @property
    def text(self) -> str:
        text = f"NOT {self.atom.text}" if self.negated else self.atom.text
        for operator in reversed(self.operators):
            decimal = f"{float(operator):.9g}"
            text = f"{decimal if Fraction(decimal) == operator else operator} ({text})"
        return text


@dataclass(frozen=True)
class Junction:
    """The and of the parts if `every`, else their or."""

    every: bool
    parts: tuple[Formula, ...]


@dataclass(frozen=True)
class Quantified:
    """The body at `every` row, or else at some row."""

    every: bool
    body: Formula


Formula = Literal | Junction | Quantified
Clause = tuple[Literal, ...]


def negate(formula: Formula) -> Formula:
    if isinstance(formula, Literal):
        return Literal(formula.atom, not formula.negated, tuple(1 - operator for operator in formula.operators))
    if isinstance(formula, Junction):
        return Junction(not formula.every, tuple(map(negate, formula.parts)))
    return Quantified(not formula.every, negate(formula.body))


def prefix(operator: Fraction, formula: Formula) -> Formula:
    if isinstance(formula, Literal):
        return replace(formula, operators=(operator, *formula.operators))
    if isinstance(formula, Junction):
        return replace(formula, parts=tuple(prefix(operator, part) for part in formula.parts))
    return replace(formula, body=prefix(operator, formula.body))


def implication(premise: Formula, conclusion: Formula) -> Formula:
    return Junction(False, (negate(premise), conclusion))


def literals(formula: Formula) -> Iterator[Literal]:
    if isinstance(formula, Literal):
        yield formula
    else:
        for part in formula.parts if isinstance(formula, Junction) else (formula.body,):
            yield from literals(part)


def at_each_row(formula: Formula) -> Formula:
    """Validity already speaks of every row, so a leading forall would only hide which rows fail."""
    while isinstance(formula, Quantified) and formula.every:
        formula = formula.body
    return formula


def clauses(formula: Formula) -> list[Clause] | None:
    """The conjunctive normal form, or None if it has a quantifier or more than MAX_CLAUSES."""
    if isinstance(formula, Literal):
        return [(formula,)]
    if isinstance(formula, Quantified):
        return None
    parts = [found for part in formula.parts if (found := clauses(part)) is not None]
    if len(parts) < len(formula.parts) or (sum if formula.every else prod)(map(len, parts)) > MAX_CLAUSES:
        return None
    if formula.every:
        return list(chain.from_iterable(parts))
    return [tuple(dict.fromkeys(chain.from_iterable(choice))) for choice in product(*parts)]


def sides(clause: Iterable[Literal]) -> tuple[list[Condition], list[Literal]]:
    """A clause as a rule: the atoms of its premise, and the alternatives of its conclusion."""
    premise, conclusion = [], []
    for literal in clause:
        if literal.negated and not literal.operators:
            premise.append(literal.atom)
        else:
            conclusion.append(literal)
    return premise, conclusion


def premise_of(formula: Formula) -> list[Condition] | None:
    """The atoms that a row must match for the formula to ask anything of it, if all its clauses agree on some."""
    premises = {frozenset(sides(clause)[0]) for clause in clauses(formula) or ()}
    return list(premises.pop()) or None if len(premises) == 1 else None


def clause_text(clause: Iterable[Literal], possible: Iterable[Literal] = ()) -> str:
    """The `possible` literals are further alternatives, whose negations merely fall short of theta."""
    premise, conclusion = sides(clause)
    left = " AND ".join(atom.text for atom in premise)
    right = " OR ".join([*(literal.text for literal in conclusion), *(f"POSSIBLY {p.text}" for p in possible)])
    if left and right:
        return f"{left} -> {right}"
    return f"NOT ({left})" if left else right or "FALSE"


def sql(formula: Formula) -> str | None:
    """The SQL condition, never null, for a row itself to satisfy the formula, operators aside. None if quantified."""
    if isinstance(formula, Literal):
        return f"({predicate(formula.atom)}) IS {'NOT ' if formula.negated else ''}TRUE"
    if isinstance(formula, Quantified):
        return None
    parts = [text for part in formula.parts if (text := sql(part))]
    if len(parts) < len(formula.parts):
        return None
    return f"({(' AND ' if formula.every else ' OR ').join(parts) or str(formula.every).upper()})"
