"""The main job and its first stages, as the functions that users call."""

from dataclasses import replace
from typing import Any

from miner.calling import taking
from miner.evaluation import own_estimate, start_estimate
from miner.figures import findings, notices
from miner.figures.measurement import Counts, count_mined, with_figures
from miner.figures.profiles import profiles_of
from miner.fitting import find_rules, finished, for_table
from miner.importing import as_model, with_rates
from miner.model.conditions import Condition
from miner.model.predicates import predicate
from miner.model.ruleset import RuleSet
from miner.options import CutOptions, ImportOptions, MineOptions, ReductOptions
from miner.pipeline import Task, code_table, reduce_table
from miner.progress import Progress, between, quiet
from miner.reducts.precision import PrecisionSearch
from miner.reducts.search import ReductSearch
from miner.results import Cuts, Mining, Reducts
from miner.rules.generation import model_of
from miner.starting import afresh, inherited
from miner.tables.pool import read_shards
from miner.tables.sampling import shuffled
from miner.tables.shards import as_shards
from miner.tables.table import DecisionTable, listing, read_table
from miner.work import Shards
lazy from miner.workbench.exact.reducts import exact_reducts
lazy from miner.workbench.fuzzy.reducts import fuzzy_reducts
lazy from miner.workbench.written import read_rules, table_options


@taking(MineOptions)
def mine(frame: Any, options: MineOptions, progress: Progress) -> Mining:
    """Mine rules from a frame, with an estimate of their accuracy on unseen rows.

    >>> import polars as pl
    >>> frame = pl.DataFrame({"x": range(1, 91), "y": ["no"] * 30 + ["yes"] * 60})
    >>> mine(frame, target="y").rules["text"].to_list()
    ['IF x < 31 THEN y = no', 'IF x >= 31 THEN y = yes']
    """
    shards, options = as_shards(frame), inherited(options)
    table = read_shards(shards, options, between(progress, 0.0, 0.5))
    # A large table's time goes into the passes over it.
    begun, found, counted = (0.5, 0.55, 0.95) if table.is_sample else (0.02, 0.3, 0.35)
    order = shuffled(table, options.seed)
    # Rules to start from have seen the folds' test rows.
    estimate = start_estimate(table, order, afresh(options), shards.runner)
    searched = find_rules(
        Task(table, order, options, shards.runner, between(progress, begun, found), every_reduct=True)
    )
    reduced, offered = searched.reduced, searched.model
    progress("Counting on all rows", found)
    partitions = findings.partitions(reduced, offered.rules)

    def count(model: RuleSet) -> Counts:
        report = between(progress, found, counted)
        return count_mined(model, table, shards, partitions, options.weight, report, decisions=model.predicts.is_list)

    model, counts = finished(searched, table, options, count)
    reduction = findings.reduction(reduced, counts, options, shards.runner, offered.rules, model.rules)
    unseen = estimate(model, counts, between(progress, counted, 1.0))
    told = (
        *reduction.notices,
        *searched.notices,
        *notices.leaks(reduced, model),
        *notices.clocks(reduced.table, model, options),
        *notices.missing_rules(reduced, model, options),
        *notices.capped(table, model),
        *notices.in_days(model),
        *notices.unflagged(model, options),
        *notices.strained_beta(model, unseen, options.beta),
    )
    return Mining(model, reduction, round(sum(model.class_rows)), _row_filter(table), unseen, told)


def _row_filter(table: DecisionTable) -> str:
    target = table.conversions[table.decision.name]
    return predicate(Condition(table.decision.name, target.type, "is not null", reading=target.reading))


@taking(ImportOptions)
def import_rules(frame: Any, given: ImportOptions, progress: Progress) -> Mining:
    """Measure written rules on a frame, and give them as a run.

    >>> import polars as pl
    >>> frame = pl.DataFrame({"x": range(1, 91), "y": ["no"] * 60 + ["yes"] * 30})
    >>> import_rules(frame, target="y", rules="IF x > 50 THEN y = yes").rules["accuracy"].to_list()
    [0.75]
    """
    chosen = {name: value for name, value in given.chosen().items() if name != "rules"}
    shards, options = as_shards(frame), MineOptions(**table_options(given.rules) | chosen)
    table = read_shards(shards, options, between(progress, 0.0, 0.5))
    written = read_rules(given.rules, table)
    model = for_table(as_model(written, table), table)
    counts = count_mined(model, table, shards, weight=options.weight, decisions=True)
    model = replace(with_rates(with_figures(model, counts), written, counts), profiles=profiles_of(model, table))
    idle = [str(rule_id) for rule_id, figures in enumerate(model.figures, 1) if not figures.strength]
    told = [f"No row matches rule {listing(idle)}. Check the spelling of its values."] * bool(idle)
    estimate = own_estimate(model, table, options, "counting the written rules on these rows")
    reduction = findings.no_reduction(table)
    return Mining(model, reduction, round(sum(model.class_rows)), _row_filter(table), estimate, (*table.notices, *told))


@taking(CutOptions)
def find_cuts(frame: Any, options: CutOptions, progress: Progress) -> Cuts:
    """Discretise a frame, as the first stage of `mine` does."""
    shards = as_shards(frame)
    table = read_shards(shards, options, between(progress, 0.0, 0.9))
    progress("Choosing cuts", 0.9)
    order = shuffled(table, options.seed)
    return findings.discretisation(table, order, code_table(table, order, options, shards.runner))


@taking(ReductOptions)
def find_reducts(frame: Any, options: ReductOptions, progress: Progress) -> Reducts:
    """Find reducts of a frame, best first."""
    shards = as_shards(frame)
    if options.kind == "approximate":
        table = read_shards(shards, options, between(progress, 0.0, 0.5), nominal=options.nominal)
        return approximate_reducts(shards, table, options, between(progress, 0.5, 1.0))
    table = read_table(shards.frame(), options, nominal=options.nominal)
    if options.kind == "fuzzy":
        return fuzzy_reducts(table, options, progress)

    return exact_reducts(table, options, progress)


def approximate_reducts(
    shards: Shards, table: DecisionTable, options: ReductOptions, progress: Progress = quiet
) -> Reducts:
    order = shuffled(table, options.seed)
    reduced = reduce_table(table, order, options, shards.runner, between(progress, 0.0, 0.3), every_reduct=True)
    no_rules, partitions = model_of(table, (), 0, table.class_rows), findings.partitions(reduced)
    counts = count_mined(no_rules, table, shards, partitions, progress=between(progress, 0.3, 1.0))
    coded, beta = reduced.coded, options.beta
    search = ReductSearch(coded) if beta is None else PrecisionSearch.of(table, coded.bins, beta)
    needed = search.core(reduced.found)
    core = None if needed is None else tuple(table.attributes[a].name for a in needed)
    return replace(findings.reduction(reduced, counts, options, shards.runner), table_core=core)
