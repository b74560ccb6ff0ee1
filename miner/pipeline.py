"""The main job: table -> sample -> cuts -> reducts -> rules."""

from dataclasses import dataclass

from miner.discretise import Coded, discretise
from miner.options import MineOptions, TableOptions
from miner.reducts import ReductSearch
from miner.results import Progress
from miner.rules.generation import generate_rules
from miner.ruleset import RuleSet
from miner.sampling import draw_sample
from miner.table import DecisionTable


def quiet(stage: str, done: float) -> None:
    """The progress report of those who want none."""


def between(progress: Progress, start: float, end: float) -> Progress:
    """Progress of a part of the job."""
    return lambda stage, done: progress(stage, start + done * (end - start))


@dataclass(frozen=True)
class Fit:
    """What each stage made of one table."""

    coded: Coded
    reducts: ReductSearch
    model: RuleSet


def reduce_table(table: DecisionTable, options: TableOptions, progress: Progress) -> tuple[Coded, ReductSearch]:
    progress("Choosing cuts", 0.0)
    coded = discretise(table.attributes, draw_sample(table, options.seed))
    progress("Searching for reducts", 0.5)
    return coded, ReductSearch(coded)


def fit(table: DecisionTable, options: MineOptions, progress: Progress = quiet) -> Fit:
    coded, reducts = reduce_table(table, options, between(progress, 0.0, 0.4))
    _ = reducts.superreduct
    progress("Generating rules", 0.4)
    return Fit(coded, reducts, generate_rules(table, coded, reducts, options))
