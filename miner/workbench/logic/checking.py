"""Grade formulas against a table, and reason about them and a run's rules."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from miner.calling import documented
from miner.display import Displayed
from miner.errors import InputError
from miner.granules.blocks import Blocks, as_written, find_blocks
from miner.kernels import Array
from miner.model.conditions import Condition, words
from miner.model.ruleset import RuleSet
from miner.options.exact import CheckOptions
from miner.progress import Progress, between, reporting
from miner.rules.bitsets import pack
from miner.tables.conversion import apply_all
from miner.tables.frames import as_frame
from miner.tables.table import listing
from miner.workbench.exact.budget import Budget
from miner.workbench.exact.universe import Target, Universe, read_target, read_universe, set_target
from miner.workbench.logic.atoms import Atoms, count
from miner.workbench.logic.derivation import derive
from miner.workbench.logic.formulas import Formula, Junction, literals, premise_of, sql
from miner.workbench.logic.overlaps import overlaps
from miner.workbench.logic.resolution import Logic, Step
from miner.workbench.logic.statements import MAX_RULES, Statement, conversions_for, of_rules, of_text, with_target
from miner.workbench.logic.truth import Truth, theta_of

MAX_COMPARISONS = 1000
_EXAMPLES = 5

_FORMULAS = pl.Schema(
    {
        "formula_id": pl.Int64,
        "origin": pl.String,
        "rule_id": pl.Int64,
        "text": pl.String,
        "verdict": pl.String,
        "theta": pl.Float64,
        "min_truth": pl.Float64,
        "max_truth": pl.Float64,
        "below_theta": pl.Int64,
        "strength": pl.Int64,
        "violations": pl.Int64,
        "lower_quality": pl.Float64,
        "upper_quality": pl.Float64,
        "predicate": pl.String,
    }
)
_STEPS = pl.Schema(
    {
        "formula_id": pl.Int64(),
        "step": pl.Int64(),
        "text": pl.String(),
        "reason": pl.String(),
        "parents": pl.List(pl.Int64),
    }
)
_ROWS = pl.Schema(
    {"formula_id": pl.Int64, "row": pl.UInt32, "truth": pl.Float64, "violates": pl.Boolean, "below_theta": pl.Boolean}
)


@dataclass(frozen=True)
class Check(Displayed):
    """`interval` is the operator interval of the reference set, from which `theta` follows unless it was given.

    Resolution works at that theta. Where no reference set is named, each formula is graded at a theta of its own.

    - `formulas`: the grade of each formula, goal, rule and consequence, which is its `origin`.
    - `rows`: those that violate a typed formula, or at which it is below theta. `row` is the position in the frame.
    - `examples`: a few of each formula's `rows`, the least true first, with the `text` of the values that it reads.
    - `proofs`: the steps that lead to each consequence, and from the denial of a `proved` goal to FALSE.
    - `pairs`: rules that contradict, subsume or cover each other, with their rows in `pair_rows`.

    The premises are `contradictory` if FALSE follows from them. A `partial` result lacks what a limit cut off.
    """

    interval: tuple[float, float]
    theta: float
    attributes: list[str]
    proved: bool | None
    contradictory: bool
    partial: bool
    formulas: pl.DataFrame
    rows: pl.DataFrame
    examples: pl.DataFrame
    proofs: pl.DataFrame
    pairs: pl.DataFrame
    pair_rows: pl.DataFrame
    notices: tuple[str, ...]


@documented(CheckOptions)
def check(frame: pl.DataFrame, progress: Progress | None = None, model: RuleSet | None = None, **options: Any) -> Check:
    """Check formulas, the rules of a `model`, or both, on a frame.

    >>> frame = pl.DataFrame({"age": [15, 17, 30, 45], "drives": [False, True, True, False]})
    >>> check(frame, formula="drives -> age >= 18").rows["row"].to_list()
    [1]
    """
    frame = as_frame(frame)
    chosen = CheckOptions(**(with_target(model, frame, options) if model else options))
    if not chosen.formula and model is None:
        raise InputError("Say what to check: a formula with --formula, or a run's rules with --run.")
    conversions = conversions_for(frame, chosen, model)
    converted = apply_all(frame, conversions)
    typed = [of_text("formula", text, converted, conversions) for text in chosen.formula]
    if sum(1 for statement in typed for _ in literals(statement.formula)) > MAX_COMPARISONS:
        raise InputError(f"The formulas have more than {MAX_COMPARISONS:,} comparisons in all. Check fewer at a time.")
    goal = None if chosen.prove is None else of_text("goal", chosen.prove, converted, conversions)
    rules = of_rules(model, frame) if model else []
    stated = [*typed, *([goal] if goal else []), *rules]

    with reporting(progress) as report:
        target, atoms, reference = _read(frame, converted, chosen, stated, typed or rules)
        universe = read_universe(target.table, chosen, report, chosen.attribute)
        report("Forming blocks", 0.1)
        grader = _Grader(universe, atoms, chosen, reference if _names_a_set(chosen) else None)
        interval = grader.truth(tuple(atoms.rows)).interval(reference, chosen.beta or 0.0)
        theta = grader.theta(interval)
        pairs, pair_rows, cut_short = overlaps(
            model.rules[:MAX_RULES] if model else (), atoms, between(report, 0.2, 0.4)
        )
        budget = Budget(chosen.budget, between(report, 0.4, 0.7), "Resolving")
        derived = derive([*typed, *rules], goal, Logic(atoms, grader.crisp, theta), chosen.max_consequences, budget)
        stated += [Statement("consequence", s.text, Junction(False, s.clause)) for s in derived.consequences]
        grades, rows, n_typed = [], [], len(typed) + bool(goal)
        for place, statement in enumerate(stated):
            report("Grading formulas", 0.7 + 0.3 * place / len(stated))
            truth, own_theta = grader.of(statement.formula)
            grades.append((place + 1, *_grade(statement, truth, own_theta, chosen.beta or 0.0)))
            if place < n_typed:
                rows.append(_breaking(place + 1, statement.formula, truth, own_theta, target))

    proofs = dict(enumerate(derived.consequences, len(stated) - len(derived.consequences) + 1))
    if derived.refutation:
        proofs[n_typed] = derived.refutation
    if model and len(model.rules) > MAX_RULES:
        cut_short.append(f"Only the first {MAX_RULES:,} of the run's {len(model.rules):,} rules were checked.")
    return Check(
        interval=(float(interval[0]), float(interval[1])),
        theta=float(theta),
        attributes=universe.names,
        proved=derived.proved,
        contradictory=derived.contradictory,
        partial=bool(cut_short or derived.cut_short),
        formulas=pl.DataFrame(grades, _FORMULAS, orient="row"),
        rows=pl.concat([_ROWS.to_frame(), *rows]),
        examples=_examples(frame, stated, rows),
        proofs=pl.DataFrame([line for pair in sorted(proofs.items()) for line in _lines(*pair)], _STEPS, orient="row"),
        pairs=pairs,
        pair_rows=pair_rows.with_columns(row=target.places.gather(pair_rows["row"])),
        notices=(*universe.notices, *_unseen(stated[:n_typed], atoms), *cut_short, *derived.cut_short),
    )


def _read(
    frame: pl.DataFrame,
    converted: pl.DataFrame,
    options: CheckOptions,
    stated: Sequence[Statement],
    defining: Sequence[Statement],
) -> tuple[Target, Atoms, Array]:
    """The table, its atoms and the reference set: the one named, or else the rows that satisfy all `defining`."""
    target = read_target(frame, options) if options.target is not None or options.condition is not None else None
    if not frame.height:
        raise InputError("The table has no rows.")
    rows = converted[target.places] if target and len(target.places) < frame.height else converted
    atoms = Atoms(rows, (x.atom for s in stated for x in literals(s.formula)))
    if target and _names_a_set(options):
        return target, atoms, pack(target.table.labels == target.classes[0])
    reference = atoms.satisfying(Junction(True, tuple(statement.formula for statement in defining)))
    return target or set_target(frame, f"({defining[0].text})", atoms.flags(reference), (), options), atoms, reference


def _names_a_set(options: CheckOptions) -> bool:
    return options.decision is not None or options.condition is not None


class _Grader:
    """Gives a formula the blocks and the theta that it would have alone, whatever is checked beside it."""

    def __init__(self, universe: Universe, atoms: Atoms, options: CheckOptions, reference: Array | None) -> None:
        self.universe, self.atoms, self.options, self.reference = universe, atoms, options, reference
        self.crisp = set(universe.names) - set(options.cuts)
        self.cut = {bins.attribute.name for bins in universe.bins if bins} & self.crisp
        self.blocks = _blocks(universe)
        self._shared = lru_cache(1)(lambda thresholds: self._split(self.blocks, thresholds))

    def _split(self, blocks: Blocks, thresholds: Sequence[Condition]) -> Truth:
        return Truth(self.atoms, self.atoms.split(thresholds, blocks.of_row) if thresholds else blocks)

    def truth(self, atoms: Sequence[Condition], blocks: Blocks | None = None) -> Truth:
        """The atoms' thresholds are cuts too, so that an atom on an attribute holds of a whole block or of none."""
        thresholds = tuple(dict.fromkeys(atom for atom in atoms if atom.attribute in self.cut))
        return self._shared(thresholds) if blocks is None else self._split(blocks, thresholds)

    def theta(self, interval: tuple[Fraction, Fraction]) -> Fraction:
        return theta_of(interval) if self.options.theta is None else as_written(self.options.theta)

    def of(self, formula: Formula) -> tuple[Truth, Fraction]:
        options, blocks = self.options, None
        atoms = [literal.atom for literal in literals(formula)]
        reference = self.atoms.satisfying(formula) if self.reference is None else self.reference
        is_vague = any(atom.attribute not in self.crisp for atom in atoms)
        if is_vague and self.cut and options.target is None and self.reference is None:
            # Without a target, cuts are chosen for the reference set. A formula on attributes alone is blind to them.
            table = replace(self.universe.table, labels=self.atoms.flags(reference).astype(np.int16))
            blocks = _blocks(read_universe(table, options, names=options.attribute))
        truth = self.truth(atoms, blocks)
        return truth, self.theta(truth.interval(reference, options.beta or 0.0))


