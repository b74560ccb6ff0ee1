"""The main job: table -> sample -> cuts -> reducts -> rules."""

from dataclasses import dataclass

from miner.discretise import Coded, discretise
from miner.options import MineOptions, TableOptions
from miner.progress import between, quiet
from miner.reducts import ReductSearch
from miner.results import Progress
from miner.rules.generation import generate_rules
from miner.ruleset import RuleSet
from miner.sampling import Shuffled, draw_sample, shuffled
from miner.table import DecisionTable

_REDUCT_ROWS = 16_000


@dataclass(frozen=True)
class Reduced:
    """A table after the first stages. `order` is its rows, shuffled."""

    table: DecisionTable
    order: Shuffled
    coded: Coded
    reducts: ReductSearch


def reduce_table(table: DecisionTable, options: TableOptions, progress: Progress = quiet) -> Reduced:
    progress("Choosing cuts", 0.0)
    order = shuffled(table, options.seed)
    size = max(_REDUCT_ROWS, 60 * len(table.class_rows))
    coded = discretise(table.attributes, draw_sample(table, order, table.attributes, size))
    progress("Searching for reducts", 0.5)
    return Reduced(table, order, coded, ReductSearch(coded))


def fit(table: DecisionTable, options: MineOptions, progress: Progress = quiet) -> tuple[Reduced, RuleSet]:
    reduced = reduce_table(table, options, between(progress, 0.0, 0.4))
    bins = [reduced.coded.bins[a] for a in reduced.reducts.superreduct]
    progress("Generating rules", 0.4)
    sample = draw_sample(table, reduced.order, [b.attribute for b in bins], _rule_rows(table.n_rows, options))
    n_reduct = min(len(reduced.reducts.best.attributes), len(bins))
    n_values = {b.attribute.name: max(b.size - 2, 1) for b in reduced.coded.bins}
    return reduced, generate_rules(table, sample, bins, n_reduct, n_values, options)


def _rule_rows(n_rows: int, options: MineOptions) -> int:
    # A rule at the very limit of its accuracy or strength on a sample would miss it on the table half of the time.
    if options.beta is not None or options.min_strength > 1:
        return 1_000_000
    return min(max(50_000, n_rows // 5), 250_000)
