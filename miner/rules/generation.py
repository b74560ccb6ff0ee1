"""The rule stage as a whole: search the superreduct's granules, word the rules, and count them on the table."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from miner.dependency import admissible
from miner.discretise import Bins
from miner.figures import count_rules, p_value
from miner.kernels import Array, each
from miner.options import MineOptions
from miner.predictors import POINTS
from miner.reducts import TINY_TABLE
from miner.rules.describe import describe
from miner.rules.search import Draft, Search
from miner.rules.selection import RuleList
from miner.rules.shortlist import short_list
from miner.rules.space import build_spaces
from miner.rules.vote import boost
from miner.rules.wording import conditions_of
from miner.ruleset import Rule, RuleSet, Shares
from miner.sampling import Sample
from miner.table import DecisionTable

_SIGNIFICANT = 0.05
_EFFORT, _RATE = 300, 0.45


def generate_rules(
    table: DecisionTable,
    sample: Sample,
    bins: Sequence[Bins],
    n_reduct: int,
    n_values: dict[str, int],
    options: MineOptions,
) -> RuleSet:
    """Rules on the attributes of `bins`, whose values `sample` holds. The first `n_reduct` are the best reduct.

    `n_values` is for `count_rules`.
    """
    decision, majority = table.decision, int(table.class_rows.argmax())
    model = RuleSet(decision.name, decision.type, decision.classes, tuple(table.class_rows.tolist()), (), majority)
    if not bins:
        return replace(model, default_shares=_shares(table.class_rows, majority))
    by_row, space = build_spaces(bins, sample)
    accuracy = 0.0 if options.beta is None else 1 - options.beta
    search = Search(space, tuple(range(n_reduct)), options, accuracy, np.random.default_rng(options.seed))

    def holds(rule: Rule) -> bool:
        wrong, rows = np.array(rule.strength - rule.support), np.array(rule.strength)
        is_accurate = options.beta is None or bool(admissible(wrong, rows, options.beta))
        return rule.support > 0 and rule.strength >= options.min_strength and is_accurate

    if options.preset == "accurate":
        model = _voting(model, search)
    else:
        model = _first_match(model, short_list(search, by_row, sample.values))
    describing = _describing(table, replace(search, space=by_row), sample.values, model, n_values)
    rules = count_rules(table, [*model.rules, *describing], n_values)
    return replace(model, rules=tuple(filter(holds, rules))[: options.max_rules])


def _voting(model: RuleSet, search: Search) -> RuleSet:
    space = search.space
    vote = boost(search, _EFFORT * (space.weights.sum() / 1000) ** 0.2, _RATE, limited=True)
    base = np.rint((vote.base - vote.base.min()) * POINTS).astype(int)
    rules = tuple(
        Rule(conditions_of(space, draft), draft.label, weight=round(weight * POINTS))
        for draft, weight in zip(vote.rules, vote.weights, strict=True)
    )
    return replace(model, rules=rules, predictor="vote", base_weights=tuple(base.tolist()), default=int(base.argmax()))


def _first_match(model: RuleSet, listed: RuleList) -> RuleSet:
    space, taken = listed.space, listed.taken()

    def shares(entries: Array, label: int) -> Shares:
        return _shares(space.class_weights(entries), label)

    rules = tuple(
        Rule(conditions_of(space, draft), draft.label, shares=shares(draft.cover & ~above, draft.label))
        for draft, above in zip(listed.rules, taken, strict=False)
    )
    return replace(
        model,
        rules=rules,
        default=listed.default,
        default_shares=shares(space.everything & ~taken[-1], listed.default),
    )


def _describing(
    table: DecisionTable, search: Search, values: Array, model: RuleSet, n_values: dict[str, int]
) -> list[Rule]:
    space, tiny = search.space, table.n_rows < TINY_TABLE
    price = 0.1 if tiny else math.log(sum(n_values.values()))

    def worded(draft: Draft) -> Rule:
        return Rule(conditions_of(space, draft), draft.label, decides=False)

    def is_significant(draft: Draft) -> bool:
        strength, support = map(round, space.counts(draft.cover, draft.label))
        return tiny or p_value(table, worded(draft), strength, support, n_values) < _SIGNIFICANT

    labels = sorted(set(range(len(model.classes))) - {rule.label for rule in model.rules})
    described = each(
        lambda label: list(describe(search, values, label, price, is_significant)), labels, space.codes.size
    )
    return [worded(draft) for drafts in described for draft in drafts]


def _shares(class_rows: Array, label: int) -> Shares:
    """Class shares that leave room for the unseen, and in which the decided class comes first."""
    counts = class_rows.astype(np.float64)
    counts[label] = max(counts[label], np.delete(counts, label).max() + 0.5)
    counts /= counts.sum() + 1
    return tuple((int(c), round(float(counts[c]), 9)) for c in np.flatnonzero(counts))