def _blocks(universe: Universe) -> Blocks:
    return find_blocks(universe.codes, universe.sizes, np.zeros(universe.table.n_rows, np.int16))


def _grade(statement: Statement, truth: Truth, theta: Fraction, beta: float) -> tuple[Any, ...]:
    formula, atoms = statement.formula, truth.atoms
    values, satisfying, predicate = truth.of(formula), atoms.satisfying(formula), sql(formula)
    premise = premise_of(formula)
    return (
        statement.origin,
        statement.rule_id,
        statement.text,
        truth.verdict(formula, theta),
        float(theta),
        # Floats would put a truth that equals theta just below it.
        round(float(values.min()), 12),
        round(float(values.max()), 12),
        int(truth.blocks.rows.sum(where=~truth.reaches(formula, theta))),
        None if premise is None else count(atoms.matching(premise)),
        atoms.n_rows - count(satisfying),
        *map(float, truth.interval(satisfying, beta)),
        predicate,
    )


def _breaking(formula_id: int, formula: Formula, truth: Truth, theta: Fraction, target: Target) -> pl.DataFrame:
    violates = ~truth.atoms.flags(truth.atoms.satisfying(formula))
    below = ~truth.reaches(formula, theta).take(truth.blocks.of_row)
    rows = np.flatnonzero(violates | below)
    values = truth.of(formula).take(truth.blocks.of_row[rows]).round(12)
    columns = np.full(len(rows), formula_id), target.places.gather(rows), values, violates[rows], below[rows]
    return pl.DataFrame(dict(zip(_ROWS, columns, strict=True)), _ROWS)


