"""Finding rules by the method that the options name. Only those methods load the workbench."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import compress, pairwise

import numpy as np

from miner import tuning
from miner.figures.measurement import Counts, count_mined, with_figures
from miner.figures.profiles import profiles_of
from miner.granules.blocks import admissible
from miner.model.conditions import Condition
from miner.model.ruleset import RuleSet
from miner.options import MineOptions
from miner.pipeline import Searched, Task, default_rules
from miner.progress import Progress, quiet
from miner.replacing import outdoes
from miner.rules.costs import Costs
from miner.rules.flagging import with_cut
from miner.starting import afresh, start_of
from miner.tables.sampling import repeated, shuffled
from miner.tables.table import DecisionTable
from miner.targets import target_of
from miner.values import from_number
from miner.work import Shards
lazy from miner.workbench.boxes.rules import box_rules
lazy from miner.workbench.classic.domlem import dominance_rules
lazy from miner.workbench.classic.rules import classic_rules
lazy from miner.workbench.fuzzy.audit import without_suspects
lazy from miner.workbench.fuzzy.rules import fuzzy_rules

_REPLACED = "The rules were mined afresh, as new ones fit the table clearly better than the earlier ones."


def fit(
    table: DecisionTable, options: MineOptions, progress: Progress = quiet, shards: Shards | None = None
) -> RuleSet:
    """The model alone. Its figures are counted on the `shards` that the table stands for, or else on the table."""
    searched = find_rules(Task(table, shuffled(table, options.seed), options, progress=progress))
    model, _ = finished(
        searched, table, options, partial(count_mined, table=table, shards=shards, weight=options.weight)
    )
    return model


def finished(
    searched: Searched, table: DecisionTable, options: MineOptions, count: Callable[[RuleSet], Counts]
) -> tuple[RuleSet, Counts]:
    """The rules that keep to the user's limits on all rows, with their figures and their cut, and what was counted.

    One that was found on a sample may miss the limits, and its rows then fall to the others.
    """
    counts = count(searched.model)
    model = with_figures(searched.model, counts, searched.reduced.n_values)
    strengths, supports = np.array([(each.strength, each.support) for each in model.figures]).reshape(-1, 2).T
    holding = ((supports > 0) | model.predicts.ranks) & (strengths >= options.min_strength)
    if options.beta is not None:
        holding &= admissible(strengths - supports, strengths, options.beta)
    holding |= [bool(options.fixed_rules) and rule.origin == "written" for rule in model.rules] or False
    kept = replace(model, rules=tuple(compress(model.rules, holding))[: options.max_rules])
    if model.places and len(kept.deciding) < len(model.deciding):
        kept = with_figures(kept, counts := count(kept), searched.reduced.n_values)
    kept = replace(kept, profiles=profiles_of(kept, table))
    if kept.is_numeric:
        return target_of(kept).with_predictions(counts.place_sums, counts.weight_sums.tested), counts
    return with_cut(kept, options, Costs.of(table, options)), counts


def find_rules(task: Task) -> Searched:
    table, sums = task.table, task.table.weight_sums
    start, options, told = start_of(table, task.options)
    if options.skip_suspects:
        table = without_suspects(table, options, task.progress)
    order = task.order if table is task.table else shuffled(table, options.seed)
    if options.method != "default":
        table, order = repeated(table, order, tuning.WHOLE_ROWS)
    # The search counts weights as tests do, and the user as figures show them.
    limited = replace(options, min_strength=math.ceil(options.min_strength * sums.tested / sums.shown))
    searched = _method(options.method)(replace(task, table=table, order=order, options=limited, start=start))
    model = for_table(searched.model, table)
    if start.earlier and start.new_share >= tuning.STEADY_FEW and not model.retired:
        fresh = find_rules(replace(task, options=afresh(task.options)))
        if outdoes(fresh.model, model, table):
            return replace(fresh, notices=(_REPLACED, *fresh.notices))
    costs, notices = Costs.of(table, options), (*told, *searched.notices)
    if costs.deferring and not costs.may_defer:
        notices += (f"No row is deferred for its cost: that pays only with --defer below {costs.break_even:.4g}.",)
    return Searched(searched.reduced, model, notices)


def _method(name: str) -> Callable[[Task], Searched]:
    if name == "default":
        return default_rules
    if name == "boxes":
        return box_rules
    if name == "fuzzy":
        return fuzzy_rules
    if name == "dominance":
        return dominance_rules

    return classic_rules


def for_table(model: RuleSet, table: DecisionTable) -> RuleSet:
    """The rules with their keys, and with the table's way of reading its columns and its target."""
    model = model if table.outcomes is None else target_of(model).prepared(table.outcomes)
    return replace(model, bins=_bins(table)).with_readings(table.readings).with_keys()


def _bins(table: DecisionTable) -> tuple[Condition, ...]:
    target, cuts = table.decision.name, table.decision.cuts
    type = table.conversions[target].type
    if one := table.decision.one:
        return Condition(target, type, "!=", values=one), Condition(target, type, "=", values=one)
    bounds = [None, *(from_number(cut, type) for cut in cuts), None] if cuts else []
    return tuple(Condition.interval(target, type, lo, hi) for lo, hi in pairwise(bounds))
