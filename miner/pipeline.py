"""The stages of the main job: table -> sample -> cuts -> reducts -> rules."""

from dataclasses import dataclass, field, fields, replace
from typing import Any

from miner import tuning
from miner.cuts.discretise import Bins, Coded
from miner.cuts.discretisers import discretise_by
from miner.kernels import unthreaded_algebra
from miner.model.ruleset import RuleSet
from miner.options import CutOptions, MineOptions
from miner.progress import Progress, between, quiet
from miner.reducts.precision import PrecisionSearch
from miner.reducts.search import AttributeSet, ReductSearch
from miner.results import Reduct
from miner.rules.carried import Start
from miner.rules.generation import generate_rules
from miner.tables.sampling import Shuffled, draw_sample
from miner.tables.table import DecisionTable
from miner.targets import risk_of
from miner.work import ALONE, Runner

_OF_BINS = [declared.name for declared in fields(Bins)][1:]


@dataclass(frozen=True)
class Task:
    """What a method needs to find rules. `order` is the table's rows, shuffled.

    Unless `every_reduct` is to be reported, as in a fold it is not, only the best is searched for.
    """

    table: DecisionTable
    order: Shuffled
    options: MineOptions
    runner: Runner = ALONE
    progress: Progress = quiet
    every_reduct: bool = False
    start: Start = field(default_factory=Start)

    def reduced(self, until: float) -> Reduced:
        """Run the first stages, which take the progress report `until` that share."""
        progress = between(self.progress, 0.0, until)
        return reduce_table(self.table, self.order, self.options, self.runner, progress, every_reduct=self.every_reduct)

    def unreduced(self) -> Reduced:
        """For a method that finds no reduct. The notices still need the table in bins."""
        return Reduced(self.table, self.order, code_table(self.table, self.order, self.options, self.runner), parted=())


@dataclass(frozen=True)
class Reduced:
    """A table after the first stages. `order` is its rows, shuffled.

    `found` holds its reducts, the best first, and `superreduct` the attributes that rules may draw on.
    `parted` names the attributes whose density cuts were used, unless all were.
    `searched` holds the bins of a method that has cuts of its own. One that worked at a `beta` of its own names it,
    and one whose blocks no cuts can describe has `measured` its reducts itself.
    """

    table: DecisionTable
    order: Shuffled
    coded: Coded
    found: tuple[AttributeSet, ...] = ()
    superreduct: tuple[int, ...] = ()
    parted: tuple[str, ...] | None = None
    searched: tuple[Bins, ...] = ()
    beta: float | None = None
    measured: tuple[Reduct, ...] = ()

    @property
    def n_values(self) -> dict[str, int]:
        """Among how many values or cuts each attribute is searched."""
        return {b.attribute.name: max(b.size - 2, 1) for b in self.searched or self.coded.bins}


@dataclass(frozen=True)
class Searched:
    """What a method finds. The model's rules have no figures yet."""

    reduced: Reduced
    model: RuleSet
    notices: tuple[str, ...] = ()


def code_table(table: DecisionTable, order: Shuffled, options: CutOptions, runner: Runner = ALONE) -> Coded:
    sample = draw_sample(
        table, order, table.attributes, max(tuning.REDUCT_ROWS, tuning.REDUCT_CLASS_ROWS * len(table.class_rows))
    )

    def cut() -> tuple[Any, ...]:
        coded = discretise_by(table.attributes, sample, options)
        # Of each attribute, the table has all but the cuts that a discretiser fixed.
        return coded.codes, *((b.attribute.fixed_cuts, *(getattr(b, name) for name in _OF_BINS)) for b in coded.bins)

    codes, *stored = runner.stage("discretise", options.chosen(after_reducts=False), cut)
    bins = (
        Bins(attribute if cuts is None else replace(attribute, fixed_cuts=cuts), *rest)
        for attribute, (cuts, *rest) in zip(table.attributes, stored, strict=True)
    )
    return Coded(sample, tuple(bins), codes)


def reduce_table(
    table: DecisionTable,
    order: Shuffled,
    options: CutOptions,
    runner: Runner,
    progress: Progress,
    *,
    every_reduct: bool,
) -> Reduced:
    progress("Choosing cuts", 0.0)
    coded = code_table(table, order, options, runner)
    progress("Searching for reducts", 0.5)

    def reduce() -> tuple[tuple[AttributeSet, ...], tuple[int, ...]]:
        reducts = ReductSearch(coded)
        superreduct = tuple(reducts.superreduct)
        if options.beta is None:
            return tuple(reducts.reducts()) if every_reduct else (reducts.best,), superreduct
        found = PrecisionSearch.of(table, coded.bins, options.beta).reducts(superreduct)
        # Noise too can keep gamma, so rules get only those attributes of the reducts that beat chance.
        return found, tuple(a for a in superreduct if any(a in reduct.attributes for reduct in found))

    depends = options.chosen(after_reducts=False) | ({} if options.beta is None else {"beta": options.beta})
    return Reduced(table, order, coded, *runner.stage("reducts", depends, reduce))


def default_rules(task: Task) -> Searched:
    table, options, reduced = task.table, task.options, task.reduced(until=0.4)
    task.progress("Generating rules", 0.4)
    if read := task.start.attributes:
        # A rule on a column that was set aside still needs a space to be counted in.
        given = [a for a, attribute in enumerate(table.attributes) if attribute.name in read] or range(
            min(len(table.attributes), 1)
        )
        reduced = replace(reduced, superreduct=tuple(dict.fromkeys((*reduced.superreduct, *given))))

    def generate() -> RuleSet:
        bins = [reduced.coded.bins[a] for a in reduced.superreduct]
        sample = draw_sample(table, task.order, [b.attribute for b in bins], _rule_rows(table, options), weighed=True)
        n_reduct = min(len(reduced.found[0].attributes), len(bins))
        with unthreaded_algebra():
            return generate_rules(
                table,
                sample,
                bins,
                n_reduct,
                reduced.n_values,
                options,
                task.runner,
                task.start,
                risk_of(table.decision.kind),
            )

    return Searched(reduced, task.runner.stage("rules", options.chosen(), generate))


def _rule_rows(table: DecisionTable, options: MineOptions) -> int:
    # A rule at the very limit of its accuracy or strength on a sample would miss it on the table half of the time.
    if options.beta is not None or options.min_strength > 1:
        return tuning.WHOLE_ROWS
    return min(max(tuning.RULE_ROWS, int(table.class_rows.sum() * tuning.RULE_SHARE)), tuning.MOST_RULE_ROWS)