def _examples(frame: pl.DataFrame, stated: Sequence[Statement], breaking: Sequence[pl.DataFrame]) -> pl.DataFrame:
    examples = []
    for statement, rows in zip(stated, breaking, strict=False):
        columns = [frame[name] for name in dict.fromkeys(x.atom.attribute for x in literals(statement.formula))]
        rows = rows.filter("violates") if rows["violates"].any() else rows
        for formula_id, row, truth, *_ in rows.bottom_k(_EXAMPLES, by=["truth", "row"]).rows():
            values = (f"{c.name} IS NULL" if c[row] is None else f"{c.name} = {words(c[row])}" for c in columns)
            examples.append((formula_id, truth, ", ".join(values)))
    return pl.DataFrame(sorted(set(examples)), {"formula_id": int, "truth": float, "text": str}, orient="row")


def _lines(formula_id: int, last: Step) -> list[tuple[Any, ...]]:
    numbers = {step: number for number, step in enumerate(last.proof(), 1)}
    return [
        (formula_id, number, step.text, step.reason, sorted(numbers[parent] for parent in step.parents))
        for step, number in numbers.items()
    ]


def _unseen(typed: Sequence[Statement], atoms: Atoms) -> list[str]:
    """A misspelt value makes a formula true or false for no good reason."""
    named = {x.atom: None for statement in typed for x in literals(statement.formula)}
    unseen = [
        replace(atom, operator="=", values=(value,))
        for atom in named
        for value in atom.values
        if atom.type == "text" and not (atoms.frame[atom.attribute].cast(pl.String) == value).any()
    ]
    return [f"No row has {listing([atom.text for atom in unseen])}. Is it spelt so?"] if unseen else []
